# Reservations by count, of cores, for groups, magnetic and recurring; changing one, and outwaiting it.
drop() { for name in "$@"; do scontrol delete reservationname="$name" 2>/dev/null; done; }
trap 'clear_queue; drop counted cores daily magnet brief late' EXIT
fields() { scontrol -o show reservation "$1" | grep -oE "\b($2)=[^ ]*" | xargs; }
scontrol create reservation=counted starttime=now duration=30 users=games nodecnt=2
fields counted 'NodeCnt|CoreCnt|PartitionName|Flags|TRES|Groups|Accounts|Licenses|State|MaxStartDelay'
scontrol update reservation=counted nodecnt=1 users+=news
scontrol update reservation=counted users-=games duration+=15
fields counted 'Duration|NodeCnt|Users'
refused 'already started' scontrol update reservation=counted starttime=now+1hour
refused 'duplicate' scontrol create reservation=counted starttime=now duration=5 users=root nodes=n4
refused 'invalid user' scontrol create reservation=late starttime=now duration=5 users=nosuchuser nodes=n4
refused 'invalid time' scontrol create reservation=late starttime=2020-01-01 duration=5 users=root nodes=n4
refused 'start time' scontrol create reservation=late duration=5 users=root nodes=n4
refused 'configuration is not available' as news sbatch --reservation=counted -N2 --wrap true
drop counted
echo "-- cores"
scontrol create reservation=cores starttime=now duration=30 users=-mail nodes='n[3-4]' corecnt=1,3
fields cores 'Nodes|CoreCnt|Flags|TRES|Users'
refused 'access denied' as mail sbatch --reservation=cores --wrap true
as games srun --reservation=cores -t 5 -w n4 -c 3 printenv SLURM_JOB_RESERVATION
as mail srun -t 5 -w n3 -c 3 echo beside it
drop cores
echo "-- recurring"
scontrol create reservation=daily starttime=now+1hour duration=30 groups=games nodes=n1 flags=daily,purge_comp=10
fields daily 'Flags|Groups|State'
start() { SLURM_TIME_FORMAT=%s fields daily StartTime | cut -d= -f2; }
first=$(start); scontrol update reservation=daily skip; echo "hours later: $(((($(start) - first) / 3600 + 2) / 4 * 4))"
scontrol update reservation=daily flags-=daily; fields daily Flags
early=$(as games sbatch --parsable --reservation=daily -t 5 --wrap true)
wait_reason "$early" Reservation; squeue -h -j "$early" -o '%T %r %v'
as games scontrol update jobid="$early" reservationname=
wait_done "$early"; drop daily
echo "-- magnetic"
scontrol create reservation=magnet starttime=now duration=30 users=games nodes=n4 flags=magnetic
drawn=$(as games sbatch --parsable -t 5 --wrap 'sleep 300')
wait_state "$drawn" RUNNING; squeue -h -j "$drawn" -o '%v %N'
scancel --reservation=magnet; wait_done "$drawn"; drop magnet
