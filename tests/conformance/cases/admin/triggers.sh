# strigger: setting, listing and clearing triggers, and what their programs are told.
cat >told <<EOF
#!/bin/sh
echo "\$*" >>$PWD/told.out
EOF
chmod +x told
list() { strigger --get "$@" | sed -E "s|$PWD/||; s/^ *[0-9]+ /ID /" | mask "$job"; }

job=$(sbatch --parsable -H -o /dev/null --wrap true)
list
strigger --set --node --down --program="$PWD/told any" --flags=PERM
strigger --set --node=n[3-4] --drained --program="$PWD/told drained"
strigger --set --node=n1 --up --offset=30 --program="$PWD/told"
strigger --set --jobid="$job" --fini --program="$PWD/told fini"
strigger --set --jobid="$job" --time --offset=-600 --program="$PWD/told"
strigger --set --primary_slurmctld_failure --program="$PWD/told"
strigger --set --backup_slurmctld_failure --program="$PWD/told"
strigger --set --primary_slurmdbd_failure --program="$PWD/told" 2>/dev/null
strigger --set --primary_database_failure --program="$PWD/told"
list
list --jobid="$job" --noheader
list --down -N
list --node -N
list --user=games -N

refused 'program' strigger --set --node --down
refused 'must start with' strigger --set --node --down --program=told
refused 'jobid' strigger --set --time --program="$PWD/told"
refused 'invalid job id' strigger --set --jobid=1 --fini --program="$PWD/told"
refused 'permission denied' as games strigger --set --node --down --program="$PWD/told"
refused 'id' strigger --clear
refused 'no such process' strigger --clear --id=999999
strigger --clear --id=999999 --quiet
echo "quiet: $?"

strigger --clear --id="$(strigger --get -N | awk '$4 == "time" { print $1 }')"
scontrol update nodename=n[3-4] state=drain reason=test
eventually grep -q drained told.out
scontrol release "$job"
EVENTUALLY_S=45 eventually grep -q fini told.out
mask "$job" <told.out
scontrol update nodename=n[3-4] state=resume
strigger --clear --user=root
list -N
