# Limits and QOS pass down the tree of accounts, and deleting leaves users without a default.
manage() { sacctmgr -i "$@" >/dev/null 2>&1 || echo "failed: $*"; }
trap 'manage delete user lp,man; manage delete account upper; manage delete qos quick,patient' EXIT
show() { sacctmgr -nP show assoc account=upper withsubaccounts format=Account,User,Partition,"$1" "${@:2}" | sort; echo; }
manage add qos quick,patient
manage add account upper maxjobs=5 grptres=cpu=8,mem=1500,gres/gpu=2
manage add account lower parent=upper
manage add user LP account=lower maxtresperjob=node=2
manage add user lp account=upper partition=debug,gpu qos=patient
manage add user man account=lower qos=normal,patient wckey=red,blue
manage modify account lower set qos+=quick
manage modify account upper set qos=patient maxtres=cpu=3
show QOS,MaxJobs,MaxTRES,GrpTRES
manage modify account upper set qos+=normal maxjobs=-1
manage modify user lp set maxwall=30:00 fairshare=parent where partition=debug
show QOS,MaxJobs,MaxWall,Share
show QOS withrawqos
sacctmgr -nP show wckey user=man | sort
manage delete account lower
sacctmgr -nP show user lp,man withassoc format=User,DefaultAccount,Account,Partition | sort
