# sacct keeps the last reason for which a job waited, other than for its turn.
manage() { sacctmgr -i "$@" >/dev/null || echo "failed: $*"; }
trap 'clear_queue; manage delete qos single' EXIT
manage add qos single MaxJobsPerUser=1
manage modify user games set qos+=single
eventually as games sbatch --test-only -q single --wrap true
submit() { as games sbatch --parsable "$@"; }
first=$(submit -J first -q single --wrap 'sleep 300'); wait_state "$first" RUNNING
second=$(submit -J second -q single --wrap true); wait_reason "$second" QOSMaxJobsPerUserLimit
after=$(submit -J after -d "afterany:$first" --wrap true); wait_reason "$after" Dependency
later=$(submit -J later -b now+6 --wrap true); wait_done "$later"
scancel "$first"
for job in "$first" "$second" "$after" "$later"; do
    wait_done "$job"; wait_recorded "$job"; sacct -nPX -j "$job" -o JobName,Reason
done
