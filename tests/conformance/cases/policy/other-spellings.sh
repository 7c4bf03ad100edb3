# Short names of reports, fields of another entity, and the order of a user's associations.
manage() { sacctmgr -i "$@" >/dev/null || echo "failed: $*"; }
trap 'manage delete user lp' EXIT
for report in "user topuser" "user TopUsers" "cluster AU" "cluster UA" "cluster UW" "cluster WU"; do
    # shellcheck disable=SC2086 # its words are the arguments
    sreport $report start=2020-03-02 end=2020-03-03 | sed -n 2p
done
manage add user lp account=physics
manage add user lp account=physics partition=debug
sacctmgr -P show assoc user=lp format=User,Partition,MaxTRESPU,MaxJobsPU,Flags
sacctmgr -P show qos normal format=Name,Account,Partition
scontrol show config | grep -E '^(AccountingStorage(TRES|Type)|PriorityFavorSmall) '
