# A waiting job waits on while its owner lacks its QOS, or its partition is closed to it.
manage() { sacctmgr -i "$@" >/dev/null || echo "failed: $*"; }
trap 'clear_queue; manage delete qos lent; scontrol update partition=debug allowaccounts=ALL state=up' EXIT
manage add qos lent MaxJobsPerUser=0
manage modify user games set qos+=lent
eventually as games sbatch --test-only -q lent --wrap true
job=$(as games sbatch --parsable -q lent --wrap 'sleep 300')
wait_reason "$job" QOSMaxJobsPerUserLimit
manage modify user games set qos-=lent
manage modify qos lent set MaxJobsPerUser=-1
wait_reason "$job" InvalidQOS; squeue -h -j "$job" -o '%T %q %r'
manage modify user games set qos+=lent
wait_state "$job" RUNNING && echo "starts when the QOS is given back"
echo "-- a partition"
scontrol update partition=debug state=down
job=$(as games sbatch --parsable -p debug -t 5 --wrap 'sleep 300')
scontrol update partition=debug allowaccounts=biology state=up
wait_reason "$job" PartitionConfig; squeue -h -j "$job" -o '%T %a %r'
scontrol update partition=debug allowaccounts=ALL
wait_state "$job" RUNNING && echo "starts when it is open again"
refused 'invalid qos' scontrol update partition=debug qos=nothing
