#!/bin/sh
# The university's three tiers of QOS, and who has which. Each argument is user names with commas.
set -eu
if [ $# -ne 3 ]; then
    echo "usage: $0 BASIC_USERS RESEARCHERS PRIORITY_USERS" >&2
    exit 2
fi

# Every cluster has QOS normal from the start.
sacctmgr -i modify qos normal set MaxJobsPerUser=10 MaxTRESPerUser=cpu=256,mem=1000G Priority=10
sacctmgr -i add qos group_standard MaxJobsPerUser=30 MaxTRESPerUser=cpu=1024 Priority=15 \
    Flags=DenyOnLimit Preempt=normal
# NoReserve lets any job pass these while they wait. They get their room by preempting.
sacctmgr -i add qos priority_user MaxJobsPerUser=50 MaxTRESPerUser=cpu=2048 Priority=30 \
    Flags=NoReserve Preempt=normal,group_standard

sacctmgr -i add account campus Fairshare=1
sacctmgr -i add account researchgroup Fairshare=3
sacctmgr -i add user "$1" Account=campus
sacctmgr -i add user "$2" Account=researchgroup QOS=normal,group_standard DefaultQOS=group_standard
sacctmgr -i add user "$3" Account=researchgroup QOS=normal,group_standard,priority_user \
    DefaultQOS=priority_user
