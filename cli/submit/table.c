/* Every option of sbatch, salloc and srun, with the variables that set it. */
#include "cli/submit/cpus.h"
#include "cli/submit/gres_options.h"
#include "cli/submit/plugin_options.h"
#include "cli/submit/readers.h"

// clang-format off
#define ALL 0
#define INTO(reader, field) .read = (reader), .offset = offsetof(struct submit_request, field)
#define FLAG(field) INTO(read_flag, field)
#define TEXT(field) INTO(read_text, field)
#define SPEC_TEXT(field) INTO(read_spec_text, spec.field)
#define CHECKED(reader) .read = (reader)

#define IN_SBATCH(name) " sbatch:SBATCH_" name
#define IN_SALLOC(name) " salloc:SALLOC_" name
#define IN_SRUN(name) " srun:SLURM_" name
#define IN_EACH(name) IN_SBATCH(name) IN_SALLOC(name) IN_SRUN(name)

#define NONE .argument = NULL
#define NEEDS(what) .argument = (what)
#define TAKES(what) .argument = (what), .optional = true

#define ROW(name_, letter_, commands_, variables_) \
    .name = (name_), .letter = (letter_), .commands = (commands_), .variables = (variables_)
#define OPTION(name, letter, commands, argument, variables, store, help_) \
    { ROW(name, letter, commands, variables), argument, store, .help = (help_) }
#define LIMITED(name, letter, commands, argument, variables, store, reason) \
    { ROW(name, letter, commands, variables), argument, store, .limited = (reason) }
#define LACKING(name, letter, commands, argument, variables, reason) \
    { ROW(name, letter, commands, variables), argument, .unsupported = (reason) }

#define NO_TOPOLOGY "the only topology is a tree of switches; see --switches"
#define NO_BUFFERS "there are no burst buffers"
#define NO_REBOOT "nodes are not rebooted for jobs"
#define NO_POWER "power and clock rates are not managed"

