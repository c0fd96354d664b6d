#!/bin/bash
# A run longer than the time limit. It checkpoints and requeues itself until it is done:
#   sbatch requeue.sbatch CONFIG OUTPUT [HYAPP OPTIONS]
# Lines marked SITE depend on your cluster. Most also want --account and --partition.
#SBATCH --job-name=hyapp
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=4  # SITE: the GPUs of a node
#SBATCH --gpus-per-node=4    # SITE: the same
#SBATCH --cpus-per-task=8    # SITE: the cores of a node over its GPUs
#SBATCH --time=04:00:00      # SITE: the longest allowed
#SBATCH --signal=USR1@300    # SITE: more seconds than a checkpoint takes
#SBATCH --requeue
#SBATCH --open-mode=append

# module load openmpi hdf5 cuda  # SITE: what hyapp was built with; hyapp must be on PATH
export SLURM_MPI_TYPE=pmix       # SITE: see srun --mpi=list

config=$1 output=$2
checkpoint_time() { stat -c %y "$output.ckpt" 2>/dev/null; }

before=$(checkpoint_time)
srun --cpus-per-task="$SLURM_CPUS_PER_TASK" --kill-on-bad-exit \
    hyapp --device gpu "$config" -o "$output" --resume -s run.checkpoint_every=30m "${@:3}"
status=$?

# srun may report 143 for hyapp's 75, so the checkpoint decides. Only a new one counts,
# or a run that always fails would be requeued for ever. Nor does one that a failure has followed.
if ((status != 0)) && after=$(checkpoint_time) && [[ $after != "$before" ]] &&
    [[ ! ${output%.*}.failed.h5 -nt $output.ckpt ]]; then
    # In an array, the plain job id can mean every task.
    job=${SLURM_ARRAY_JOB_ID:+${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID}
    scontrol requeue "${job:-$SLURM_JOB_ID}"
fi
exit "$status"
