# A coordinator manages the users of an account, and an operator those of all.
manage() { sacctmgr -i "$@" >/dev/null 2>&1 || echo "failed: $*"; }
by() { as "$1" sacctmgr -i "${@:2}" >/dev/null 2>&1; echo "$*: exit $?"; }
trap 'manage delete user lp,man,uucp; manage delete account bench; manage delete account studio' EXIT
manage add account studio
manage add user lp,uucp account=studio
manage add coordinator account=studio names=lp
by lp add account bench parent=studio
by lp add user man account=bench
by lp modify user man set maxjobs=3
by lp modify account studio set maxjobs=3
by lp modify user man set adminlevel=operator
by lp add qos mine
by uucp modify user man set maxjobs=1
sacctmgr -nP show user lp withcoord format=User,Coordinators
sacctmgr -nP show account studio withcoord format=Account,Coordinators
manage modify user uucp set adminlevel=operator
by uucp modify user man set maxjobs=1
by uucp modify user man set adminlevel=operator
by uucp add qos mine
