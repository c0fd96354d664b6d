#!/bin/bash
# Several nodes, started by srun:  sbatch nodes-srun.sbatch CONFIG [HYAPP OPTIONS]
# Lines marked SITE depend on your cluster. Most also want --account and --partition.
#SBATCH --job-name=hyapp
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=4  # SITE: the GPUs of a node
#SBATCH --gpus-per-node=4    # SITE: the same
#SBATCH --cpus-per-task=8    # SITE: the cores of a node over its GPUs
#SBATCH --time=01:00:00
#SBATCH --signal=USR1@300    # checkpoint before the time is up; go on with --resume

# module load openmpi hdf5 cuda  # SITE: what hyapp was built with; hyapp must be on PATH
export SLURM_MPI_TYPE=pmix       # SITE: see srun --mpi=list

srun --cpus-per-task="$SLURM_CPUS_PER_TASK" --kill-on-bad-exit hyapp --device gpu "$@"
