/* Every command. CMake reads the SLURM_COMMAND rows too, and makes a link for each. */
#pragma once

// clang-format off
#define COMMANDS(SLURM_COMMAND, VERB) \
    VERB(up,                "start a cluster on this machine") \
    VERB(env,               "print the shell lines that point at that cluster") \
    VERB(down,              "end its jobs and stop it") \
    VERB(init,              "make this host the controller of a cluster on many hosts") \
    VERB(token,             "admit a host, a user's machine or another cluster") \
    VERB(join,              "make this host part of that cluster") \
    VERB(keys,              "list, rotate and revoke keys") \
    VERB(link,              "link this cluster with another, or list the links") \
    VERB(unlink,            "forget such a link") \
    VERB(check,             "tell what a slurm.conf means here, and its mistakes") \
    VERB(doctor,            "examine the running cluster, and say how to mend it") \
    VERB(backup,            "copy the store while the cluster runs") \
    VERB(restore,           "put such a copy in its place") \
    VERB(why,               "tell why a job waits or failed, or a node takes no work") \
    VERB(events,            "print changes of state as they happen") \
    VERB(federation,        "declare a member of the federation lost") \
    VERB(wait,              "wait until jobs have ended, and exit with their status") \
    VERB(top,               "watch the cluster in a terminal") \
    VERB(web,               "serve a dashboard, and metrics for Prometheus") \
    VERB(sim,               "try settings on a past workload") \
    VERB(import,            "take over a Slurm site's history") \
    SLURM_COMMAND(sbatch,   "submit a script") \
    SLURM_COMMAND(srun,     "run tasks in parallel") \
    SLURM_COMMAND(salloc,   "get nodes, and run a command or a shell here") \
    SLURM_COMMAND(sattach,  "join the input and output of a running step") \
    SLURM_COMMAND(sbcast,   "copy a file to a job's nodes") \
    SLURM_COMMAND(scancel,  "cancel or signal jobs and steps") \
    SLURM_COMMAND(squeue,   "list jobs and steps") \
    SLURM_COMMAND(sinfo,    "list partitions and nodes") \
    SLURM_COMMAND(scontrol, "show and change jobs, nodes and settings") \
    SLURM_COMMAND(sprio,    "show how the priorities of waiting jobs come about") \
    SLURM_COMMAND(sshare,   "show the shares and usage of accounts and users") \
    SLURM_COMMAND(sdiag,    "show the controller's counters") \
    SLURM_COMMAND(strigger, "run a program when something happens") \
    SLURM_COMMAND(sacct,    "list past and present jobs") \
    SLURM_COMMAND(sstat,    "show what running steps use") \
    SLURM_COMMAND(sreport,  "sum up the use of the cluster") \
    SLURM_COMMAND(seff,     "tell how well a job used what it had") \
    SLURM_COMMAND(sacctmgr, "manage accounts and users")

/* Those that scripts run in loops. Their links lead to sluice-quick, where that can be built. */
#define QUICK_COMMANDS(QUICK) QUICK(sbatch) QUICK(srun) QUICK(squeue) QUICK(sinfo)
// clang-format on

/* argv[0] is the command's name. Each returns its exit status. */
#define DECLARE_COMMAND(name, help) int name##_main(int argc, char **argv);
COMMANDS(DECLARE_COMMAND, DECLARE_COMMAND)
