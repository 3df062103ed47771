#!/bin/bash
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=32
#SBATCH --time=24:00:00
# Usage: sbatch --gpus-per-node=8 train.sbatch train.py ARGUMENTS...

recordings=recordings/$SLURM_JOB_ID/

# Slurm 22.05 to 23.11 do not pass the number of cores on to srun.
srun --cpus-per-task="$SLURM_CPUS_PER_TASK" \
  trainpace run --record "$recordings" -- \
  torchrun --nnodes "$SLURM_JOB_NUM_NODES" --nproc-per-node "${SLURM_GPUS_ON_NODE:-1}" \
  --rdzv-backend c10d --rdzv-id "$SLURM_JOB_ID" --rdzv-endpoint "$SLURMD_NODENAME:${RDZV_PORT:-29500}" "$@"
status=$?

# At the time limit this script is ended too. The recordings are whole, so run this line afterwards.
trainpace explain "$recordings"
exit $status
