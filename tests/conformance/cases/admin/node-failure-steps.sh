# The steps on a job's lost node are cancelled. Those on its other nodes are left out here: Slurm
# records them as CANCELLED in one run and as NODE_FAIL in the next.
node_idle() { sinfo -hN -p batch -o '%N %T' | grep -qx 'n2 idle'; }
step_runs() { squeue -hs -j "$1" -o %i | grep -qx "$1.0"; }
trap 'scontrol update nodename=n2 state=resume 2>/dev/null; eventually node_idle' EXIT
job=$(sbatch --parsable --no-requeue -w n2 --wrap 'srun sleep 300')
eventually step_runs "$job"
scontrol update nodename=n2 state=down reason=crashed
wait_recorded "$job"
sacct -nP -j "$job" -o JobID,State | mask "$job"
sacct -nPX -j "$job" -o ExitCode
