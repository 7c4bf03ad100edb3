#!/bin/bash
# Adds up the numbers to LAST, one each PAUSE seconds, and goes on from where it was if it is
# preempted. Submit it to a partition or QOS with PreemptMode=CHECKPOINT:
#
#     sbatch -p PARTITION checkpoint.sh [LAST [PAUSE]]
#
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=B:USR1
set -eu
last=${1:-600} pause=${2:-1}
folder=${SLURM_CHECKPOINT_DIR:?submit this where PreemptMode=CHECKPOINT, or with --checkpoint-dir}

# The handler only takes note, so that the state is saved between two units of work.
must_save=
trap 'must_save=yes' USR1

next=1 sum=0
if [ -f "$folder/state" ]; then
    read -r next sum <"$folder/state"
fi
echo "run ${SLURM_RESTART_COUNT:-0} begins at $next"

# By renaming, so that a job that is killed meanwhile still has its previous checkpoint.
save() {
    mkdir -p "$folder"
    echo "$next $sum" >"$folder/state.new"
    sync "$folder/state.new"
    mv "$folder/state.new" "$folder/state"
}

while [ "$next" -le "$last" ]; do
    sleep "$pause"
    sum=$((sum + next)) next=$((next + 1))
    if [ "$must_save" ]; then
        save
        echo "saved before $next"
        exit 75
    fi
done

# A job that ends just after its signal runs once more, and then finds nothing left to do.
save
echo "the sum is $sum"