static const struct option_row rows[] = {
    /* Who, where and when. */
    OPTION("job-name", 'J', ALL, NEEDS("NAME"), IN_SBATCH("JOB_NAME"),
           SPEC_TEXT(name), "what squeue calls it"),
    OPTION("partition", 'p', ALL, NEEDS("NAMES"), IN_EACH("PARTITION"),
           SPEC_TEXT(partition), "run in whichever of these has room first"),
    OPTION("account", 'A', ALL, NEEDS("NAME"), IN_EACH("ACCOUNT"),
           SPEC_TEXT(account), "charge this account"),
    OPTION("qos", 'q', ALL, NEEDS("NAME"), IN_EACH("QOS"),
           SPEC_TEXT(qos), "the quality of service"),
    OPTION("wckey", 0, ALL, NEEDS("KEY"), IN_EACH("WCKEY"),
           SPEC_TEXT(wckey), "a label for reports"),
    OPTION("comment", 0, ALL, NEEDS("TEXT"), NULL,
           SPEC_TEXT(comment), "a remark to store with the job"),
    OPTION("extra", 0, ALL, NEEDS("TEXT"), NULL,
           SPEC_TEXT(extra), "more text to store with the job"),
    OPTION("uid", 0, ALL, NEEDS("USER"), NULL, TEXT(user), "run as this user (root only)"),
    OPTION("gid", 0, ALL, NEEDS("GROUP"), NULL, TEXT(group), "run in this group (root only)"),
    OPTION("time", 't', ALL, NEEDS("TIME"), IN_EACH("TIMELIMIT"),
           INTO(read_time_limit, spec.time_limit), "end it after 90, 1:30:00 or 2-12; 0 is never"),
    OPTION("signal", 0, ALL, NEEDS("[B:]SIG[@SECONDS]"), IN_EACH("SIGNAL"),
           INTO(read_warning, spec), "warn the steps, or B: the script, of that end"),
    OPTION("checkpoint-dir", 0, SBATCH, NEEDS("FOLDER"), IN_EACH("CHECKPOINT_DIR"),
           SPEC_TEXT(checkpoint_dir), "where its checkpoint folder lies"),
    OPTION("begin", 'b', ALL, NEEDS("WHEN"), NULL,
           INTO(read_moment, spec.begin), "not before 16:00, now+1hour or 2037-03-04"),
    OPTION("deadline", 0, ALL, NEEDS("WHEN"), NULL,
           INTO(read_moment, spec.deadline), "drop it once it can no longer end by then"),
    OPTION("time-min", 0, ALL, NEEDS("TIME"), NULL,
           INTO(read_minutes, spec.time_min), "how far its limit may be lowered to let it start"),
    OPTION("dependency", 'd', ALL, NEEDS("LIST"), IN_SRUN("DEPENDENCY"),
           SPEC_TEXT(dependency), "wait for others: afterok:17:18,afterany:19 or singleton"),
    OPTION("kill-on-invalid-dep", 0, SBATCH, NEEDS("yes|no"), NULL,
           INTO(read_yes_or_no, spec.kill_on_invalid_dependency), "cancel it if that wait can never end"),
    OPTION("reservation", 0, ALL, NEEDS("NAMES"), IN_EACH("RESERVATION"),
           SPEC_TEXT(reservation), "run in a reservation, or in the first of several that has room"),
    OPTION("licenses", 'L', ALL, NEEDS("LIST"), NULL,
           SPEC_TEXT(licenses), "wait for licenses and hold them: matlab:2,abaqus"),
    OPTION("mail-type", 0, ALL, NEEDS("TYPES"), NULL,
           INTO(read_mail_types, spec.mail_types), "send mail at BEGIN,END,FAIL,TIME_LIMIT_90 and so on"),
    OPTION("mail-user", 0, ALL, NEEDS("ADDRESS"), NULL,
           SPEC_TEXT(mail_user), "send it there, not to you"),
    OPTION("hold", 'H', ALL, NONE, NULL,
           INTO(read_hold, spec.hold), "wait for scontrol release"),
    OPTION("nice", 0, ALL, TAKES("N"), NULL,
           INTO(read_nice, spec.nice), "lower the priority by N, or by 100"),
    OPTION("priority", 0, ALL, NEEDS("N|TOP"), NULL,
           INTO(read_priority, spec.priority), "fix the priority (operators only)"),
    OPTION("wait-all-nodes", 0, SBATCH | SALLOC, NEEDS("0|1"), IN_SBATCH("WAIT_ALL_NODES") IN_SALLOC("WAIT_ALL_NODES"),
           INTO(read_switch, spec.wait_all_nodes), "begin only when every node has run its Prolog"),
    OPTION("immediate", 'I', SALLOC | SRUN, TAKES("SECONDS"), IN_SALLOC("IMMEDIATE") IN_SRUN("IMMEDIATE"),
           INTO(read_immediate, immediate_seconds), "give up unless there is room now, or soon"),
    OPTION("test-only", 0, SBATCH | SRUN, NONE, NULL,
           FLAG(test_only), "submit nothing; tell when it would start"),
    OPTION("array", 'a', SBATCH, NEEDS("INDICES"), IN_SBATCH("ARRAY_INX"),
           SPEC_TEXT(array), "one job for each of 0-9, 1,5-9:2 or 0-99%4"),
    OPTION("requeue", 0, SBATCH, NONE, IN_SBATCH("REQUEUE"),
           INTO(read_yes, spec.requeue), "run again if a node fails, or on scontrol requeue"),
    OPTION("no-requeue", 0, SBATCH, NONE, IN_SBATCH("NO_REQUEUE"),
           INTO(read_no, spec.requeue), "never run twice"),
    OPTION("no-kill", 'k', ALL, TAKES("off"), IN_EACH("NO_KILL"),
           INTO(read_switch, spec.no_kill), "go on when a node fails"),

    /* The shape. */
    OPTION("nodes", 'N', ALL, NEEDS("MIN[-MAX]"), IN_SRUN("NNODES") IN_SRUN("JOB_NUM_NODES"),
           INTO(read_nodes, nodes), "how many nodes"),
    OPTION("ntasks", 'n', ALL, NEEDS("N"), IN_SRUN("NPROCS") IN_SRUN("NTASKS"),
           INTO(read_shape_count, tasks), "how many tasks"),
    OPTION("ntasks-per-node", 0, ALL, NEEDS("N"), IN_SRUN("NTASKS_PER_NODE"),
           INTO(read_shape_count, tasks_per_node), "tasks on each node; with -n, at most"),
    OPTION("tasks-per-node", 0, ALL, NEEDS("N"), NULL, INTO(read_shape_count, tasks_per_node), NULL),
    OPTION("tres-per-task", 0, ALL, NEEDS("LIST"), IN_EACH("TRES_PER_TASK"),
           INTO(read_tres_per_task, gres), "for each task, as in cpu=4,gres/gpu=1"),
    OPTION("cpus-per-task", 'c', ALL, NEEDS("N"), IN_SRUN("CPUS_PER_TASK") " srun:SRUN_CPUS_PER_TASK",
           INTO(read_shape_count, cpus_per_task), "CPUs for each task"),
    OPTION("mincpus", 0, ALL, NEEDS("N"), NULL,
           INTO(read_count, spec.min_cpus), "at least this many CPUs on each node"),
    OPTION("mem", 0, ALL, NEEDS("SIZE"), IN_EACH("MEM_PER_NODE"),
           INTO(read_memory, memory), "memory on each node, as in 500M; 0 is all"),
    OPTION("mem-per-cpu", 0, ALL, NEEDS("SIZE"), IN_EACH("MEM_PER_CPU"),
           INTO(read_memory_per_cpu, memory), "memory for each CPU"),
    OPTION("gres", 0, ALL, NEEDS("LIST"), IN_EACH("GRES") IN_SRUN("STEP_GRES"),
           INTO(read_gres, gres.per_node), "generic resources on each node, as in gpu:a100:2"),
    OPTION("gpus", 'G', ALL, NEEDS("[TYPE:]N"), IN_EACH("GPUS"),
           INTO(read_gpus, gres.gpus), "GPUs in all"),
    OPTION("gpus-per-node", 0, ALL, NEEDS("[TYPE:]N"), IN_EACH("GPUS_PER_NODE"),
           INTO(read_gpus, gres.gpus_per_node), "GPUs on each node"),
    OPTION("gpus-per-socket", 0, ALL, NEEDS("[TYPE:]N"), IN_SRUN("GPUS_PER_SOCKET"),
           INTO(read_gpus, gres.gpus_per_socket), "GPUs for each of --sockets-per-node"),
    OPTION("gpus-per-task", 0, ALL, NEEDS("[TYPE:]N"), IN_EACH("GPUS_PER_TASK"),
           INTO(read_gpus, gres.gpus_per_task), "GPUs for each task, which sees only its own"),
    OPTION("cpus-per-gpu", 0, ALL, NEEDS("N"), IN_EACH("CPUS_PER_GPU"),
           INTO(read_shape_count, gres.cpus_per_gpu), "CPUs for each GPU"),
    OPTION("mem-per-gpu", 0, ALL, NEEDS("SIZE"), IN_EACH("MEM_PER_GPU"),
           INTO(read_memory_per_gpu, gres), "memory for each GPU"),
    OPTION("ntasks-per-gpu", 0, ALL, NEEDS("N"), IN_SRUN("NTASKS_PER_GPU"),
           INTO(read_shape_count, gres.tasks_per_gpu), "tasks for each GPU"),
    OPTION("gres-flags", 0, ALL, NEEDS("FLAGS"), IN_EACH("GRES_FLAGS"),
           INTO(read_gres_flags, gres.binding), "enforce-binding or disable-binding of cores to GPUs"),
    OPTION("tres-bind", 0, ALL, NEEDS("gres/gpu:TYPE"), IN_EACH("TRES_BIND"),
           INTO(read_tres_bind, gres.gpu_bind), NULL),
    OPTION("accel-bind", 0, SRUN, NEEDS("TYPE"), NULL, INTO(read_accel_bind, gres.gpu_bind), NULL),
    OPTION("gpu-bind", 0, ALL, NEEDS("TYPE"), IN_EACH("GPU_BIND"),
           INTO(read_gpu_bind, gres.gpu_bind), "which GPUs each task sees, as in closest or single:2"),
    OPTION("tmp", 0, ALL, NEEDS("SIZE"), NULL,
           INTO(read_size, spec.tmp_disk), "only nodes with this much temporary disk"),
    OPTION("constraint", 'C', ALL, NEEDS("FEATURES"), IN_EACH("CONSTRAINT"),
           SPEC_TEXT(features), "only nodes with these, as in 'ib&(a|b)'"),
    OPTION("nodelist", 'w', ALL, NEEDS("HOSTS"), NULL,
           SPEC_TEXT(required_nodes), "use these nodes; with a / it names a file"),
    OPTION("nodefile", 'F', ALL, NEEDS("FILE"), NULL,
           TEXT(node_file), "use the nodes in this file"),
    OPTION("exclude", 'x', ALL, NEEDS("HOSTS"), NULL,
           SPEC_TEXT(excluded_nodes), "avoid these nodes"),
    OPTION("contiguous", 0, ALL, NONE, NULL, FLAG(spec.contiguous), "only neighbouring nodes"),
    OPTION("exclusive", 0, ALL, TAKES("user|mcs"), IN_EACH("EXCLUSIVE"),
           INTO(read_exclusive, spec.sharing), "share nodes with no other job, or user"),
    OPTION("mcs-label", 0, ALL, NEEDS("LABEL"), NULL,
           SPEC_TEXT(mcs_label), "its group, for --exclusive=mcs; see MCSPlugin"),
    OPTION("oversubscribe", 's', ALL, NONE, NULL,
           INTO(read_oversubscribe, spec.sharing), "share CPUs, where the partition allows"),
    OPTION("share", 0, ALL, NONE, NULL, INTO(read_oversubscribe, spec.sharing), NULL),
    OPTION("overcommit", 'O', ALL, NONE, IN_EACH("OVERCOMMIT"),
           FLAG(spec.overcommit), "allow more tasks than CPUs"),
    OPTION("distribution", 'm', ALL, NEEDS("HOW"), IN_SBATCH("DISTRIBUTION") IN_SRUN("DISTRIBUTION"),
           INTO(read_layout, layout), "block, cyclic, plane=SIZE or arbitrary; [:SOCKETS[:CORES]][,Pack]"),

    /* Sockets, threads and switches. */
    OPTION("sockets-per-node", 0, ALL, NEEDS("N"), NULL,
           INTO(read_least, spec.sockets_per_node), "only nodes with this many sockets or more"),
    OPTION("cores-per-socket", 0, ALL, NEEDS("N"), NULL,
           INTO(read_least, spec.cores_per_socket), "only nodes with this many cores in each"),
    OPTION("threads-per-core", 0, ALL, NEEDS("N"), IN_EACH("THREADS_PER_CORE"),
           INTO(read_shape_count, threads_per_core), "use this many threads of each core"),
    OPTION("extra-node-info", 'B', ALL, NEEDS("S[:C[:T]]"), NULL,
           CHECKED(read_node_info), "those three at once; * is any"),
    OPTION("ntasks-per-core", 0, ALL, NEEDS("N"), IN_SRUN("NTASKS_PER_CORE"),
           INTO(read_shape_count, tasks_per_core), "at most this many tasks on a core"),
    OPTION("ntasks-per-socket", 0, ALL, NEEDS("N"), IN_SRUN("NTASKS_PER_SOCKET"),
           INTO(read_count, spec.tasks_per_socket), "at most this many tasks on a socket"),
    OPTION("hint", 0, ALL, NEEDS("TYPE"), "SLURM_HINT" IN_SBATCH("HINT") IN_SALLOC("HINT"),
           INTO(read_hint, hint), "nomultithread, multithread, compute_bound or memory_bound"),
    OPTION("cpu-bind", 0, SRUN, NEEDS("TYPE"), IN_SRUN("CPU_BIND"),
           INTO(read_cpu_bind, binding.cpu_bind), "bind tasks to cores, threads, ...; see help"),
    OPTION("cpu_bind", 0, SRUN, NEEDS("TYPE"), NULL, INTO(read_cpu_bind, binding.cpu_bind), NULL),
    OPTION("mem-bind", 0, ALL, NEEDS("TYPE"), IN_EACH("MEM_BIND"),
           INTO(read_memory_bind, spec.memory_bind), "bind tasks to local memory, ...; see help"),
    OPTION("switches", 0, ALL, NEEDS("N[@TIME]"), IN_EACH("REQ_SWITCH"),
           INTO(read_switches, spec), "wait that long for nodes under N leaf switches"),
    OPTION("core-spec", 'S', ALL, NEEDS("N"), IN_EACH("CORE_SPEC"),
           INTO(read_specialized, spec.core_spec), "take whole nodes, and leave N cores of each idle"),
    OPTION("thread-spec", 0, ALL, NEEDS("N"), IN_EACH("THREAD_SPEC"),
           INTO(read_specialized, spec.thread_spec), "likewise, the cores of N threads"),
    OPTION("spread-job", 0, ALL, NONE, IN_EACH("SPREAD_JOB"),
           FLAG(spec.spread), "use as many nodes as there are for the tasks"),
    OPTION("use-min-nodes", 0, ALL, NONE, IN_EACH("USE_MIN_NODES"),
           FLAG(spec.use_min_nodes), "take the fewest nodes of a range"),
    OPTION("prefer", 0, ALL, NEEDS("FEATURES"), NULL,
           SPEC_TEXT(preferred), "try nodes with these before those of --constraint"),

    /* Files and surroundings. */
    OPTION("chdir", 'D', ALL, NEEDS("FOLDER"), IN_SRUN("REMOTE_CWD") IN_SRUN("WORKING_DIR"),
           SPEC_TEXT(work_dir), "run in this folder"),
    OPTION("cddir", 0, ALL, NEEDS("FOLDER"), NULL, SPEC_TEXT(work_dir), NULL),
    OPTION("input", 'i', SBATCH | SRUN, NEEDS("FILE"), IN_SBATCH("INPUT") IN_SRUN("STDINMODE"),
           SPEC_TEXT(input), "read standard input from here"),
    OPTION("output", 'o', SBATCH | SRUN, NEEDS("FILE"), IN_SBATCH("OUTPUT") IN_SRUN("STDOUTMODE"),
           SPEC_TEXT(output), "write output here; %j is the job's id"),
    OPTION("error", 'e', SBATCH | SRUN, NEEDS("FILE"), IN_SBATCH("ERROR") IN_SRUN("STDERRMODE"),
           SPEC_TEXT(error), "write errors here, not with the output"),
    OPTION("open-mode", 0, SBATCH | SRUN, NEEDS("append|truncate"), IN_SBATCH("OPEN_MODE") IN_SRUN("OPEN_MODE"),
           INTO(read_open_mode, spec.open_mode), "keep or drop what those files hold"),
    OPTION("export", 0, SBATCH | SRUN, NEEDS("LIST"), IN_SBATCH("EXPORT") IN_SRUN("EXPORT_ENV") " srun:SRUN_EXPORT_ENV",
           TEXT(export_list), "pass on ALL, NONE, or some: [ALL,]A,B=1"),
    OPTION("export-file", 0, SBATCH, NEEDS("FILE|FD"), NULL,
           TEXT(export_file), "pass on these variables, each ended by NUL"),
    OPTION("get-user-env", 0, SBATCH | SALLOC, TAKES("SECONDS"), IN_SBATCH("GET_USER_ENV"),
           INTO(read_login, command), "begin with the variables of a fresh login"),
    OPTION("propagate", 0, SBATCH | SRUN, TAKES("LIMITS"), NULL,
           INTO(read_propagate, propagated_limits), "pass on ALL ulimits, NONE, or STACK,CORE,..."),
    OPTION("acctg-freq", 0, ALL, NEEDS("task=SECONDS"), IN_EACH("ACCTG_FREQ"),
           INTO(read_sampling, command.sample_seconds), "sample memory this often; 0 is never"),
    OPTION("oom-kill-step", 0, ALL, TAKES("0|1"), "SLURM_OOM_KILL_STEP",
           INTO(read_choice, command.oom_kill_step), "end a whole step if any of it runs out of memory"),

    /* sbatch alone. */
    OPTION("wrap", 0, SBATCH, NEEDS("COMMAND"), NULL, TEXT(wrap), "submit this shell command as the script"),
    OPTION("parsable", 0, SBATCH, NONE, NULL, FLAG(parsable), "print only the job's id"),
    OPTION("wait", 'W', SBATCH, NONE, IN_SBATCH("WAIT"), FLAG(wait), "stay until the job ends, and take its status"),
    OPTION("batch", 0, SBATCH, NEEDS("FEATURES"), IN_SBATCH("BATCH"),
           SPEC_TEXT(batch_features), "run the script on a node of the job that has these"),
    OPTION("ignore-pbs", 0, SBATCH, NONE, IN_SBATCH("IGNORE_PBS"),
           FLAG(ignore_foreign), "pass over #PBS and #BSUB lines"),

    /* salloc alone. */
    OPTION("no-shell", 0, SALLOC, NONE, NULL, FLAG(no_shell), "run nothing; keep the job until scancel"),
    OPTION("kill-command", 'K', SALLOC, TAKES("SIG"), IN_SALLOC("KILL_CMD"),
           INTO(read_kill_signal, kill_signal), "signal the command when the job is revoked"),
    OPTION("bell", 0, SALLOC, NONE, IN_SALLOC("BELL"), INTO(read_yes, bell), "ring when the nodes are granted"),
    OPTION("no-bell", 0, SALLOC, NONE, IN_SALLOC("NO_BELL"), INTO(read_no, bell), "do not, even after a long wait"),

    /* srun alone. */
    OPTION("jobid", 0, SRUN, NEEDS("ID"), IN_SRUN("JOBID") IN_SRUN("JOB_ID"),
           INTO(read_count, job_id), "run as a step of this job"),
    OPTION("het-group", 0, SRUN, NEEDS("GROUPS"), NULL,
           TEXT(het_groups), "run in these components of the job, as in 0,2-3"),
    OPTION("pack-group", 0, SRUN, NEEDS("GROUPS"), NULL, TEXT(het_groups), NULL),
    OPTION("interactive", 0, SRUN, NONE, NULL, FLAG(step.interactive), "be the job's shell, which takes no CPUs"),
    OPTION("relative", 'r', SRUN, NEEDS("N"), NULL,
           INTO(read_relative, step.relative), "begin at the job's node N, counting from 0"),
    OPTION("exact", 0, SRUN, NONE, IN_SRUN("EXACT"), FLAG(step.exact), "take only the CPUs asked for"),
    OPTION("overlap", 0, SRUN, NONE, IN_SRUN("OVERLAP"), FLAG(step.overlap), "share CPUs and memory with other steps"),
    OPTION("external-launcher", 0, SRUN, NONE, IN_SRUN("EXTERNAL_LAUNCHER"),
           FLAG(step.external_launcher), "take nothing and see everything, for mpirun"),
    OPTION("label", 'l', SRUN, NONE, IN_SRUN("LABELIO"), FLAG(command.label), "begin each line with its task's rank"),
    OPTION("unbuffered", 'u', SRUN, NONE, IN_SRUN("UNBUFFEREDIO"),
           FLAG(command.unbuffered), "show output without waiting for line ends"),
    OPTION("pty", 0, SRUN, NONE, NULL, FLAG(command.terminal), "give task 0 a terminal"),
    OPTION("kill-on-bad-exit", 'K', SRUN, TAKES("0|1"), IN_SRUN("KILL_BAD_EXIT"),
           INTO(read_choice, kill_on_bad_exit), "end all tasks when one fails"),
    OPTION("wait", 'W', SRUN, NEEDS("SECONDS"), IN_SRUN("WAIT"),
           INTO(read_seconds, wait_seconds), "end all tasks this long after the first"),
    OPTION("disable-status", 'X', SRUN, NONE, IN_SRUN("DISABLE_STATUS"),
           FLAG(forward_interrupt), "pass Ctrl-C on to the tasks"),
    OPTION("quit-on-interrupt", 0, SRUN, NONE, NULL, FLAG(quit_on_interrupt), "end the tasks at the first Ctrl-C"),
    OPTION("multi-prog", 0, SRUN, NONE, NULL, FLAG(multi_prog), "the command is a file of RANKS PROGRAM lines"),
    OPTION("bcast", 0, SRUN, TAKES("PATH"), IN_SRUN("BCAST"),
           INTO(read_optional_text, broadcast), "copy the program to the nodes first"),
    OPTION("compress", 0, SRUN, TAKES("lz4"), IN_SRUN("COMPRESS"),
           INTO(read_compression, compress), "compress that copy on the way"),
    OPTION("send-libs", 0, SRUN, TAKES("yes|no"), IN_SRUN("SEND_LIBS"),
           INTO(read_switch, send_libraries), "copy the program's libraries too"),
    OPTION("bcast-exclude", 0, SRUN, NEEDS("FOLDERS|NONE"), IN_SRUN("BCAST_EXCLUDE"),
           TEXT(excluded_libraries), "but none from these folders"),
    OPTION("resv-ports", 0, SRUN, TAKES("N"), IN_SRUN("RESV_PORTS"),
           INTO(read_ports, step.ports), "reserve ports, named in SLURM_STEP_RESV_PORTS"),
    OPTION("threads", 'T', SRUN, NEEDS("N"), IN_SRUN("THREADS"),
           INTO(read_count, step.tree_width), "contact at most this many nodes at once"),
    OPTION("slurmd-debug", 0, SRUN, NEEDS("LEVEL"), " srun:SLURMD_DEBUG",
           INTO(read_debug_level, command.tells_progress), "from info on, nodes tell of each task"),
    OPTION("preserve-env", 'E', SRUN, NONE, NULL,
           FLAG(command.preserve_environment), "keep the job's SLURM_NNODES and SLURM_NTASKS"),
    OPTION("prolog", 0, SRUN, NEEDS("PROGRAM"), IN_SRUN("PROLOG"),
           INTO(read_program, prolog), "run this here before the step"),
    OPTION("epilog", 0, SRUN, NEEDS("PROGRAM"), IN_SRUN("EPILOG"),
           INTO(read_program, epilog), "run this here after the step"),
    OPTION("task-prolog", 0, SRUN, NEEDS("PROGRAM"), IN_SRUN("TASK_PROLOG"),
           INTO(read_program, command.task_prolog), "run this before each task"),
    OPTION("task-epilog", 0, SRUN, NEEDS("PROGRAM"), IN_SRUN("TASK_EPILOG"),
           INTO(read_program, command.task_epilog), "run this after each task"),
    OPTION("mpi", 0, SRUN, NEEDS("pmix|pmi2|none|list"), IN_SRUN("MPI_TYPE"),
           INTO(read_mpi, list_mpi), "how MPI programs find each other"),
    OPTION("msg-timeout", 0, SRUN, NEEDS("SECONDS"), NULL,
           INTO(read_count, timeout_seconds), "how long to wait for the controller"),
    OPTION("batch", 0, SRUN, NONE, NULL, INTO(read_batch_mode, mode), "act as sbatch"),
    OPTION("allocate", 0, SRUN, NONE, NULL, INTO(read_allocate_mode, mode), "act as salloc"),
    OPTION("attach", 0, SRUN, NEEDS("JOB[.STEP]"), NULL, INTO(read_attach_mode, mode), "act as sattach"),

    OPTION("clusters", 'M', ALL, NEEDS("NAMES"), "SLURM_CLUSTERS" IN_SBATCH("CLUSTERS") IN_SALLOC("CLUSTERS"),
           INTO(read_words, clusters), "of these linked clusters, or all, use the one where it can start first"),
    OPTION("cluster-constraint", 0, ALL, NEEDS("FEATURES"), NULL,
           SPEC_TEXT(cluster_features), "in a federation, only clusters with any of these; with ! in front, with none"),
    OPTION("cluster", 0, ALL, NEEDS("NAMES"), NULL, INTO(read_words, clusters), NULL),

    OPTION("quiet", 'Q', ALL, NONE, NULL, FLAG(quiet), "say nothing but errors"),
    OPTION("verbose", 'v', ALL, NONE, IN_EACH("DEBUG"), INTO(read_counter, verbosity), "say what is being done"),

    /* Taken with the values that ask for what Sluice does anyway. */
    LIMITED("profile", 0, ALL, NEEDS("TYPES"), IN_EACH("PROFILE"), CHECKED(read_no_profile),
            "no profiles are collected, so it takes only none"),

    /* Slurm has these, and Sluice does not. */
    LACKING("gpu-freq", 0, ALL, NEEDS("RATE"), IN_EACH("GPU_FREQ"), NO_POWER),
    LACKING("segment", 0, ALL, NEEDS("N"), NULL, NO_TOPOLOGY),
    LACKING("network", 0, ALL, NEEDS("TYPE"), IN_EACH("NETWORK"), NO_TOPOLOGY),
    LACKING("resv-ports", 0, SBATCH | SALLOC, TAKES("N"), NULL, "ports are reserved for steps; give it to srun"),
    LACKING("bb", 0, ALL, NEEDS("SPEC"), IN_EACH("BURST_BUFFER"), NO_BUFFERS),
    LACKING("bbf", 0, ALL, NEEDS("FILE"), NULL, NO_BUFFERS),
    LACKING("reboot", 0, ALL, NONE, NULL, NO_REBOOT),
    LACKING("delay-boot", 0, ALL, NEEDS("MINUTES"), IN_EACH("DELAY_BOOT"), NO_REBOOT),
    LACKING("power", 0, ALL, NEEDS("FLAGS"), IN_EACH("POWER"), NO_POWER),
    LACKING("cpu-freq", 0, ALL, NEEDS("RATE"), IN_SRUN("CPU_FREQ_REQ"), NO_POWER),
    LACKING("container", 0, ALL, NEEDS("BUNDLE"), IN_SBATCH("CONTAINER") IN_SALLOC("CONTAINER") " srun:SRUN_CONTAINER",
            "run the container's runtime as the command"),
    LACKING("x11", 0, ALL, TAKES("WHERE"), NULL, "X11 is not forwarded; use ssh -X"),
    LACKING("stepmgr", 0, ALL, NONE, NULL, "the controller makes all steps"),
    LACKING("no-allocate", 'Z', SRUN, NONE, NULL, "nodes run nothing outside a job"),
    LACKING("wait-for-children", 0, SRUN, NONE, NULL, "end the task's script with wait"),
};
// clang-format on

#define TABLE(usage_)                                                                     \
    {                                                                                     \
        .rows = rows, .count = COUNT_OF(rows), .usage = (usage_), .stop_at_operand = true \
    }

static const struct option_table tables[] = {
    [SBATCH] = TABLE("[OPTION]... [SCRIPT [ARGUMENT]...]\n"
                     "Queue a script, from a file or standard input. Options may also stand on "
                     "#SBATCH lines\nbefore its first command. A lone : parts the components of a "
                     "heterogeneous job."),
    [SALLOC] = TABLE("[OPTION]... [COMMAND [ARGUMENT]...]\n"
                     "Get nodes, and keep them while a command or a shell runs here."),
    [SRUN] =
        TABLE("[OPTION]... COMMAND [ARGUMENT]...\n"
              "Run tasks in parallel: as a step of the current job, or in a job of their own."),
};

struct option_parser request_parser(enum submit_command command, struct submit_request *request,
                                    struct arena *arena)
{
    return (struct option_parser){ .table = with_plugin_options(&tables[command], command),
                                   .command = command,
                                   .target = request,
                                   .arena = arena };
}
