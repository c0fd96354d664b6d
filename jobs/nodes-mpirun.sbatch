#!/bin/bash
# Several nodes, started by Open MPI's mpirun:  sbatch nodes-mpirun.sbatch CONFIG [HYAPP OPTIONS]
# Lines marked SITE depend on your cluster. Most also want --account and --partition.
#SBATCH --job-name=hyapp
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=4  # SITE: the GPUs of a node
#SBATCH --gpus-per-node=4    # SITE: the same
#SBATCH --cpus-per-task=8    # SITE: the cores of a node over its GPUs
#SBATCH --time=01:00:00
#SBATCH --signal=B:USR1@300  # checkpoint before the time is up; go on with --resume

# module load openmpi hdf5 cuda  # SITE: what hyapp was built with; hyapp must be on PATH
binding=(--bind-to none)         # SITE: to pin ranks, (--map-by "slot:PE=$SLURM_CPUS_PER_TASK" --bind-to core)

# B: signals only this shell. With exec that is mpirun, which passes the signal to the ranks.
export HWLOC_COMPONENTS=-opencl # an OpenCL driver in mpirun can swallow it

# Slurm 23.02 does not work this out from the tasks of a node.
ranks=${SLURM_NTASKS:-$((SLURM_JOB_NUM_NODES * SLURM_NTASKS_PER_NODE))}
exec mpirun -np "$ranks" "${binding[@]}" hyapp --device gpu "$@"
