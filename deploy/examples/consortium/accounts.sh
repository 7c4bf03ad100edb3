#!/bin/sh
# For one site: the caps of the guests' queues, and their quotas. Each argument is user names with
# commas.
set -eu
if [ $# -ne 2 ]; then
    echo "usage: $0 OWNERS GUESTS" >&2
    exit 2
fi

# Guests get GPUs only in the queue whose jobs give them back.
sacctmgr -i add qos cpu_queue GrpJobs=20 GrpTRES=node=3 MaxTRESPerJob=gres/gpu=0 Flags=DenyOnLimit
sacctmgr -i add qos debug_queue MaxJobsPerUser=1 MaxTRESPerJob=gres/gpu=0 Flags=DenyOnLimit
sacctmgr -i add qos gpu_queue MaxTRESPerUser=gres/gpu=2 MinTRESPerJob=gres/gpu=1 Flags=DenyOnLimit

sacctmgr -i add account owners
# All the guests together have a million CPU-minutes a month, and each a queue of a hundred jobs.
sacctmgr -i add account guests GrpTRESMins=cpu=1000000 MaxSubmitJobs=100
sacctmgr -i add user "$1" Account=owners
sacctmgr -i add user "$2" Account=guests
