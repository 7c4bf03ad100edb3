# sacctmgr changes the remarks of a finished job, and sacct selects by association.
job=$(as games sbatch --parsable --wrap true)
wait_done "$job"; wait_recorded "$job"
sacctmgr -i modify job where jobid="$job" set AdminComment=checked SystemComment=fine DerivedExitCode=0 | mask "$job"
as news sacctmgr -i modify job where jobid="$job" set Comment=theirs >/dev/null 2>&1 || echo "not news's job"
sacct -PX -j "$job" -o AdminComment,SystemComment,Comment
id=$(sacctmgr -nP show assoc user=games account=physics format=id)
[ "$(sacct -nPX -j "$job" -o AssocID)" = "$id" ] && echo "AssocID is sacctmgr's"
echo "its association: $(sacct -nPX -j "$job" -x "$id" -o JobID | mask "$job")"
echo "another: $(sacct -nPX -j "$job" -x 1 -o JobID)"
