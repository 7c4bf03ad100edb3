"""The messages of the bus. Generated from schemas/*.schema: do not edit."""

# fmt: off
from __future__ import annotations

from dataclasses import dataclass, field
from typing import Annotated

from .wire import Labelled, Message, Record, Request

MAX_ACCOUNT_ROWS = 262144
MAX_ACCOUNT_DEPTH = 64
MAX_QOS = 1024
MAX_TRES = 256
MAX_LIMITS = 4096
MAX_TRANSACTIONS = 10000
SHARES_PARENT = 2147483647
MAX_COMPARED_USERS = 256
MAX_USER_DIFFERENCES = 8
MAX_CHECKUP_MS = 60000
MAX_CHECKUP_TEXT = 512
WAIT_OUT_OF_MEMORY = 125
ONE_PERCENT = 100
MAX_HOST_CPUS = 8192
MAX_SWITCHES = 16384
MAX_COUNTED_USERS = 16384
MAX_DEVICES = 1024
MAX_DEVICE_FILES = 64
GPU_VARIABLE_NVIDIA = 1
GPU_VARIABLE_AMD = 2
GPU_VARIABLE_INTEL = 4
GPU_VARIABLE_OPENCL = 8
GPU_VARIABLE_NONE = 16
MAX_INVITATIONS = 1024
MAX_TOKEN_SECONDS = 604800
MAX_ENDPOINT = 300
MAX_TUNNEL_PIECE = 65536
INFINITE32 = 4294967295
INFINITE64 = 18446744073709551615
STEP_BATCH = 4294967291
STEP_EXTERN = 4294967292
STEP_INTERACTIVE = 4294967290
MAX_MESSAGE = 33554432
MAX_NAME = 1024
MAX_PATH = 4096
MAX_TEXT = 65536
MAX_HOSTLIST = 1048576
MAX_NODES = 131072
MAX_NODE_CPUS = 65536
MAX_TASKS = 2097152
MAX_COMPONENTS = 128
MAX_ARRAY_SIZE = 4000001
MAX_SCRIPT = 4194304
MAX_COMMAND = 8388608
MAX_WORDS = 262144
MAX_WORD = 131072
MAX_GROUPS = 65536
MAX_CREDENTIAL = 16777216
MAX_CHUNK = 262144
MAX_PAGE = 2000
MAX_TTL_MS = 300000
HASH_SIZE = 32
MAX_LINKS = 255
MAX_CONTACTS = 2
MAX_HOPS = 3
MAX_MATCHED_USERS = 4096
MAX_MEMBERS = 63
MAX_CHARTED = 1024
MAX_FEDERATION_NAME = 64
MAX_BUCKETS = 32
MAX_MPI_PIECE = 131072
MAX_MPI_EXCHANGE = 268435456
MAX_PLUGINS = 32
MAX_PLUGIN_OPTIONS = 64
MAX_PROOF = 16384
MAX_NOTICE = 16384
PLUGINS_TAG = 222
SITE_SET_PRIORITY = 1
SITE_SET_NICE = 2
SITE_SET_FACTOR = 4
SITE_SET_HOLD = 8
SITE_SET_ADMIN_COMMENT = 16
MAX_NICE = 2147483645
MAX_REPLAY_JOBS = 50000000
MAX_PIECE = 524288
MAX_RESERVATIONS = 1000
MAX_PARTIES = 63
MAX_NOTES = 4096
MAX_SITE_VARIABLES = 64
MAX_TRIGGERS = 10000
MAX_TRIGGER_OFFSET = 31536000
MAX_WHY_LINES = 64
MAX_DEPENDENCIES = 16384
MAX_LICENSES = 1024


class LimitKind(Labelled):
    """What a limit bounds. Times are minutes. The Max limits and the priority of an association hold for each association beneath it that has none of its own."""
    GRP_JOBS = 0, "GrpJobs"
    """Running jobs, together."""
    GRP_JOBS_ACCRUE = 1, "GrpJobsAccrue"
    """Pending jobs that gain priority by age, together."""
    GRP_SUBMIT_JOBS = 2, "GrpSubmitJobs"
    """Pending and running jobs, together."""
    GRP_WALL = 3, "GrpWall"
    """Time that jobs have run, together."""
    GRP_TRES = 4, "GrpTRES"
    """What running jobs hold, together."""
    GRP_TRES_MINS = 5, "GrpTRESMins"
    """TRES-minutes of past and present jobs, together."""
    GRP_TRES_RUN_MINS = 6, "GrpTRESRunMins"
    """TRES-minutes that running jobs have left, together."""
    MAX_JOBS = 7, "MaxJobs"
    """Running jobs of one association; in a QOS, of one user."""
    MAX_JOBS_ACCRUE = 8, "MaxJobsAccrue"
    """Likewise, pending jobs that gain priority by age."""
    MAX_SUBMIT_JOBS = 9, "MaxSubmitJobs"
    """Likewise, pending and running jobs."""
    MAX_WALL = 10, "MaxWallDurationPerJob"
    """The time limit of a job."""
    MAX_TRES = 11, "MaxTRESPerJob"
    """What a job holds."""
    MAX_TRES_PER_NODE = 12, "MaxTRESPerNode"
    """What a job holds on one node."""
    MAX_TRES_MINS = 13, "MaxTRESMinsPerJob"
    """The TRES-minutes of a job."""
    MIN_PRIO_THRESHOLD = 14, "MinPrioThreshold"
    """The priority that a job needs to have resources kept for it."""
    PRIORITY = 15, "Priority"
    """No limit, but set and inherited like one."""
    MAX_TRES_PER_USER = 16, "MaxTRESPerUser"
    """In a QOS: what the running jobs of one user hold."""
    MAX_TRES_PER_ACCOUNT = 17, "MaxTRESPerAccount"
    """In a QOS: likewise of one account."""
    MAX_JOBS_PER_ACCOUNT = 18, "MaxJobsPerAccount"
    """In a QOS: running jobs of one account."""
    MAX_JOBS_ACCRUE_PER_ACCOUNT = 19, "MaxJobsAccruePerAccount"
    """In a QOS: its jobs that gain priority by age."""
    MAX_SUBMIT_JOBS_PER_ACCOUNT = 20, "MaxSubmitJobsPerAccount"
    """In a QOS: its pending and running jobs."""
    MIN_TRES = 21, "MinTRESPerJob"
    """In a QOS: what a job must ask for."""
    MAX_TRES_RUN_MINS_PER_USER = 22, "MaxTRESRunMinsPerUser"
    """In a QOS: TRES-minutes that one user's running jobs have left."""
    MAX_TRES_RUN_MINS_PER_ACCOUNT = 23, "MaxTRESRunMinsPerAccount"
    """In a QOS: likewise one account's."""


class AdminLevel(Labelled):
    """What a user may do beyond their own jobs."""
    NONE = 0, "None"
    """Nothing."""
    OPERATOR = 1, "Operator"
    """Manage all jobs, reservations and accounts."""
    ADMIN = 2, "Administrator"
    """All that SlurmUser may."""


class QosPreemptMode(Labelled):
    """What happens to a job of a QOS when it is preempted."""
    CLUSTER = 0, "cluster"
    """What the cluster's PreemptMode says."""
    CANCEL = 1, "cancel"
    """It is cancelled."""
    REQUEUE = 2, "requeue"
    """It is requeued."""
    SUSPEND = 3, "suspend"
    """It is suspended."""
    CHECKPOINT = 4, "checkpoint"
    """It is told to save its state, and requeued."""


class AmendmentKind(Labelled):
    """What an amendment does."""
    UPDATE = 0, "update"
    """Changes the keys that it has."""
    CREATE = 1, "create"
    """Adds what its line declares."""
    DELETE = 2, "delete"
    """Removes what it names."""


class NodeAction(Labelled):
    """What to do to a node's state."""
    NONE = 0, "none"
    """Leave it."""
    DOWN = 1, "DOWN"
    """End its jobs, and give it no more."""
    DRAIN = 2, "DRAIN"
    """Give it no more jobs."""
    FAIL = 3, "FAIL"
    """Likewise, and show that it is expected to fail."""
    RESUME = 4, "RESUME"
    """Return a node that is down, drained or to be rebooted to service."""
    UNDRAIN = 5, "UNDRAIN"
    """End a drain, and leave it down if it is."""
    IDLE = 6, "IDLE"
    """As resume, whatever its state."""
    CANCEL_REBOOT = 7, "CANCEL_REBOOT"
    """Withdraw a reboot that has not been issued."""


class RebootStage(Labelled):
    """How far a reboot has come."""
    NONE = 0, "none"
    """None is due."""
    REQUESTED = 1, "requested"
    """It waits for the node to be idle."""
    ISSUED = 2, "issued"
    """The node has been told to run RebootProgram."""
    OVERDUE = 3, "overdue"
    """It has not come back within ResumeTimeout, and is down."""


class Topic(Labelled):
    """What an event is about. A subscriber gets two frames: the topic, as in `job.17.` or `node.n1.`, and the event."""
    JOB = 0, "job"
    """A job changed state, or was changed."""
    STEP = 1, "step"
    """A step began or ended."""
    NODE = 2, "node"
    """A node changed state."""
    PARTITION = 3, "partition"
    """A partition was made, changed or deleted."""
    CLUSTER = 4, "cluster"
    """A controller started, took over or lost the other, or the settings are new."""
    RESERVATION = 5, "reservation"
    """A reservation was made or changed, began or ended."""
    ADMIN = 6, "admin"
    """Somebody changed the cluster. The name says which part, and the detail how."""


class UserMismatch(Labelled):
    """How a host differs about a user."""
    UNKNOWN = 0, "unknown"
    """It knows neither the name nor the uid."""
    UID = 1, "uid"
    """The name has another uid."""
    GID = 2, "gid"
    """The user has another primary group."""
    NAME = 3, "name"
    """The uid is somebody else's."""


class CgroupStanding(Labelled):
    """What a node does with cgroups."""
    UNASKED = 0, "unasked"
    """The settings ask for none."""
    HELD = 1, "held"
    """It has its own."""
    LACKING = 2, "lacking"
    """It has none, and tracks processes without."""
    NEEDED = 3, "needed"
    """It has none, and so cannot enforce cgroup.conf."""


class PartitionState(Labelled):
    """What a partition does with jobs."""
    UP = 0, "UP"
    """Takes and starts them."""
    DOWN = 1, "DOWN"
    """Takes them, and starts none."""
    DRAIN = 2, "DRAIN"
    """Takes none, and starts those that it has."""
    INACTIVE = 3, "INACTIVE"
    """Takes none and starts none."""


class Oversubscribe(Labelled):
    """Whether a partition's jobs share cores."""
    NO = 0, "NO"
    """Never."""
    EXCLUSIVE = 1, "EXCLUSIVE"
    """Never, and each job gets whole nodes."""
    YES = 2, "YES"
    """If they ask to."""
    FORCE = 3, "FORCE"
    """Always."""


class CpuOrder(Labelled):
    """How CPUs are dealt to a node's tasks, across its sockets or across the cores of one."""
    DEFAULT = 0, "default"
    """Cyclic for sockets; for cores, as for sockets."""
    BLOCK = 1, "block"
    """One is used up before the next."""
    CYCLIC = 2, "cyclic"
    """Each task begins at the next."""
    FCYCLIC = 3, "fcyclic"
    """Each CPU is from the next."""


class CpuUnit(Labelled):
    """What a task is bound to."""
    DEFAULT = 0, "default"
    """Whichever there are as many of as the tasks need."""
    NONE = 1, "none"
    """Nothing."""
    THREADS = 2, "threads"
    """Hardware threads."""
    CORES = 3, "cores"
    """Whole cores."""
    SOCKETS = 4, "sockets"
    """The step's CPUs in a socket."""
    LDOMS = 5, "ldoms"
    """The step's CPUs in a NUMA domain."""


class ErrorCode(Labelled):
    """Why a request failed."""
    NONE = 0, "none"
    """No error."""
    INVALID = 1, "invalid"
    """Bad input; the message says what and how to mend it."""
    SYSTEM = 2, "system"
    """A system call failed."""
    UNSUPPORTED = 3, "unsupported"
    """Slurm has this and Sluice does not."""
    MALFORMED = 4, "Malformed message"
    """The bytes do not follow the schema or break a limit."""
    DENIED = 5, "Access/permission denied"
    """The caller may not do this."""
    UNREACHABLE = 6, "Unable to contact slurm controller"
    """No answer within the time to live."""
    OVERLOADED = 7, "Resource temporarily unavailable"
    """A limit on queued work was reached."""
    STORE = 8, "Unable to save state"
    """The store cannot take changes, as on a full disk."""
    CREDENTIAL = 9, "Invalid job credential"
    """Forged, expired, spent, or for other work."""
    STALE = 10, "stale"
    """What the change built on has changed; read it again and repeat."""
    JOB_ID = 20, "Invalid job id specified"
    """No such job or step."""
    JOB_DONE = 21, "Job/step already completing or completed"
    """Too late: it has ended."""
    JOB_PENDING = 22, "Job is pending execution"
    """Too early: it has not started."""
    JOB_STARTED = 23, "Job is no longer pending execution"
    """Only a pending job allows this."""
    JOB_FINISHED = 24, "Job has already finished"
    """An ended job cannot be changed."""
    ARRAY = 25, "Invalid job array specification"
    """Bad indices or throttle."""
    PARTITION = 30, "Invalid partition name specified"
    """No such partition."""
    PARTITION_STATE = 31, "Required partition not available (inactive or drain)"
    """It takes no jobs."""
    ACCOUNT = 32, "Invalid account or account/partition combination specified"
    """Not the user's account."""
    QOS = 33, "Invalid qos specification"
    """No such QOS, or not the user's."""
    USER = 34, "Invalid user id"
    """No such user."""
    GROUP = 35, "User's group not permitted to use this partition"
    """AllowGroups excludes the user."""
    NODE_NAME = 40, "Invalid node name specified"
    """No such node."""
    NODE_COUNT = 41, "Node count specification invalid"
    """More or fewer nodes than are possible."""
    NODE_CONFIG = 42, "Requested node configuration is not available"
    """No nodes could ever fit."""
    CPU_COUNT = 43, "More processors requested than permitted"
    """More CPUs than there are."""
    MEMORY = 44, "Memory specification can not be satisfied"
    """More memory than there is."""
    TMP_DISK = 45, "Temporary disk specification can not be satisfied"
    """More disk than there is."""
    FEATURE = 46, "Invalid feature specification"
    """A bad constraint or an unknown feature."""
    TIME_LIMIT = 47, "Requested time limit is invalid (missing or exceeds some limit)"
    """Over MaxTime."""
    DISTRIBUTION = 48, "Requested task distribution is invalid"
    """The tasks cannot be laid out so."""
    GRES = 49, "Invalid generic resource (gres) specification"
    """Bad syntax, an unknown name, or more than the job has."""
    BUSY = 50, "Requested nodes are busy"
    """It would fit later, but not now."""
    WCKEY = 60, "Invalid wckey specification"
    """Not the user's wckey."""
    POLICY = 70, "Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)"
    """A limit of an association or QOS refuses it."""
    NODE_STATE = 80, "Invalid node state specified"
    """The node cannot go from its state to that one."""
    PARTITION_IN_USE = 81, "Partition is in use"
    """It has jobs."""
    JOB_NOT_RUNNING = 82, "Job is not running"
    """Only a running job allows this."""
    JOB_NOT_SUSPENDED = 83, "Job is not suspended"
    """So it cannot be resumed."""
    RESERVATION = 84, "Requested reservation is invalid"
    """No such reservation."""
    RESERVATION_DENIED = 85, "Access denied to requested reservation"
    """It is for others."""
    RESERVATION_OVERLAP = 86, "Requested reservation overlaps with another reservation"
    """Both want the same at once."""
    RESERVATION_IN_USE = 87, "Requested reservation is in use"
    """It has jobs."""
    RESERVATION_STARTED = 88, "Reservation already started"
    """Only one that has not begun allows this."""
    TIME = 89, "Invalid time specified"
    """In the past, or an end before its start."""
    DEPENDENCY = 130, "Job dependency problem"
    """Bad syntax, or a job whose end is not known."""
    DEPENDENCY_CYCLE = 131, "Circular job dependency"
    """The job would wait for itself."""
    LICENSES = 132, "Invalid license specification"
    """An unknown name, or more than there are."""
    TIME_MIN = 133, "Invalid time-min specification (exceeds job's time or other limits)"
    """Over --time."""
    REQUEUE_DISABLED = 134, "Requested operation is presently disabled"
    """The job may not be requeued."""
    BATCH_ONLY = 135, "Only batch jobs are accepted or processed"
    """An allocation cannot be requeued."""
    CLUSTER = 180, "cluster"
    """No cluster of that name is linked, or the name is taken."""
    SITE_POLICY = 222, "Unspecified error"
    """A job_submit plugin refused it, and named no other code."""
    NO_TIME_LIMIT = 223, "Time limit specification required, but not provided"
    """A job_submit plugin wants one."""
    NO_SIZE = 224, "Job size specification needs to be provided"
    """Likewise."""
    TASK_COUNT = 225, "Task count specification invalid"
    """A job_submit plugin says so."""
    PLUGIN = 226, "plugin"
    """A plugin could not be loaded, failed, or took too long."""


class GresBinding(Labelled):
    """How a job's cores relate to its devices."""
    DEFAULT = 0, "default"
    """Near cores are preferred."""
    ENFORCE = 1, "enforce-binding"
    """Only near cores will do."""
    DISABLE = 2, "disable-binding"
    """Any cores will do."""


class JobOrigin(Labelled):
    """How a job came into the store."""
    HERE = 0, "here"
    """It was submitted to this controller."""
    IMPORTED = 1, "imported"
    """From another scheduler's history."""
    ARCHIVED = 2, "archived"
    """From an archive. Its use is still counted in what its purge left behind."""


class PeriodKind(Labelled):
    """What a period tells of."""
    SIZE = 0, "size"
    """The cluster had these resources."""
    OUTAGE = 1, "outage"
    """A node was down, or drained and empty."""
    USE = 2, "use"
    """What one owner's purged jobs used in a day."""
    RESERVATION = 3, "reservation"
    """Resources were reserved."""


class UseGrouping(Labelled):
    """What the rows of a report are for. The others of a row's keys are left out."""
    OWNER = 0, "owner"
    """A user, an account, a wckey and a reservation."""
    SIZE = 1, "size"
    """Those, and a size of job. Purged jobs are left out."""
    HOUR = 2, "hour"
    """An hour from the window's start, and a reservation."""
    RESERVATION = 3, "reservation"
    """A reservation, and a time at which jobs started in it."""
    DAY = 4, "day"
    """As for owner, and a local day."""


class TokenRole(Labelled):
    """What a token admits."""
    NODE = 0, "node"
    """A compute node."""
    LOGIN = 1, "login"
    """A login host."""
    STANDBY = 2, "standby"
    """The second controller."""
    USER = 3, "user"
    """One user's machine."""
    CLUSTER = 4, "cluster"
    """Another cluster's controller."""


class JobState(Labelled):
    """The state of a job or step. These are Slurm's; clients know no others."""
    PENDING = 0, "PENDING"
    """Waits to start."""
    RUNNING = 1, "RUNNING"
    """Holds resources."""
    SUSPENDED = 2, "SUSPENDED"
    """Stopped, with its cores given up."""
    COMPLETED = 3, "COMPLETED"
    """Ended with status zero."""
    CANCELLED = 4, "CANCELLED"
    """Ended by a user or an admin."""
    FAILED = 5, "FAILED"
    """Ended with another status."""
    TIMEOUT = 6, "TIMEOUT"
    """Reached its time limit."""
    NODE_FAIL = 7, "NODE_FAIL"
    """Lost a node."""
    PREEMPTED = 8, "PREEMPTED"
    """Made way for another job."""
    BOOT_FAIL = 9, "BOOT_FAIL"
    """Its nodes did not boot."""
    DEADLINE = 10, "DEADLINE"
    """Could not end before its deadline."""
    OUT_OF_MEMORY = 11, "OUT_OF_MEMORY"
    """Used more memory than it had."""
    COMPLETING = 12, "COMPLETING"
    """Ended, but some node has not confirmed it. Shown, never stored."""
    CONFIGURING = 13, "CONFIGURING"
    """Waits for its nodes to be ready."""
    REQUEUED = 14, "REQUEUED"
    """A run that was ended so that the job can run again."""
    REQUEUE_HOLD = 15, "REQUEUE_HOLD"
    """Requeued and held."""
    REQUEUE_FED = 16, "REQUEUE_FED"
    """Requeued by a federation."""
    RESIZING = 17, "RESIZING"
    """Changes size."""
    RESV_DEL_HOLD = 18, "RESV_DEL_HOLD"
    """Held because its reservation is gone."""
    REVOKED = 19, "REVOKED"
    """A copy of a job that another cluster runs."""
    SIGNALING = 20, "SIGNALING"
    """Is being signalled."""
    SPECIAL_EXIT = 21, "SPECIAL_EXIT"
    """Requeued and held because of its exit code."""
    STAGE_OUT = 22, "STAGE_OUT"
    """Copies its files out."""
    STOPPED = 23, "STOPPED"
    """Stopped by SIGSTOP, with its cores kept."""


class JobReason(Labelled):
    """Why a job waits, or why it failed. From 300, each limit on TRES has seven in a row."""
    NONE = 0, "None"
    """No reason."""
    PRIORITY = 1, "Priority"
    """Others are ahead of it."""
    RESOURCES = 2, "Resources"
    """It is next, and waits for room."""
    HELD_USER = 3, "JobHeldUser"
    """Held; its owner may release it."""
    HELD_ADMIN = 4, "JobHeldAdmin"
    """Held; only an operator may release it."""
    BEGIN_TIME = 5, "BeginTime"
    """Its --begin time has not come."""
    ARRAY_TASK_LIMIT = 6, "JobArrayTaskLimit"
    """Its array runs as many tasks as %N allows."""
    PARTITION_DOWN = 7, "PartitionDown"
    """Its partition starts no jobs."""
    PARTITION_INACTIVE = 8, "PartitionInactive"
    """Its partition is inactive."""
    PARTITION_NODE_LIMIT = 9, "PartitionNodeLimit"
    """It wants more or fewer nodes than its partition allows."""
    PARTITION_TIME_LIMIT = 10, "PartitionTimeLimit"
    """It wants more time than its partition allows."""
    PARTITION_CONFIG = 11, "PartitionConfig"
    """It wants more than its partition has, or that is closed to it."""
    NODE_NOT_AVAILABLE = 12, "ReqNodeNotAvail"
    """It needs a node that is down or drained."""
    BAD_CONSTRAINTS = 13, "BadConstraints"
    """No node fits it any more."""
    NON_ZERO_EXIT = 14, "NonZeroExitCode"
    """It exited with a status other than zero."""
    TIME_LIMIT = 15, "TimeLimit"
    """It reached its time limit."""
    NODE_DOWN = 16, "NodeDown"
    """A node of it went down."""
    LAUNCH_FAILURE = 17, "JobLaunchFailure"
    """It could not be started."""
    INACTIVE_LIMIT = 18, "InactiveLimit"
    """The host of its srun or salloc was lost."""
    MAX_MEMORY = 19, "MaxMemPerLimit"
    """It wants more memory than MaxMemPerNode or MaxMemPerCPU allows."""
    OUT_OF_MEMORY = 40, "OutOfMemory"
    """It used more memory than it had."""
    PROLOG = 50, "Prolog"
    """The prolog of its nodes is still running."""
    INVALID_ACCOUNT = 60, "InvalidAccount"
    """Its association was deleted before it was requeued."""
    INVALID_QOS = 61, "InvalidQOS"
    """Its owner may no longer use its QOS."""
    RESERVATION = 80, "Reservation"
    """Its reservation has not begun, or no longer takes it."""
    RESERVATION_DELETED = 81, "ReservationDeleted"
    """Held, because its reservation has ended."""
    MAINTENANCE = 82, "ReqNodeNotAvail, Reserved for maintenance"
    """It would not end before maintenance of its nodes."""
    NODES_RESERVED = 83, "ReqNodeNotAvail, May be reserved for other job"
    """It would run into a reservation."""
    DEPENDENCY = 130, "Dependency"
    """It waits for other jobs."""
    DEPENDENCY_NEVER = 131, "DependencyNeverSatisfied"
    """What it waits for can no longer happen."""
    LICENSES = 132, "Licenses"
    """It waits for licenses."""
    DEADLINE = 133, "DeadLine"
    """It could not have ended by its --deadline."""
    MAX_REQUEUE = 134, "JobHoldMaxRequeue"
    """Held after MaxBatchRequeue requeues; only an operator may release it."""
    CLUSTER_INACTIVE = 187, "ClusterInactive"
    """This cluster's FedState is INACTIVE."""
    START_LOCK = 188, "FedJobLock"
    """It has room here, and the federation has yet to agree that it starts here."""
    OTHER_CLUSTERS = 189, "OtherClusters"
    """It may run only on other clusters of the federation."""
    EXTERNAL_SCHEDULER = 190, "WaitingForScheduling"
    """It could start, and the site's own scheduler has yet to say so."""
    QOS_GRP_JOBS = 200, "QOSGrpJobsLimit"
    """GrpJobs of a QOS."""
    QOS_GRP_SUBMIT = 201, "QOSGrpSubmitJobsLimit"
    """GrpSubmitJobs of a QOS."""
    QOS_GRP_WALL = 202, "QOSGrpWallLimit"
    """GrpWall of a QOS."""
    QOS_WALL = 203, "QOSMaxWallDurationPerJobLimit"
    """MaxWall of a QOS."""
    USER_JOBS = 204, "QOSMaxJobsPerUserLimit"
    """MaxJobsPerUser."""
    USER_SUBMIT = 205, "QOSMaxSubmitJobPerUserLimit"
    """MaxSubmitJobsPerUser."""
    ACCOUNT_JOBS = 206, "MaxJobsPerAccount"
    """MaxJobsPerAccount."""
    ACCOUNT_SUBMIT = 207, "MaxSubmitJobsPerAccount"
    """MaxSubmitJobsPerAccount."""
    USAGE_THRESHOLD = 208, "QOSUsageThreshold"
    """Its fair share is under the UsageThreshold of its QOS."""
    ASSOC_GRP_JOBS = 209, "AssocGrpJobsLimit"
    """GrpJobs of an association."""
    ASSOC_GRP_SUBMIT = 210, "AssocGrpSubmitJobsLimit"
    """GrpSubmitJobs of an association."""
    ASSOC_GRP_WALL = 211, "AssocGrpWallLimit"
    """GrpWall of an association."""
    ASSOC_WALL = 212, "AssocMaxWallDurationPerJobLimit"
    """MaxWall of an association."""
    ASSOC_JOBS = 213, "AssocMaxJobsLimit"
    """MaxJobs."""
    ASSOC_SUBMIT = 214, "AssocMaxSubmitJobLimit"
    """MaxSubmitJobs."""
    QOS_GRP_CPU = 300, "QOSGrpCpuLimit"
    """GrpTRES of a QOS: CPUs."""
    QOS_GRP_MEMORY = 301, "QOSGrpMemLimit"
    """Likewise memory."""
    QOS_GRP_NODE = 302, "QOSGrpNodeLimit"
    """Likewise nodes."""
    QOS_GRP_BILLING = 303, "QOSGrpBilling"
    """Likewise billing."""
    QOS_GRP_GRES = 304, "QOSGrpGRES"
    """Likewise generic resources."""
    QOS_GRP_LICENSE = 305, "QOSGrpLicense"
    """Likewise licenses."""
    QOS_GRP_OTHER = 306, "QOSGrpUnknown"
    """Likewise another TRES."""
    QOS_MINS_CPU = 310, "QOSGrpCPUMinutesLimit"
    """GrpTRESMins of a QOS: CPUs."""
    QOS_MINS_MEMORY = 311, "QOSGrpMemoryMinutes"
    """Likewise memory."""
    QOS_MINS_NODE = 312, "QOSGrpNodeMinutes"
    """Likewise nodes."""
    QOS_MINS_BILLING = 313, "QOSGrpBillingMinutes"
    """Likewise billing."""
    QOS_MINS_GRES = 314, "QOSGrpGRESMinutes"
    """Likewise generic resources."""
    QOS_MINS_LICENSE = 315, "QOSGrpLicenseMinutes"
    """Likewise licenses."""
    QOS_MINS_OTHER = 316, "QOSGrpUnknownMinutes"
    """Likewise another TRES."""
    QOS_RUN_MINS_CPU = 320, "QOSGrpCPURunMinutesLimit"
    """GrpTRESRunMins of a QOS: CPUs."""
    QOS_RUN_MINS_MEMORY = 321, "QOSGrpMemoryRunMinutes"
    """Likewise memory."""
    QOS_RUN_MINS_NODE = 322, "QOSGrpNodeRunMinutes"
    """Likewise nodes."""
    QOS_RUN_MINS_BILLING = 323, "QOSGrpBillingRunMinutes"
    """Likewise billing."""
    QOS_RUN_MINS_GRES = 324, "QOSGrpGRESRunMinutes"
    """Likewise generic resources."""
    QOS_RUN_MINS_LICENSE = 325, "QOSGrpLicenseRunMinutes"
    """Likewise licenses."""
    QOS_RUN_MINS_OTHER = 326, "QOSGrpUnknownRunMinutes"
    """Likewise another TRES."""
    QOS_JOB_CPU = 330, "QOSMaxCpuPerJobLimit"
    """MaxTRESPerJob of a QOS: CPUs."""
    QOS_JOB_MEMORY = 331, "QOSMaxMemoryPerJob"
    """Likewise memory."""
    QOS_JOB_NODE = 332, "QOSMaxNodePerJobLimit"
    """Likewise nodes."""
    QOS_JOB_BILLING = 333, "QOSMaxBillingPerJob"
    """Likewise billing."""
    QOS_JOB_GRES = 334, "QOSMaxGRESPerJob"
    """Likewise generic resources."""
    QOS_JOB_LICENSE = 335, "QOSMaxLicensePerJob"
    """Likewise licenses."""
    QOS_JOB_OTHER = 336, "QOSMaxUnknownPerJob"
    """Likewise another TRES."""
    QOS_NODE_CPU = 340, "QOSMaxCpuPerNode"
    """MaxTRESPerNode of a QOS: CPUs."""
    QOS_NODE_MEMORY = 341, "QOSMaxMemoryPerNode"
    """Likewise memory."""
    QOS_NODE_NODE = 342, "QOSMaxNodePerJobLimit"
    """Likewise nodes."""
    QOS_NODE_BILLING = 343, "QOSMaxBillingPerNode"
    """Likewise billing."""
    QOS_NODE_GRES = 344, "QOSMaxGRESPerNode"
    """Likewise generic resources."""
    QOS_NODE_LICENSE = 345, "QOSMaxUnknownPerNode"
    """Likewise licenses."""
    QOS_NODE_OTHER = 346, "QOSMaxUnknownPerNode"
    """Likewise another TRES."""
    QOS_JOB_MINS_CPU = 350, "QOSMaxCpuMinutesPerJobLimit"
    """MaxTRESMinsPerJob of a QOS: CPUs."""
    QOS_JOB_MINS_MEMORY = 351, "QOSMaxMemoryMinutesPerJob"
    """Likewise memory."""
    QOS_JOB_MINS_NODE = 352, "QOSMaxNodeMinutesPerJob"
    """Likewise nodes."""
    QOS_JOB_MINS_BILLING = 353, "QOSMaxBillingMinutesPerJob"
    """Likewise billing."""
    QOS_JOB_MINS_GRES = 354, "QOSMaxGRESMinutesPerJob"
    """Likewise generic resources."""
    QOS_JOB_MINS_LICENSE = 355, "QOSMaxLicenseMinutesPerJob"
    """Likewise licenses."""
    QOS_JOB_MINS_OTHER = 356, "QOSMaxUnknownMinutesPerJob"
    """Likewise another TRES."""
    QOS_MIN_CPU = 360, "QOSMinCpuNotSatisfied"
    """MinTRESPerJob: CPUs."""
    QOS_MIN_MEMORY = 361, "QOSMinMemory"
    """Likewise memory."""
    QOS_MIN_NODE = 362, "QOSMinNode"
    """Likewise nodes."""
    QOS_MIN_BILLING = 363, "QOSMinBilling"
    """Likewise billing."""
    QOS_MIN_GRES = 364, "QOSMinGRES"
    """Likewise generic resources."""
    QOS_MIN_LICENSE = 365, "QOSMinLicense"
    """Likewise licenses."""
    QOS_MIN_OTHER = 366, "QOSMinUnknown"
    """Likewise another TRES."""
    USER_CPU = 370, "QOSMaxCpuPerUserLimit"
    """MaxTRESPerUser: CPUs."""
    USER_MEMORY = 371, "QOSMaxMemoryPerUser"
    """Likewise memory."""
    USER_NODE = 372, "QOSMaxNodePerUserLimit"
    """Likewise nodes."""
    USER_BILLING = 373, "QOSMaxBillingPerUser"
    """Likewise billing."""
    USER_GRES = 374, "QOSMaxGRESPerUser"
    """Likewise generic resources."""
    USER_LICENSE = 375, "QOSMaxLicensePerUser"
    """Likewise licenses."""
    USER_OTHER = 376, "QOSMaxUnknownPerUser"
    """Likewise another TRES."""
    ACCOUNT_CPU = 380, "MaxCpuPerAccount"
    """MaxTRESPerAccount: CPUs."""
    ACCOUNT_MEMORY = 381, "MaxMemoryPerAccount"
    """Likewise memory."""
    ACCOUNT_NODE = 382, "MaxNodePerAccount"
    """Likewise nodes."""
    ACCOUNT_BILLING = 383, "MaxBillingPerAccount"
    """Likewise billing."""
    ACCOUNT_GRES = 384, "MaxGRESPerAccount"
    """Likewise generic resources."""
    ACCOUNT_LICENSE = 385, "MaxLicensePerAccount"
    """Likewise licenses."""
    ACCOUNT_OTHER = 386, "MaxUnknownPerAccount"
    """Likewise another TRES."""
    USER_RUN_MINS_CPU = 390, "MaxCpuRunMinsPerUser"
    """MaxTRESRunMinsPerUser: CPUs."""
    USER_RUN_MINS_MEMORY = 391, "MaxMemoryRunMinsPerUser"
    """Likewise memory."""
    USER_RUN_MINS_NODE = 392, "MaxNodeRunMinsPerUser"
    """Likewise nodes."""
    USER_RUN_MINS_BILLING = 393, "MaxBillingRunMinsPerUser"
    """Likewise billing."""
    USER_RUN_MINS_GRES = 394, "MaxGRESRunMinsPerUser"
    """Likewise generic resources."""
    USER_RUN_MINS_LICENSE = 395, "MaxLicenseRunMinsPerUser"
    """Likewise licenses."""
    USER_RUN_MINS_OTHER = 396, "MaxUnknownRunMinsPerUser"
    """Likewise another TRES."""
    ACCOUNT_RUN_MINS_CPU = 400, "MaxCpuRunMinsPerAccount"
    """MaxTRESRunMinsPerAccount: CPUs."""
    ACCOUNT_RUN_MINS_MEMORY = 401, "MaxMemoryRunMinsPerAccount"
    """Likewise memory."""
    ACCOUNT_RUN_MINS_NODE = 402, "MaxNodeRunMinsPerAccount"
    """Likewise nodes."""
    ACCOUNT_RUN_MINS_BILLING = 403, "MaxBillingRunMinsPerAccount"
    """Likewise billing."""
    ACCOUNT_RUN_MINS_GRES = 404, "MaxGRESRunMinsPerAccount"
    """Likewise generic resources."""
    ACCOUNT_RUN_MINS_LICENSE = 405, "MaxLicenseRunMinsPerAccount"
    """Likewise licenses."""
    ACCOUNT_RUN_MINS_OTHER = 406, "MaxUnknownRunMinsPerAccount"
    """Likewise another TRES."""
    ASSOC_GRP_CPU = 410, "AssocGrpCpuLimit"
    """GrpTRES of an association: CPUs."""
    ASSOC_GRP_MEMORY = 411, "AssocGrpMemLimit"
    """Likewise memory."""
    ASSOC_GRP_NODE = 412, "AssocGrpNodeLimit"
    """Likewise nodes."""
    ASSOC_GRP_BILLING = 413, "AssocGrpBilling"
    """Likewise billing."""
    ASSOC_GRP_GRES = 414, "AssocGrpGRES"
    """Likewise generic resources."""
    ASSOC_GRP_LICENSE = 415, "AssocGrpLicense"
    """Likewise licenses."""
    ASSOC_GRP_OTHER = 416, "AssocGrpUnknown"
    """Likewise another TRES."""
    ASSOC_MINS_CPU = 420, "AssocGrpCPUMinutesLimit"
    """GrpTRESMins of an association: CPUs."""
    ASSOC_MINS_MEMORY = 421, "AssocGrpMemMinutes"
    """Likewise memory."""
    ASSOC_MINS_NODE = 422, "AssocGrpNodeMinutes"
    """Likewise nodes."""
    ASSOC_MINS_BILLING = 423, "AssocGrpBillingMinutes"
    """Likewise billing."""
    ASSOC_MINS_GRES = 424, "AssocGrpGRESMinutes"
    """Likewise generic resources."""
    ASSOC_MINS_LICENSE = 425, "AssocGrpLicenseMinutes"
    """Likewise licenses."""
    ASSOC_MINS_OTHER = 426, "AssocGrpUnknownMinutes"
    """Likewise another TRES."""
    ASSOC_RUN_MINS_CPU = 430, "AssocGrpCPURunMinutesLimit"
    """GrpTRESRunMins of an association: CPUs."""
    ASSOC_RUN_MINS_MEMORY = 431, "AssocGrpMemRunMinutes"
    """Likewise memory."""
    ASSOC_RUN_MINS_NODE = 432, "AssocGrpNodeRunMinutes"
    """Likewise nodes."""
    ASSOC_RUN_MINS_BILLING = 433, "AssocGrpBillingRunMinutes"
    """Likewise billing."""
    ASSOC_RUN_MINS_GRES = 434, "AssocGrpGRESRunMinutes"
    """Likewise generic resources."""
    ASSOC_RUN_MINS_LICENSE = 435, "AssocGrpLicenseRunMinutes"
    """Likewise licenses."""
    ASSOC_RUN_MINS_OTHER = 436, "AssocGrpUnknownRunMinutes"
    """Likewise another TRES."""
    ASSOC_JOB_CPU = 440, "AssocMaxCpuPerJobLimit"
    """MaxTRESPerJob of an association: CPUs."""
    ASSOC_JOB_MEMORY = 441, "AssocMaxMemPerJob"
    """Likewise memory."""
    ASSOC_JOB_NODE = 442, "AssocMaxNodePerJobLimit"
    """Likewise nodes."""
    ASSOC_JOB_BILLING = 443, "AssocMaxBillingPerJob"
    """Likewise billing."""
    ASSOC_JOB_GRES = 444, "AssocMaxGRESPerJob"
    """Likewise generic resources."""
    ASSOC_JOB_LICENSE = 445, "AssocMaxLicensePerJob"
    """Likewise licenses."""
    ASSOC_JOB_OTHER = 446, "AssocMaxUnknownPerJob"
    """Likewise another TRES."""
    ASSOC_NODE_CPU = 450, "AssocMaxCpuPerNode"
    """MaxTRESPerNode of an association: CPUs."""
    ASSOC_NODE_MEMORY = 451, "AssocMaxMemPerNode"
    """Likewise memory."""
    ASSOC_NODE_NODE = 452, "AssocMaxNodePerJobLimit"
    """Likewise nodes."""
    ASSOC_NODE_BILLING = 453, "AssocMaxBillingPerNode"
    """Likewise billing."""
    ASSOC_NODE_GRES = 454, "AssocMaxGRESPerNode"
    """Likewise generic resources."""
    ASSOC_NODE_LICENSE = 455, "AssocMaxUnknownPerNode"
    """Likewise licenses."""
    ASSOC_NODE_OTHER = 456, "AssocMaxUnknownPerNode"
    """Likewise another TRES."""
    ASSOC_JOB_MINS_CPU = 460, "AssocMaxCpuMinutesPerJobLimit"
    """MaxTRESMinsPerJob of an association: CPUs."""
    ASSOC_JOB_MINS_MEMORY = 461, "AssocMaxMemMinutesPerJob"
    """Likewise memory."""
    ASSOC_JOB_MINS_NODE = 462, "AssocMaxNodeMinutesPerJob"
    """Likewise nodes."""
    ASSOC_JOB_MINS_BILLING = 463, "AssocMaxBillingMinutesPerJob"
    """Likewise billing."""
    ASSOC_JOB_MINS_GRES = 464, "AssocMaxGRESMinutesPerJob"
    """Likewise generic resources."""
    ASSOC_JOB_MINS_LICENSE = 465, "AssocMaxLicenseMinutesPerJob"
    """Likewise licenses."""
    ASSOC_JOB_MINS_OTHER = 466, "AssocMaxUnknownMinutesPerJob"
    """Likewise another TRES."""


class JobKind(Labelled):
    """How a job's work is started."""
    BATCH = 0, "batch"
    """A script, run on the first node."""
    INTERACTIVE = 1, "interactive"
    """An allocation that lasts as long as the srun or salloc that asked for it."""
    DETACHED = 2, "detached"
    """An allocation that lasts until it is cancelled: salloc --no-shell."""


class Choice(Labelled):
    """Yes or no, where the default is the cluster's."""
    DEFAULT = 0, "default"
    """As the cluster is set."""
    NO = 1, "no"
    """No."""
    YES = 2, "yes"
    """Yes."""


class Sharing(Labelled):
    """Who else may use a job's nodes."""
    DEFAULT = 0, "default"
    """As the partition is set."""
    EXCLUSIVE = 1, "exclusive"
    """Nobody."""
    USER = 2, "user"
    """Only jobs of the same user."""
    OVERSUBSCRIBE = 3, "oversubscribe"
    """Anybody, and its cores too if the partition allows."""


class Distribution(Labelled):
    """How ranks are dealt to nodes."""
    DEFAULT = 0, "default"
    """Block."""
    BLOCK = 1, "block"
    """Neighbouring ranks share a node."""
    CYCLIC = 2, "cyclic"
    """One rank to each node in turn."""
    PLANE = 3, "plane"
    """plane_size ranks to each node in turn."""
    ARBITRARY = 4, "arbitrary"
    """As required_nodes lists them, repeats included."""


class OpenMode(Labelled):
    """How an output file that exists is opened."""
    DEFAULT = 0, "default"
    """As JobFileAppend says."""
    APPEND = 1, "append"
    """Keep what it holds."""
    TRUNCATE = 2, "truncate"
    """Empty it."""


class Hold(Labelled):
    """Who may release a job."""
    NONE = 0, "none"
    """It is not held."""
    USER = 1, "user"
    """Its owner or an operator."""
    ADMIN = 2, "admin"
    """An operator."""


class JobMilestone(Labelled):
    """What to wait for."""
    STARTED = 0, "started"
    """It is no longer pending."""
    ENDED = 1, "ended"
    """It has ended; for an array's id, all its tasks have."""


class LinkAction(Labelled):
    """What to do with a link."""
    ADD = 0, "add"
    """Make it. One that has this name and shares a key is brought up to date."""
    REMOVE = 1, "remove"
    """Forget it. Only the name is read."""
    TRUST = 2, "trust"
    """Set whether it is trusted. Only that and the name are read."""
    ROUTE = 3, "route"
    """Set its via. Only that and the name are read."""


class FedState(Labelled):
    """What a member does with federated jobs."""
    ACTIVE = 0, "ACTIVE"
    """It takes and schedules them."""
    INACTIVE = 1, "INACTIVE"
    """It neither takes nor starts any."""
    DRAIN = 2, "DRAIN"
    """It takes no new ones, and finishes those that it has."""
    DRAIN_REMOVE = 3, "DRAIN+REMOVE"
    """Likewise, and then it leaves the federation."""


class FederationVerb(Labelled):
    """One step of a change to the chart."""
    FOUND = 0, "found"
    """Creates the federation."""
    DISSOLVE = 1, "dissolve"
    """Deletes it."""
    SEAT = 2, "seat"
    """Moves the cluster to the federation, or without one out of its own."""
    SET_STATE = 3, "set_state"
    """Sets the cluster's FedState."""
    SET_FEATURES = 4, "set_features"
    """Replaces its features."""
    ADD_FEATURES = 5, "add_features"
    """Adds to them."""
    DROP_FEATURES = 6, "drop_features"
    """Takes from them."""


class MpiType(Labelled):
    """What a step serves to its tasks."""
    DEFAULT = 0, "default"
    """What MpiDefault says; and without that both of pmi2 and pmix."""
    NONE = 1, "none"
    """Nothing."""
    PMI2 = 2, "pmi2"
    """PMI-1 and PMI-2, on a descriptor."""
    PMIX = 3, "pmix"
    """PMIx."""


class PreemptAction(Labelled):
    """What happens to a job that makes way. A heterogeneous job gets the highest of its components'."""
    OFF = 0, "OFF"
    """It does not make way."""
    CANCEL = 1, "CANCEL"
    """It ends."""
    REQUEUE = 2, "REQUEUE"
    """It is requeued if it may be, and else ends."""
    CHECKPOINT = 3, "CHECKPOINT"
    """Likewise, after a signal and time to save its work."""
    SUSPEND = 4, "SUSPEND"
    """It is stopped, and goes on when its cores are free again."""


class SiteStage(Labelled):
    """Which of the site's programs a run waits for."""
    NONE = 0, "none"
    """None."""
    CONTROLLER_PROLOG = 1, "controller_prolog"
    """PrologSlurmctld. The job is shown as CONFIGURING."""
    NODE_PROLOGS = 2, "node_prologs"
    """Prolog, before its script starts or its allocation is handed over."""
    CONTROLLER_EPILOG = 3, "controller_epilog"
    """EpilogSlurmctld. The job is shown as COMPLETING."""


class Purpose(Labelled):
    """What a credential allows."""
    LAUNCH = 0, "launch"
    """Start the step's tasks, once."""
    ATTACH = 1, "attach"
    """Follow the output of a running step, and send it input and signals."""
    COPY = 2, "copy"
    """Write one file on each node of step, which then only lists the nodes."""
    ADOPT = 3, "adopt"
    """Make a login session part of the job, on the one node of step."""


class StreamRoute(Labelled):
    """Where one of a task's standard streams leads."""
    CLIENT = 0, "client"
    """To or from srun."""
    NONE = 1, "none"
    """To or from /dev/null."""
    FILE = 2, "file"
    """A file that is opened on the node."""


class EndCause(Labelled):
    """Why work was ended from outside."""
    NONE = 0, "none"
    """It was not; it ended by itself."""
    CANCELLED = 1, "cancelled"
    """By a user or an admin."""
    TIME_LIMIT = 2, "time_limit"
    """At its time limit."""
    NODE_FAIL = 3, "node_fail"
    """Because a node of it failed, or was unfit to start it."""
    JOB_ENDED = 4, "job_ended"
    """Because its job's script or allocation ended."""
    LAUNCH = 5, "launch"
    """It could not be started."""
    LOST = 6, "lost"
    """Its supervisor died."""
    OUT_OF_MEMORY = 7, "out_of_memory"
    """All of it, because a part of it ran out of memory."""
    REQUEUED = 30, "requeued"
    """Because its job is to run again."""
    PREEMPTED = 90, "preempted"
    """To make way for another job."""


class WhyKind(Labelled):
    """What a line of an explanation tells."""
    SUMMARY = 0, "summary"
    """How things stand. It is the first line, and the only one of its kind."""
    CAUSE = 1, "cause"
    """A limit, a shortage, a dependency, a reservation or a failure."""
    AHEAD = 2, "ahead"
    """Who is ahead, and by which factor of priority."""
    OUTLOOK = 3, "outlook"
    """When it should start or end."""
    CHANGE = 4, "change"
    """A change that would start the job now. The smallest comes first."""
    ADVICE = 5, "advice"
    """What else can be done, without the promise of a start."""


class DependencyKind(Labelled):
    """What a job waits for."""
    AFTER_ANY = 0, "afterany"
    """The end of another."""
    AFTER = 1, "after"
    """Its start, or its cancellation."""
    AFTER_OK = 2, "afterok"
    """Its success."""
    AFTER_NOT_OK = 3, "afternotok"
    """Its failure."""
    AFTER_CORR = 4, "aftercorr"
    """The success of the task with the same index."""
    AFTER_BUFFER = 5, "afterburstbuffer"
    """Its end, since there are no burst buffers."""
    SINGLETON = 6, "singleton"
    """The end of its owner's earlier jobs with the same name."""


@dataclass(kw_only=True, repr=False)
class Limit(Record):
    """One limit that is set. Zero is a limit too."""
    kind: Annotated[LimitKind, 1] = LimitKind.zero()
    """Which."""
    tres: Annotated[str | None, 2] = None
    """For a limit on TRES: cpu, mem (in mebibytes), gres/gpu."""
    value: Annotated[int, 3] = 0
    """The bound."""


@dataclass(kw_only=True, repr=False)
class Account(Record):
    """A bank account. Its place in the tree and its limits are those of its association."""
    id: Annotated[int, 1] = 0
    """Its key in the store."""
    name: Annotated[str | None, 2] = None
    """In lower case."""
    description: Annotated[str | None, 3] = None
    """Free text."""
    organization: Annotated[str | None, 4] = None
    """Free text."""
    deleted: Annotated[bool, 5] = False
    """It is gone."""
    classification: Annotated[str | None, 6] = None
    """Of root: the cluster's, for whoever lists it."""


@dataclass(kw_only=True, repr=False)
class AccountUser(Record):
    """A user, as accounting knows them."""
    id: Annotated[int, 1] = 0
    """Its key in the store."""
    name: Annotated[str | None, 2] = None
    """The login name."""
    admin_level: Annotated[AdminLevel, 3] = AdminLevel.zero()
    """AdminLevel."""
    default_account: Annotated[str | None, 4] = None
    """Charged by jobs that name none."""
    default_wckey: Annotated[str | None, 5] = None
    """Likewise."""
    coordinates: Annotated[list[str], 6] = field(default_factory=list)
    """The accounts that they manage, with all beneath those."""
    deleted: Annotated[bool, 7] = False
    """It is gone."""
    has_uid: Annotated[bool, 8] = False
    """The name was known where this row was last changed."""
    uid: Annotated[int, 9] = 0
    """Then, whose requests have this user's rights."""


@dataclass(kw_only=True, repr=False)
class Association(Record):
    """An account's place in the tree, or a user's right to charge an account."""
    id: Annotated[int, 1] = 0
    """Never used for another."""
    account: Annotated[str | None, 2] = None
    """The account."""
    user: Annotated[str | None, 3] = None
    """Absent for the account itself."""
    parent: Annotated[str | None, 4] = None
    """Of an account; absent for root."""
    partition: Annotated[str | None, 8] = None
    """Of a user: it holds only for jobs in this partition."""
    shares: Annotated[int, 9] = 0
    """Fairshare, or SHARES_PARENT."""
    limits: Annotated[list[Limit], 10] = field(default_factory=list)
    """Those set here."""
    qos: Annotated[list[str], 11] = field(default_factory=list)
    """Names replace the parent's list; +name and -name amend it."""
    default_qos: Annotated[str | None, 12] = None
    """Absent means the parent's."""
    deleted: Annotated[bool, 13] = False
    """It is gone."""
    comment: Annotated[str | None, 14] = None
    """Free text."""


@dataclass(kw_only=True, repr=False)
class Qos(Record):
    """A quality of service."""
    id: Annotated[int, 1] = 0
    """Never used for another."""
    name: Annotated[str | None, 2] = None
    """In lower case."""
    description: Annotated[str | None, 3] = None
    """Free text."""
    limits: Annotated[list[Limit], 4] = field(default_factory=list)
    """With its priority."""
    flags: Annotated[int, 5] = 0
    """A bit for each qos_flag."""
    preempt: Annotated[list[str], 6] = field(default_factory=list)
    """The QOS whose jobs it may preempt."""
    preempt_mode: Annotated[QosPreemptMode, 7] = QosPreemptMode.zero()
    """PreemptMode."""
    preempt_gang: Annotated[bool, 8] = False
    """PreemptMode has GANG."""
    preempt_within: Annotated[bool, 9] = False
    """PreemptMode has WITHIN."""
    has_exempt_time: Annotated[bool, 10] = False
    """It has a PreemptExemptTime."""
    exempt_time: Annotated[int, 11] = 0
    """That, in seconds."""
    grace_time: Annotated[int, 12] = 0
    """GraceTime, in seconds."""
    usage_factor: Annotated[float, 13] = 0.0
    """UsageFactor; 1 in a new QOS."""
    usage_threshold: Annotated[float, 14] = 0.0
    """UsageThreshold; zero is none."""
    limit_factor: Annotated[float, 15] = 0.0
    """LimitFactor; zero is none."""
    deleted: Annotated[bool, 16] = False
    """It is gone."""


@dataclass(kw_only=True, repr=False)
class Wckey(Record):
    """A user's right to label jobs with a workload characterization key."""
    id: Annotated[int, 1] = 0
    """Never used for another."""
    name: Annotated[str | None, 2] = None
    """The key."""
    user: Annotated[str | None, 3] = None
    """The user."""
    deleted: Annotated[bool, 4] = False
    """It is gone."""


@dataclass(kw_only=True, repr=False)
class AccountRows(Record):
    """Rows of the accounts' tables."""
    accounts: Annotated[list[Account], 1] = field(default_factory=list)
    """Accounts."""
    users: Annotated[list[AccountUser], 2] = field(default_factory=list)
    """Users."""
    associations: Annotated[list[Association], 3] = field(default_factory=list)
    """Associations."""
    qos: Annotated[list[Qos], 4] = field(default_factory=list)
    """QOS."""
    wckeys: Annotated[list[Wckey], 5] = field(default_factory=list)
    """Wckeys."""


@dataclass(kw_only=True, repr=False)
class Transaction(Record):
    """A change that was made to the accounts."""
    number: Annotated[int, 1] = 0
    """Counts from 1."""
    time: Annotated[int, 2] = 0
    """When."""
    actor: Annotated[str | None, 3] = None
    """Who made it."""
    action: Annotated[str | None, 4] = None
    """Such as Add Accounts."""
    where: Annotated[str | None, 5] = None
    """The names that it concerned, with commas."""
    info: Annotated[str | None, 6] = None
    """The command, as the client gave it."""


@dataclass(kw_only=True, repr=False)
class PolicyInForce(Record):
    """What slurm.conf lets the accounts do."""
    limits: Annotated[bool, 1] = False
    """AccountingStorageEnforce has limits."""
    preempts_by_partition: Annotated[bool, 2] = False
    """PreemptType is preempt/partition_prio."""
    preempts_by_qos: Annotated[bool, 3] = False
    """PreemptType is preempt/qos."""
    preempts_within: Annotated[bool, 4] = False
    """The cluster's PreemptMode has WITHIN."""
    has_preempt_mode: Annotated[bool, 5] = False
    """It says what happens to a victim."""


@dataclass(kw_only=True, repr=False)
class AccountsQuery(Request["AccountsState"]):
    """Asks for the accounts, as far as PrivateData lets the caller see them."""
    TAG = 300
    transactions: Annotated[bool, 1] = False
    """With the transactions that are kept."""
    to_change: Annotated[bool, 2] = False
    """With all users, if the caller is a coordinator, who may add any to an account."""
    size: Annotated[bool, 3] = False
    """With the cluster's size."""


@dataclass(kw_only=True, repr=False)
class AccountsState(Message):
    """The accounts of a cluster."""
    TAG = 301
    version: Annotated[int, 1] = 0
    """Another after each change."""
    cluster: Annotated[str | None, 2] = None
    """ClusterName."""
    rows: Annotated[AccountRows | None, 3] = None
    """The deleted ones too."""
    row_counts: Annotated[list[int], 4] = field(default_factory=list)
    """The highest id of each kind, in the order of account_rows."""
    tres: Annotated[list[str], 5] = field(default_factory=list)
    """The trackable resources, in order."""
    transactions: Annotated[list[Transaction], 6] = field(default_factory=list)
    """Oldest first."""
    size: Annotated[str | None, 7] = None
    """What the cluster has, as in cpu=8,mem=16000,node=2."""
    for_operator: Annotated[bool, 8] = False
    """The caller is one."""
    enforcement: Annotated[PolicyInForce | None, 70] = None
    """For warnings of what would have no effect."""


@dataclass(kw_only=True, repr=False)
class AccountsChange(Request["Ack"]):
    """Adds or replaces rows, all or none. For operators, and for coordinators within their accounts."""
    TAG = 302
    version: Annotated[int, 1] = 0
    """That of the accounts_state which they build on. Zero takes the present one."""
    rows: Annotated[AccountRows | None, 2] = None
    """A new row has the next id of its kind."""
    reset_associations: Annotated[list[int], 3] = field(default_factory=list)
    """Those whose usage is forgotten."""
    reset_qos: Annotated[list[int], 4] = field(default_factory=list)
    """Likewise."""
    dry_run: Annotated[bool, 5] = False
    """Only check them."""
    command: Annotated[str | None, 6] = None
    """For the list of transactions."""


@dataclass(kw_only=True, repr=False)
class LimitUse(Record):
    """What the jobs of an association and all beneath it have, or those of a QOS, or of one user or account in a QOS."""
    id: Annotated[int, 1] = 0
    """Of the association or QOS."""
    user: Annotated[str | None, 2] = None
    """In a QOS: the uid whose jobs these are."""
    account: Annotated[str | None, 3] = None
    """In a QOS: the account whose jobs these are."""
    running: Annotated[int, 4] = 0
    """Jobs."""
    accruing: Annotated[int, 5] = 0
    """Pending jobs that gain priority by age."""
    submitted: Annotated[int, 6] = 0
    """Pending and running jobs."""
    raw_usage: Annotated[float, 7] = 0.0
    """Billing times seconds, after decay."""
    wall_minutes: Annotated[float, 8] = 0.0
    """What counts against GrpWall."""
    held: Annotated[list[int], 9] = field(default_factory=list)
    """Of each TRES, what running jobs hold."""
    minutes: Annotated[list[int], 10] = field(default_factory=list)
    """What counts against GrpTRESMins."""
    run_minutes: Annotated[list[int], 11] = field(default_factory=list)
    """What counts against GrpTRESRunMins."""


@dataclass(kw_only=True, repr=False)
class LimitUseQuery(Request["LimitUseList"]):
    """Asks what counts against the limits. What PrivateData hides is left out."""
    TAG = 303
    associations: Annotated[list[int], 1] = field(default_factory=list)
    """Their ids."""
    qos: Annotated[int, 2] = 0
    """In their place, the id of a QOS."""


@dataclass(kw_only=True, repr=False)
class LimitUseList(Message):
    """One for each association. Or one for the QOS, and then for its accounts and users."""
    TAG = 304
    uses: Annotated[list[LimitUse], 1] = field(default_factory=list)
    """Associations are in the order of the query."""


@dataclass(kw_only=True, repr=False)
class Amendment(Record):
    """A change to the nodes or partitions of the settings, made without editing their files."""
    kind: Annotated[AmendmentKind, 1] = AmendmentKind.zero()
    """What it does."""
    pairs: Annotated[list[str], 2] = field(default_factory=list)
    """Key=value, as in slurm.conf. The first is NodeName or PartitionName."""
    is_join: Annotated[bool, 210] = False
    """It creates nodes that have joined, so NodeName=DEFAULT does not apply."""


@dataclass(kw_only=True, repr=False)
class SettingsReload(Request["SettingsAdopted"]):
    """Reads the settings and the roster again, and takes all of them or none."""
    TAG = 200
    as_restart: Annotated[bool, 1] = False
    """Keep the amendments if no file of settings has changed, as a restart does."""


@dataclass(kw_only=True, repr=False)
class SettingsAmend(Request["SettingsAdopted"]):
    """Creates, changes or deletes nodes or a partition."""
    TAG = 201
    amendment: Annotated[Amendment | None, 1] = None
    """The change."""


@dataclass(kw_only=True, repr=False)
class SettingsAdopted(Message):
    """The new settings are stored and in force."""
    TAG = 202
    number: Annotated[int, 1] = 0
    """Their version."""
    warnings: Annotated[list[str], 2] = field(default_factory=list)
    """What has no effect, and what was dropped."""


@dataclass(kw_only=True, repr=False)
class RebootOrder(Record):
    """A reboot of one node."""
    stage: Annotated[RebootStage, 1] = RebootStage.zero()
    """How far it has come."""
    asap: Annotated[bool, 2] = False
    """The node is drained until it is over."""
    next_state: Annotated[NodeAction, 3] = NodeAction.zero()
    """Resume, down or none: for when it is over."""
    issue_time: Annotated[int, 4] = 0
    """When it was issued."""


@dataclass(kw_only=True, repr=False)
class NodeUpdate(Request["Ack"]):
    """Changes all of the nodes or none. Allowed for operators; root on a node may drain or resume that node."""
    TAG = 203
    nodes: Annotated[str | None, 1] = None
    """Folded, or ALL."""
    action: Annotated[NodeAction, 2] = NodeAction.zero()
    """For their state."""
    reason: Annotated[str | None, 3] = None
    """Needed for down, drain and fail."""
    comment: Annotated[str | None, 4] = None
    """Replaces theirs, if present."""
    extra: Annotated[str | None, 5] = None
    """Likewise."""
    resume_after: Annotated[int, 6] = 0
    """Seconds until they resume by themselves; INFINITE32 withdraws that."""
    reboot: Annotated[RebootOrder | None, 7] = None
    """Reboot them: its asap and next_state count."""


@dataclass(kw_only=True, repr=False)
class ClusterShutdown(Request["Ack"]):
    """Ends the controller and the node daemons. Jobs run on."""
    TAG = 204
    controller_only: Annotated[bool, 1] = False
    """Leave the node daemons."""


@dataclass(kw_only=True, repr=False)
class JobSuspend(Request["JobResults"]):
    """Stops running jobs and frees their cores, or lets suspended ones go on."""
    TAG = 205
    filter: Annotated[JobFilter | None, 1] = None
    """Which."""
    resume: Annotated[bool, 2] = False
    """The second."""


@dataclass(kw_only=True, repr=False)
class JobNotify(Request["JobResults"]):
    """Writes a line to the standard error of a job's script, or if it has none of its steps."""
    TAG = 206
    filter: Annotated[JobFilter | None, 1] = None
    """Which."""
    text: Annotated[str | None, 2] = None
    """The line."""


@dataclass(kw_only=True, repr=False)
class JobTop(Request["JobResults"]):
    """Puts pending jobs ahead of their owners' others of the same partition, account and QOS."""
    TAG = 207
    filter: Annotated[JobFilter | None, 1] = None
    """Which. Of those that it names, the last ends up first."""


@dataclass(kw_only=True, repr=False)
class StepUpdate(Request["JobResults"]):
    """Changes the time limit of a step, or of all the steps of a job."""
    TAG = 208
    filter: Annotated[JobFilter | None, 1] = None
    """Which."""
    time_limit: Annotated[int, 2] = 0
    """In minutes; INFINITE32 is no limit."""
    time_change: Annotated[int, 3] = 0
    """Or minutes to add."""


@dataclass(kw_only=True, repr=False)
class Envelope(Record):
    """The first frame of every message. The second frame is the body."""
    type: Annotated[int, 1] = 0
    """The tag of the body's message."""
    id: Annotated[int, 2] = 0
    """Chosen by the asker and repeated in the reply."""
    is_reply: Annotated[bool, 3] = False
    """Set on a reply."""
    token: Annotated[int, 4] = 0
    """Random, and the same on each retry: a change happens once for each user and token. The door chooses one if there is none."""
    ttl_ms: Annotated[int, 5] = 0
    """How long the door keeps asking. The default is one minute."""
    vouched: Annotated[bool, 6] = False
    """Set by a door, which took uid and gid from the kernel. Refused from a client."""
    uid: Annotated[int, 7] = 0
    """The caller, if vouched."""
    gid: Annotated[int, 8] = 0
    """The caller's group, if vouched."""
    tie_job: Annotated[int, 9] = 0
    """On a reply: the door ties this job to the asker's connection. See tie."""
    tie_step: Annotated[int, 10] = 0
    """With tie_job: only the step with this serial is tied."""
    controller: Annotated[int, 115] = 0
    """Asks the primary (1) or the standby (2), and not whichever is in control."""
    cluster: Annotated[int, 180] = 0
    """Asks a linked cluster: the 64-bit FNV-1a hash of its name in lower case. On a reply, the linked cluster that gave it."""
    stream: Annotated[int, 181] = 0
    """Set by a door: names the client whose trees are in that cluster."""
    door: Annotated[int, 182] = 0
    """Set by a controller: its number for that door's host."""
    anonymous: Annotated[bool, 238] = False
    """From a client: the door is to vouch for nobody in particular. Refused for a change."""


@dataclass(kw_only=True, repr=False)
class Host(Record):
    """A daemon that may join the bus."""
    name: Annotated[str | None, 1] = None
    """A compute node's host has the node's name."""
    key: Annotated[bytes, 2] = b""
    """Its public CURVE key."""
    address: Annotated[str | None, 3] = None
    """Where a compute node listens for the tree, or a controller for the other."""
    controller: Annotated[bool, 4] = False
    """Role: decides and remembers."""
    login: Annotated[bool, 5] = False
    """Role: speaks for every user, and may subscribe to events."""
    node: Annotated[bool, 6] = False
    """Role: runs the work of the node with its name."""
    peer: Annotated[bool, 180] = False
    """Role: a controller of the linked cluster with this name. Never in a directory."""
    trusted: Annotated[bool, 181] = False
    """With peer: that cluster's root, operators and admins are ours too."""
    requests: Annotated[str | None, 210] = None
    """Where a controller that joined takes requests."""
    events: Annotated[str | None, 211] = None
    """Where it publishes."""
    next_key: Annotated[bytes, 212] = b""
    """One that is about to replace its key, and works too."""
    enrolment: Annotated[Enrolment | None, 213] = None
    """Absent for a host from a roster file."""


@dataclass(kw_only=True, repr=False)
class ClientGone(Request["Ack"]):
    """Sent by a door, as the user, when a tied connection closes. Ends the job or step."""
    TAG = 6
    job_id: Annotated[int, 1] = 0
    """The tied job."""
    step: Annotated[int, 2] = 0
    """The serial of the tied step, or zero for the whole job."""


@dataclass(kw_only=True, repr=False)
class Event(Record):
    """One change of state. It holds no script and no environment."""
    sequence: Annotated[int, 1] = 0
    """Counts from 1 without gaps, across restarts."""
    time_us: Annotated[int, 2] = 0
    """When, in microseconds."""
    topic: Annotated[Topic, 3] = Topic.zero()
    """What kind of thing changed."""
    state: Annotated[str | None, 4] = None
    """Its new state, as squeue or sinfo spell it, or UPDATED."""
    job_id: Annotated[int, 5] = 0
    """For jobs and steps."""
    step_id: Annotated[int, 6] = 0
    """For steps."""
    array_job_id: Annotated[int, 7] = 0
    """For the tasks of an array."""
    array_task_id: Annotated[int, 8] = 0
    """For the tasks of an array."""
    name: Annotated[str | None, 9] = None
    """The name of the job, step, node, partition, reservation or cluster."""
    user: Annotated[str | None, 10] = None
    """The job's owner."""
    nodes: Annotated[str | None, 11] = None
    """Where it runs."""
    wait_status: Annotated[int, 12] = 0
    """Of an ended job or step, as from wait(2)."""
    detail: Annotated[str | None, 13] = None
    """A reason, or what was changed."""
    array_pending: Annotated[str | None, 14] = None
    """In place of array_task_id, for tasks yet to start: their indices."""
    uid: Annotated[int, 60] = 0
    """Of the job's owner."""
    withheld: Annotated[bool, 61] = False
    """PrivateData hides it from the reader, who gets only its sequence and topic."""
    actor: Annotated[str | None, 230] = None
    """Whose request caused it, if anybody's did: a name, or the uid if the controller knows none."""
    actor_uid: Annotated[int, 231] = 0
    """With actor."""
    account: Annotated[str | None, 232] = None
    """The job's."""
    partition: Annotated[str | None, 233] = None
    """The job's."""


@dataclass(kw_only=True, repr=False)
class EventReplay(Request["Events"]):
    """Asks for stored events, after a gap or to resume."""
    TAG = 7
    WAITS = True
    after: Annotated[int, 1] = 0
    """The last sequence number seen. INFINITE64 means the newest there is."""
    wait: Annotated[bool, 2] = False
    """If there are none yet, answer when there is one."""
    job_id: Annotated[int, 230] = 0
    """Only those of this job and its steps, by an index; ask until a page is empty. Not with wait. The waiting tasks of an array have the array's id, and each gets its own as it starts."""


@dataclass(kw_only=True, repr=False)
class Events(Message):
    """Events in order. The controller also publishes each commit's events to the login hosts as one of these."""
    TAG = 8
    events: Annotated[list[Event], 1] = field(default_factory=list)
    """At most one page."""
    newest: Annotated[int, 2] = 0
    """The newest sequence number in the store."""
    purged: Annotated[bool, 3] = False
    """Some of those asked for are gone: take a snapshot with the queries."""


@dataclass(kw_only=True, repr=False)
class Ping(Request["Pong"]):
    """Asks whether the controller is up."""
    TAG = 9


@dataclass(kw_only=True, repr=False)
class Pong(Message):
    """The controller is up."""
    TAG = 10
    cluster: Annotated[str | None, 1] = None
    """ClusterName."""
    host: Annotated[str | None, 2] = None
    """The controller's host."""
    version: Annotated[str | None, 3] = None
    """Its release."""


@dataclass(kw_only=True, repr=False)
class DiskRoom(Record):
    """The filesystem of a folder."""
    path: Annotated[str | None, 1] = None
    """The folder."""
    size: Annotated[int, 2] = 0
    """In bytes. Zero if it sets no limit."""
    free: Annotated[int, 3] = 0
    """Bytes that the daemon may still write."""
    files: Annotated[int, 4] = 0
    """Inodes. Zero if it sets no limit."""
    free_files: Annotated[int, 5] = 0
    """Those that are left."""
    read_only: Annotated[bool, 6] = False
    """It takes no writes at all."""


@dataclass(kw_only=True, repr=False)
class ExpectedUser(Record):
    """A user as every host should know them."""
    name: Annotated[str | None, 1] = None
    """The login name."""
    uid: Annotated[int, 2] = 0
    """Its uid."""
    gid: Annotated[int, 3] = 0
    """The primary group; INFINITE32 if that is not to be compared."""
    is_needed: Annotated[bool, 4] = False
    """A host that does not know them at all is to say so."""


@dataclass(kw_only=True, repr=False)
class UserDifference(Record):
    """One user whom a host knows otherwise."""
    user: Annotated[int, 1] = 0
    """An index into the users that were asked about."""
    how: Annotated[UserMismatch, 2] = UserMismatch.zero()
    """What differs."""
    id: Annotated[int, 3] = 0
    """The uid or gid there."""
    name: Annotated[str | None, 4] = None
    """Or the name."""


@dataclass(kw_only=True, repr=False)
class HostReport(Record):
    """What a daemon found on its host."""
    version: Annotated[str | None, 1] = None
    """Its release."""
    ordered_us: Annotated[int, 2] = 0
    """Its wall clock when the order came."""
    reported_us: Annotated[int, 3] = 0
    """And when it sent this."""
    differences: Annotated[list[UserDifference], 4] = field(default_factory=list)
    """The first ones."""
    users_unanswered: Annotated[bool, 5] = False
    """Its name service did not answer in time."""
    spool: Annotated[DiskRoom | None, 6] = None
    """Of a node."""
    cgroups: Annotated[CgroupStanding, 7] = CgroupStanding.zero()
    """Of a node."""
    cgroup_trouble: Annotated[str | None, 8] = None
    """Why it has none."""


@dataclass(kw_only=True, repr=False)
class ExaminedHost(Record):
    """A node or login host, after a checkup."""
    name: Annotated[str | None, 1] = None
    """Its name."""
    is_node: Annotated[bool, 2] = False
    """Else it is only a login host."""
    address: Annotated[str | None, 3] = None
    """Where a node listens for the tree."""
    report: Annotated[HostReport | None, 4] = None
    """Absent if none came in time."""
    skew_us: Annotated[int, 5] = 0
    """Its clock is at least so far ahead of the controller's, whatever the messages took."""


@dataclass(kw_only=True, repr=False)
class CheckupQuery(Request["Checkup"]):
    """Has every node and login host examined. Answered when all that are in touch have reported, or the time is up."""
    TAG = 780
    users: Annotated[list[ExpectedUser], 1] = field(default_factory=list)
    """To be compared."""
    patience_ms: Annotated[int, 2] = 0
    """That time."""


@dataclass(kw_only=True, repr=False)
class Checkup(Message):
    """The outcome of a checkup."""
    TAG = 781
    hosts: Annotated[list[ExaminedHost], 1] = field(default_factory=list)
    """In the directory's order."""
    warnings: Annotated[list[str], 2] = field(default_factory=list)
    """Of the settings in force."""


@dataclass(kw_only=True, repr=False)
class Node(Record):
    """A compute node."""
    name: Annotated[str | None, 1] = None
    """NodeName."""
    hardware: Annotated[Hardware | None, 2] = None
    """As declared."""
    features: Annotated[str | None, 3] = None
    """With commas."""
    weight: Annotated[int, 4] = 0
    """Lighter nodes are used first."""
    partitions: Annotated[list[str], 5] = field(default_factory=list)
    """Those that it is in."""
    hostname: Annotated[str | None, 6] = None
    """NodeHostname."""
    address: Annotated[str | None, 7] = None
    """NodeAddr."""
    registered: Annotated[bool, 8] = False
    """It has registered at some time; if not, its state is UNKNOWN."""
    responding: Annotated[bool, 9] = False
    """It has been heard lately."""
    down: Annotated[bool, 10] = False
    """It takes no jobs, and has none."""
    drain: Annotated[bool, 11] = False
    """It takes no new jobs."""
    completing: Annotated[bool, 12] = False
    """A job on it has ended, and it has yet to confirm that."""
    reason: Annotated[str | None, 13] = None
    """Why it is down or drained."""
    reason_user: Annotated[str | None, 14] = None
    """Who said so."""
    reason_time: Annotated[int, 15] = 0
    """When."""
    used_cpus: Annotated[int, 16] = 0
    """Given to jobs."""
    used_memory: Annotated[int, 17] = 0
    """Given to jobs."""
    load: Annotated[int, 18] = 0
    """The load average, times 100."""
    free_memory: Annotated[int, 19] = 0
    """As the kernel has it."""
    version: Annotated[str | None, 20] = None
    """The daemon's release."""
    boot_time: Annotated[int, 21] = 0
    """When the host started."""
    start_time: Annotated[int, 22] = 0
    """When the daemon did."""
    last_busy: Annotated[int, 23] = 0
    """When a job last ended on it."""
    architecture: Annotated[str | None, 24] = None
    """As from uname."""
    system: Annotated[str | None, 25] = None
    """The kernel's name and release."""
    gres: Annotated[str | None, 26] = None
    """Generic resources, as declared."""
    comment: Annotated[str | None, 27] = None
    """Free text."""
    gres_used: Annotated[str | None, 28] = None
    """Those given to jobs: gpu:a100:1(IDX:0)."""
    tres: Annotated[str | None, 29] = None
    """Its generic resources that AccountingStorageTRES names: gres/gpu=2."""
    used_tres: Annotated[str | None, 30] = None
    """Likewise, those given to jobs."""
    failing: Annotated[bool, 31] = False
    """It is drained as State=FAIL."""
    reboot: Annotated[RebootStage, 32] = RebootStage.zero()
    """How far a reboot has come."""
    resume_time: Annotated[int, 33] = 0
    """When it returns to service by itself."""
    extra: Annotated[str | None, 34] = None
    """Free text."""
    planned: Annotated[bool, 80] = False
    """It is idle, and booked for a waiting job."""
    reservation: Annotated[str | None, 81] = None
    """An active reservation that has some of it."""
    is_reserved: Annotated[bool, 82] = False
    """One has all of it."""
    in_maintenance: Annotated[bool, 83] = False
    """One with MAINT has it."""
    reserved_cores: Annotated[int, 160] = 0
    """Cores that it keeps from jobs."""
    reserved_cpus: Annotated[str | None, 161] = None
    """Their CPUs, as ranges."""
    reserved_memory: Annotated[int, 162] = 0
    """MemSpecLimit."""


@dataclass(kw_only=True, repr=False)
class Partition(Record):
    """A partition. Lists of names have commas, and absent means all for an allow list."""
    name: Annotated[str | None, 1] = None
    """PartitionName."""
    nodes: Annotated[str | None, 2] = None
    """Folded."""
    is_default: Annotated[bool, 3] = False
    """Jobs that name none go here."""
    state: Annotated[PartitionState, 4] = PartitionState.zero()
    """State."""
    hidden: Annotated[bool, 5] = False
    """Hidden."""
    root_only: Annotated[bool, 6] = False
    """RootOnly."""
    max_time: Annotated[int, 7] = 0
    """In minutes; INFINITE32 is no limit."""
    default_time: Annotated[int, 8] = 0
    """Zero means max_time."""
    min_nodes: Annotated[int, 9] = 0
    """MinNodes."""
    max_nodes: Annotated[int, 10] = 0
    """INFINITE32 is no limit."""
    allow_groups: Annotated[str | None, 11] = None
    """AllowGroups."""
    allow_accounts: Annotated[str | None, 12] = None
    """AllowAccounts."""
    deny_accounts: Annotated[str | None, 13] = None
    """DenyAccounts."""
    allow_qos: Annotated[str | None, 14] = None
    """AllowQos."""
    deny_qos: Annotated[str | None, 15] = None
    """DenyQos."""
    priority_tier: Annotated[int, 16] = 0
    """Jobs of a higher tier are tried first."""
    priority_factor: Annotated[int, 17] = 0
    """PriorityJobFactor."""
    oversubscribe: Annotated[Oversubscribe, 18] = Oversubscribe.zero()
    """OverSubscribe, or Shared."""
    default_memory_per_cpu: Annotated[int, 19] = 0
    """DefMemPerCPU; zero leaves it to the cluster."""
    default_memory_per_node: Annotated[int, 20] = 0
    """DefMemPerNode."""
    max_memory_per_cpu: Annotated[int, 21] = 0
    """MaxMemPerCPU; zero is no limit."""
    max_memory_per_node: Annotated[int, 22] = 0
    """MaxMemPerNode."""
    preempt_mode: Annotated[str | None, 23] = None
    """Computed: its PreemptMode, or else the cluster's."""
    total_nodes: Annotated[int, 24] = 0
    """Computed."""
    total_cpus: Annotated[int, 25] = 0
    """Computed."""
    total_memory: Annotated[int, 26] = 0
    """Computed."""
    default_cpus_per_gpu: Annotated[int, 27] = 0
    """DefCpuPerGPU; zero leaves it to the cluster."""
    default_memory_per_gpu: Annotated[int, 28] = 0
    """DefMemPerGPU."""
    tres: Annotated[str | None, 29] = None
    """Computed: the tres of its nodes together."""
    has_over_time: Annotated[bool, 30] = False
    """It has an OverTimeLimit of its own."""
    over_time: Annotated[int, 31] = 0
    """That, in minutes; INFINITE32 is no limit."""
    exclusive_user: Annotated[bool, 32] = False
    """ExclusiveUser."""
    disable_root_jobs: Annotated[Choice, 33] = Choice.zero()
    """DisableRootJobs; computed from the cluster's if it has none."""
    alternate: Annotated[str | None, 34] = None
    """Alternate: where jobs go while it takes none."""
    alloc_nodes: Annotated[str | None, 35] = None
    """AllocNodes: the hosts from which jobs may be submitted."""
    max_cpus_per_node: Annotated[int, 36] = 0
    """MaxCPUsPerNode, for all its jobs together; zero is no limit."""
    qos: Annotated[str | None, 70] = None
    """QOS, whose limits hold for its jobs."""
    billing_text: Annotated[str | None, 71] = None
    """TRESBillingWeights, as declared."""
    billing_weights: Annotated[list[float], 72] = field(default_factory=list)
    """Computed: a weight for each TRES, if it has any."""
    total_billing: Annotated[int, 73] = 0
    """Computed."""
    requires_reservation: Annotated[bool, 80] = False
    """ReqResv."""
    allow_reserve: Annotated[str | None, 81] = None
    """AllowReserve: who, beside operators, may reserve its nodes."""
    max_reserve_time: Annotated[int, 82] = 0
    """MaxReserveTime, in minutes; zero is no limit."""
    preempt_rule: Annotated[PreemptRule | None, 90] = None
    """PreemptMode, if it has its own."""
    grace_time: Annotated[int, 91] = 0
    """GraceTime, in seconds."""
    jobs_per_core: Annotated[int, 160] = 0
    """The count of OverSubscribe=YES or FORCE."""
    least_loaded: Annotated[bool, 161] = False
    """LLN."""
    cpu_bind: Annotated[CpuUnit, 162] = CpuUnit.zero()
    """CpuBind."""


@dataclass(kw_only=True, repr=False)
class NodeQuery(Request["NodePage"]):
    """Lists nodes in the order of the settings, and on the first page the partitions."""
    TAG = 80
    nodes: Annotated[str | None, 1] = None
    """Only these. Names that are unknown are left out."""
    partitions_only: Annotated[bool, 2] = False
    """No nodes are wanted."""
    hidden: Annotated[bool, 3] = False
    """Include hidden partitions, and those closed to the caller's groups."""
    after: Annotated[int, 4] = 0
    """The previous page's next."""


@dataclass(kw_only=True, repr=False)
class NodePage(Message):
    """One page of nodes."""
    TAG = 81
    nodes: Annotated[list[Node], 1] = field(default_factory=list)
    """The nodes."""
    partitions: Annotated[list[Partition], 2] = field(default_factory=list)
    """In the order of the settings."""
    next: Annotated[int, 3] = 0
    """Pass this as after to get more; zero at the end."""
    cluster: Annotated[str | None, 4] = None
    """ClusterName."""
    fed_display: Annotated[bool, 204] = False
    """As in job_page."""


@dataclass(kw_only=True, repr=False)
class Setting(Record):
    """One line of scontrol show config."""
    name: Annotated[str | None, 1] = None
    """As slurm.conf spells it."""
    value: Annotated[str | None, 2] = None
    """With its unit."""


@dataclass(kw_only=True, repr=False)
class SettingsQuery(Request["SettingsList"]):
    """Asks for the settings in force."""
    TAG = 82


@dataclass(kw_only=True, repr=False)
class SettingsList(Message):
    """The settings in force, in order of name."""
    TAG = 83
    settings: Annotated[list[Setting], 1] = field(default_factory=list)
    """All but nodes and partitions."""


@dataclass(kw_only=True, repr=False)
class BindingRequest(Record):
    """How a step's tasks are to be bound."""
    cpu_bind: Annotated[str | None, 1] = None
    """--cpu-bind, as typed."""
    memory_bind: Annotated[str | None, 2] = None
    """--mem-bind, as typed."""
    implied: Annotated[CpuUnit, 3] = CpuUnit.zero()
    """What other options suggest, if --cpu-bind does not say."""
    socket_order: Annotated[CpuOrder, 4] = CpuOrder.zero()
    """The second level of -m."""
    core_order: Annotated[CpuOrder, 5] = CpuOrder.zero()
    """The third."""


@dataclass(kw_only=True, repr=False)
class NetworkSwitch(Record):
    """A line of topology.conf."""
    name: Annotated[str | None, 1] = None
    """SwitchName."""
    nodes: Annotated[str | None, 2] = None
    """All that are below it, folded."""
    switches: Annotated[str | None, 3] = None
    """Those right below it; absent for a leaf."""
    level: Annotated[int, 4] = 0
    """Zero for a leaf; else one more than the highest below it."""
    link_speed: Annotated[int, 5] = 0
    """LinkSpeed, which is only shown."""


@dataclass(kw_only=True, repr=False)
class TopologyQuery(Request["TopologyList"]):
    """Asks for the switches."""
    TAG = 160


@dataclass(kw_only=True, repr=False)
class TopologyList(Message):
    """The switches, in the order of topology.conf."""
    TAG = 161
    switches: Annotated[list[NetworkSwitch], 1] = field(default_factory=list)
    """None without TopologyPlugin=topology/tree."""


@dataclass(kw_only=True, repr=False)
class JobCounts(Record):
    """Jobs since the counters were reset."""
    submitted: Annotated[int, 1] = 0
    """With each task of an array."""
    started: Annotated[int, 2] = 0
    """With those that backfill started."""
    completed: Annotated[int, 3] = 0
    """Those that came to an end of their own, with any exit code."""
    cancelled: Annotated[int, 4] = 0
    """Those that were cancelled."""
    failed: Annotated[int, 5] = 0
    """Those that a node, a launch or a deadline failed."""
    backfilled: Annotated[int, 6] = 0
    """Those that backfill started."""


@dataclass(kw_only=True, repr=False)
class PassCounts(Record):
    """Passes of a scheduler since the counters were reset. Most figures are of the last, and of all together."""
    count: Annotated[int, 1] = 0
    """How many."""
    last_time: Annotated[int, 2] = 0
    """When the last one ended, in seconds."""
    last_us: Annotated[int, 3] = 0
    """Its length."""
    max_us: Annotated[int, 4] = 0
    """The longest."""
    total_us: Annotated[int, 5] = 0
    """Together."""
    last_depth: Annotated[int, 6] = 0
    """Jobs that were looked at."""
    total_depth: Annotated[int, 7] = 0
    """Together."""
    last_tried: Annotated[int, 8] = 0
    """Of those, the ones that a place was sought for."""
    total_tried: Annotated[int, 9] = 0
    """Together."""
    last_queue: Annotated[int, 10] = 0
    """Jobs in the queue, once for each partition."""
    total_queue: Annotated[int, 11] = 0
    """Together."""
    last_table: Annotated[int, 12] = 0
    """Jobs that have a planned start."""
    total_table: Annotated[int, 13] = 0
    """Together."""


@dataclass(kw_only=True, repr=False)
class CommitCounts(Record):
    """Commits of the store."""
    count: Annotated[int, 1] = 0
    """How many succeeded."""
    failures: Annotated[int, 2] = 0
    """How many did not."""
    writes: Annotated[int, 3] = 0
    """The writes in them."""
    last_us: Annotated[int, 4] = 0
    """The length of the last."""
    max_us: Annotated[int, 5] = 0
    """The longest."""
    total_us: Annotated[int, 6] = 0
    """Together."""


@dataclass(kw_only=True, repr=False)
class RequestCounts(Record):
    """The requests of one type, or of one user."""
    id: Annotated[int, 1] = 0
    """The message's tag, or the uid."""
    count: Annotated[int, 2] = 0
    """How many."""
    total_us: Annotated[int, 3] = 0
    """What they took of the controller's main thread."""


@dataclass(kw_only=True, repr=False)
class DiagnosticsQuery(Request["Diagnostics"]):
    """Asks for the controller's counters."""
    TAG = 344


@dataclass(kw_only=True, repr=False)
class Diagnostics(Message):
    """The counters. Those of jobs, passes and commits are also reset at midnight UTC."""
    TAG = 345
    cluster: Annotated[str | None, 1] = None
    """ClusterName."""
    now: Annotated[int, 2] = 0
    """The controller's time, in seconds."""
    since: Annotated[int, 3] = 0
    """When the counters were last reset."""
    threads: Annotated[int, 4] = 0
    """The controller's."""
    held_messages: Annotated[int, 5] = 0
    """Replies and commands that wait for a commit."""
    undurable_writes: Annotated[int, 6] = 0
    """Writes that do."""
    jobs: Annotated[JobCounts | None, 7] = None
    """Jobs."""
    pending: Annotated[int, 8] = 0
    """Jobs that wait now."""
    running: Annotated[int, 9] = 0
    """Jobs that run or are suspended now."""
    main: Annotated[PassCounts | None, 10] = None
    """Passes in the queue's order."""
    backfill: Annotated[PassCounts | None, 11] = None
    """Passes of backfill."""
    all_backfilled: Annotated[int, 12] = 0
    """Jobs that backfill has started since the controller did."""
    backfilled_components: Annotated[int, 13] = 0
    """Of those, the components of heterogeneous jobs."""
    clock_us: Annotated[int, 14] = 0
    """What a thousand readings of the clock took."""
    commits: Annotated[CommitCounts | None, 15] = None
    """Commits."""
    by_type: Annotated[list[RequestCounts], 16] = field(default_factory=list)
    """Requests."""
    by_user: Annotated[list[RequestCounts], 17] = field(default_factory=list)
    """The same again."""


@dataclass(kw_only=True, repr=False)
class DiagnosticsReset(Request["Ack"]):
    """Sets the counters to zero."""
    TAG = 346


@dataclass(kw_only=True, repr=False)
class Ack(Message):
    """Done, with nothing to tell."""
    TAG = 1


@dataclass(kw_only=True, repr=False)
class Failure(Message):
    """The reply to any request that failed. Nothing was changed."""
    TAG = 2
    code: Annotated[ErrorCode, 1] = ErrorCode.zero()
    """For programs."""
    message: Annotated[str | None, 2] = None
    """For people: the cause and the cure."""
    notice: Annotated[str | None, 222] = None
    """Lines for the user, from the site's plugins."""


@dataclass(kw_only=True, repr=False)
class JobStart(Request["Ack"]):
    """Starts a pending job now, within its limits, licenses and reservations. Fails as busy if there is no room for it. Of an array it starts the next task, and of a heterogeneous job every component."""
    TAG = 750
    job: Annotated[JobRef | None, 1] = None
    """The job."""
    nodes: Annotated[str | None, 2] = None
    """Choose only among these."""


@dataclass(kw_only=True, repr=False)
class GresRequest(Record):
    """The generic resources that a job or step asks for. Lists have commas, and are as they were typed."""
    per_node: Annotated[str | None, 1] = None
    """--gres: NAME[:TYPE][:COUNT]. For a step, none takes nothing of the job's."""
    per_task: Annotated[str | None, 2] = None
    """The generic resources of --tres-per-task, in the same form."""
    gpus: Annotated[str | None, 3] = None
    """--gpus: [TYPE:]COUNT."""
    gpus_per_node: Annotated[str | None, 4] = None
    """--gpus-per-node."""
    gpus_per_socket: Annotated[str | None, 5] = None
    """--gpus-per-socket."""
    gpus_per_task: Annotated[str | None, 6] = None
    """--gpus-per-task."""
    cpus_per_gpu: Annotated[int, 7] = 0
    """--cpus-per-gpu."""
    memory_per_gpu: Annotated[int, 8] = 0
    """--mem-per-gpu."""
    tasks_per_gpu: Annotated[int, 9] = 0
    """--ntasks-per-gpu."""
    binding: Annotated[GresBinding, 10] = GresBinding.zero()
    """--gres-flags."""
    gpu_bind: Annotated[str | None, 11] = None
    """--gpu-bind: which of a step's GPUs each task is told of."""


@dataclass(kw_only=True, repr=False)
class JobSize(Record):
    """What a job held until it shrank."""
    until: Annotated[int, 1] = 0
    """When it did."""
    suspended_seconds: Annotated[int, 2] = 0
    """For how long it had been suspended by then."""
    cpus: Annotated[int, 3] = 0
    """CPUs."""
    memory: Annotated[int, 4] = 0
    """Mebibytes."""
    nodes: Annotated[int, 5] = 0
    """Nodes."""
    billing: Annotated[int, 6] = 0
    """What it was billed."""
    gres: Annotated[str | None, 7] = None
    """As in a placement's tres."""


@dataclass(kw_only=True, repr=False)
class PastRun(Record):
    """A run that has ended."""
    job: Annotated[Job | None, 1] = None
    """The run."""
    steps: Annotated[list[Step], 2] = field(default_factory=list)
    """Some or all of its steps."""


@dataclass(kw_only=True, repr=False)
class PastPeriod(Record):
    """A stretch of the cluster's past."""
    kind: Annotated[PeriodKind, 1] = PeriodKind.zero()
    """What it tells of."""
    start: Annotated[int, 2] = 0
    """When it began."""
    end: Annotated[int, 3] = 0
    """When it ended; zero while it lasts."""
    amounts: Annotated[str | None, 4] = None
    """As in cpu=8,mem=16000. Of use, these are TRES-seconds."""
    nodes: Annotated[str | None, 5] = None
    """The node, or those that were reserved."""
    state: Annotated[str | None, 6] = None
    """Of a node. Of a reservation, its flags, with commas."""
    reason: Annotated[str | None, 7] = None
    """Why a node was out."""
    user: Annotated[str | None, 8] = None
    """Who took it out, or who owned the jobs. Of a reservation, a list."""
    uid: Annotated[int, 9] = 0
    """Of the owner."""
    account: Annotated[str | None, 10] = None
    """That was charged. Of a reservation, a list."""
    wckey: Annotated[str | None, 11] = None
    """Of the jobs."""
    waited: Annotated[int, 12] = 0
    """CPU-seconds for which they were eligible and did not run."""
    name: Annotated[str | None, 13] = None
    """Of a reservation."""
    reservation_id: Annotated[int, 14] = 0
    """Its id, or that of the one in which the jobs ran."""


@dataclass(kw_only=True, repr=False)
class HistoryPlace(Record):
    """How far a walk through the history has come. Absent at both ends."""
    table: Annotated[int, 1] = 0
    """Which of the tables that it takes in turn."""
    after: Annotated[int, 2] = 0
    """The last key that it is done with."""


@dataclass(kw_only=True, repr=False)
class PeriodQuery(Request["PeriodPage"]):
    """Lists the periods that meet a window, but for those of use."""
    TAG = 394
    since: Annotated[int, 1] = 0
    """The window's start."""
    until: Annotated[int, 2] = 0
    """Its end."""
    from_: Annotated[HistoryPlace | None, 3] = None
    """The previous page's next."""


@dataclass(kw_only=True, repr=False)
class PeriodPage(Message):
    """One page of periods. It may be empty and still not be the last."""
    TAG = 395
    periods: Annotated[list[PastPeriod], 1] = field(default_factory=list)
    """In no order."""
    next: Annotated[HistoryPlace | None, 2] = None
    """Pass this as from to get more."""
    cluster: Annotated[str | None, 3] = None
    """ClusterName."""
    now: Annotated[int, 4] = 0
    """The controller's time."""
    hides_outages: Annotated[bool, 5] = False
    """PrivateData leaves them only their times, amounts and state."""
    hides_reservations: Annotated[bool, 6] = False
    """Likewise."""


@dataclass(kw_only=True, repr=False)
class UseRow(Record):
    """What some jobs used."""
    uid: Annotated[int, 1] = 0
    """Their owner."""
    user: Annotated[str | None, 2] = None
    """By name."""
    account: Annotated[str | None, 3] = None
    """Their account."""
    wckey: Annotated[str | None, 4] = None
    """Their wckey."""
    reservation_id: Annotated[int, 5] = 0
    """Where they ran."""
    size: Annotated[int, 6] = 0
    """What each had of the first TRES."""
    time: Annotated[int, 7] = 0
    """When the hour or day began, or the jobs."""
    jobs: Annotated[int, 8] = 0
    """How many runs they are."""
    used: Annotated[list[int], 9] = field(default_factory=list)
    """TRES-seconds, for each of the query's."""
    waited: Annotated[int, 10] = 0
    """CPU-seconds for which they were eligible and did not run. By hour or day only."""


@dataclass(kw_only=True, repr=False)
class UseQuery(Request["UsePage"]):
    """Sums up what jobs used within a window, a few thousand of them at a time."""
    TAG = 396
    filter: Annotated[JobFilter | None, 1] = None
    """Which. Its states are passed over."""
    since: Annotated[int, 2] = 0
    """The window's start."""
    until: Annotated[int, 3] = 0
    """Its end."""
    tres: Annotated[list[str], 4] = field(default_factory=list)
    """Names such as cpu or gres/gpu."""
    grouping: Annotated[UseGrouping, 5] = UseGrouping.zero()
    """What to keep apart."""
    from_: Annotated[HistoryPlace | None, 6] = None
    """The previous page's next."""


@dataclass(kw_only=True, repr=False)
class UsePage(Message):
    """Sums over one part of the history. Add the rows of all pages that have the same keys."""
    TAG = 397
    rows: Annotated[list[UseRow], 1] = field(default_factory=list)
    """In no order."""
    next: Annotated[HistoryPlace | None, 2] = None
    """Pass this as from to get more."""
    partial: Annotated[bool, 3] = False
    """PrivateData hides others' use."""


@dataclass(kw_only=True, repr=False)
class HistoryImport(Request["HistoryImported"]):
    """Adds to the history, all or nothing. A run that is there, by its id and the times of its submission and start, only gains the steps that it lacks. Archives are made of these."""
    TAG = 398
    jobs: Annotated[list[PastRun], 1] = field(default_factory=list)
    """Their serials do not matter."""
    periods: Annotated[list[PastPeriod], 2] = field(default_factory=list)
    """From an archive."""
    archive_of: Annotated[str | None, 3] = None
    """For an archive: the cluster that wrote it. Fair share is then not charged."""
    last_job_id: Annotated[int, 4] = 0
    """New jobs are to get ids above this one, if MaxJobId leaves any."""
    dry_run: Annotated[bool, 5] = False
    """Only answer."""


@dataclass(kw_only=True, repr=False)
class HistoryImported(Message):
    """It is stored."""
    TAG = 399
    jobs: Annotated[int, 1] = 0
    """Runs that were new."""
    steps: Annotated[int, 2] = 0
    """Steps that were."""
    next_job_id: Annotated[int, 3] = 0
    """The id that the next job will get."""
    strangers: Annotated[list[str], 4] = field(default_factory=list)
    """As user/account, for each new run whose owner has no such association."""


@dataclass(kw_only=True, repr=False)
class PurgeRule(Record):
    """When one subject is purged."""
    months: Annotated[int, 1] = 0
    """Its age, counted back from the start of this month."""
    days: Annotated[int, 2] = 0
    """Or from midnight."""
    hours: Annotated[int, 3] = 0
    """Or from the last full hour. With none of the three it is kept for ever."""
    archive: Annotated[bool, 4] = False
    """It is written to an archive first."""


@dataclass(kw_only=True, repr=False)
class HistoryPurge(Request["HistoryPurged"]):
    """Purges one slice of what is too old."""
    TAG = 400
    rules: Annotated[list[PurgeRule], 1] = field(default_factory=list)
    """By purge_subject. They add to the settings, and an age replaces theirs."""
    folder: Annotated[str | None, 2] = None
    """In place of ArchiveDir."""
    from_: Annotated[HistoryPlace | None, 3] = None
    """The previous slice's next."""


@dataclass(kw_only=True, repr=False)
class HistoryPurged(Message):
    """One slice is done."""
    TAG = 401
    counts: Annotated[list[int], 1] = field(default_factory=list)
    """By purge_subject."""
    archive: Annotated[str | None, 2] = None
    """The file that it added to, if any."""
    next: Annotated[HistoryPlace | None, 3] = None
    """Pass this as from to go on."""


@dataclass(kw_only=True, repr=False)
class HistoryAmend(Request["HistoryAmended"]):
    """Changes what is noted of one page of jobs, of any age. Others than operators reach only their own jobs, and only the comment and the status. A text that is absent stays, and an empty one is erased."""
    TAG = 402
    query: Annotated[HistoryQuery | None, 1] = None
    """Which."""
    comment: Annotated[str | None, 2] = None
    """Comment."""
    admin_comment: Annotated[str | None, 3] = None
    """AdminComment."""
    system_comment: Annotated[str | None, 4] = None
    """SystemComment."""
    wckey: Annotated[str | None, 5] = None
    """WCKey."""
    sets_status: Annotated[bool, 6] = False
    """Set the next."""
    derived_status: Annotated[int, 7] = 0
    """DerivedExitCode, as from wait(2)."""
    dry_run: Annotated[bool, 8] = False
    """Only answer."""
    jobs: Annotated[list[Job], 9] = field(default_factory=list)
    """The controller puts here what the query finds."""


@dataclass(kw_only=True, repr=False)
class HistoryAmended(Message):
    """One page is changed."""
    TAG = 403
    jobs: Annotated[list[Job], 1] = field(default_factory=list)
    """With only their ids and submit_time."""
    next: Annotated[int, 2] = 0
    """Pass this as the query's after to go on; zero at the end."""


@dataclass(kw_only=True, repr=False)
class Listener(Record):
    """Where a daemon is reached."""
    endpoint: Annotated[str | None, 1] = None
    """tcp://ADDRESS:PORT."""
    key: Annotated[bytes, 2] = b""
    """The public key that it must prove."""


@dataclass(kw_only=True, repr=False)
class JoinToken(Record):
    """What the text of a token encodes. It is never sent or stored."""
    role: Annotated[TokenRole, 1] = TokenRole.zero()
    """What it admits."""
    secret: Annotated[bytes, 2] = b""
    """A secret CURVE key, which the listeners admit for a while."""
    listeners: Annotated[list[Listener], 3] = field(default_factory=list)
    """The controllers, or for a user the gates of login hosts."""
    cluster: Annotated[str | None, 4] = None
    """ClusterName."""
    name: Annotated[str | None, 5] = None
    """For a user: of their key."""
    uid: Annotated[int, 6] = 0
    """For a user."""


@dataclass(kw_only=True, repr=False)
class Invitation(Record):
    """A token, as the controller keeps it."""
    key: Annotated[bytes, 1] = b""
    """The public half."""
    role: Annotated[TokenRole, 2] = TokenRole.zero()
    """What it admits."""
    expires_us: Annotated[int, 3] = 0
    """By the steady clock."""
    hosts: Annotated[str | None, 4] = None
    """The names that may join, folded; absent for any."""
    most_uses: Annotated[int, 5] = 0
    """Zero for no limit."""
    uses: Annotated[int, 6] = 0
    """So far."""
    replaces: Annotated[bool, 7] = False
    """A host may take the place of one that has its name."""
    as_login: Annotated[bool, 8] = False
    """A node also gets the login role."""
    trusted: Annotated[bool, 9] = False
    """A cluster's admins and operators are to be ours too."""


@dataclass(kw_only=True, repr=False)
class Enrolment(Record):
    """Of a host or user that came by a token, or by sluice init."""
    joined: Annotated[int, 1] = 0
    """When."""
    renewed: Annotated[int, 2] = 0
    """When its key was last replaced."""
    invitation: Annotated[bytes, 3] = b""
    """The key of its token."""
    address: Annotated[str | None, 4] = None
    """As it gave it, without a port."""
    must_renew: Annotated[bool, 5] = False
    """It is to replace its key."""
    gate: Annotated[Listener | None, 6] = None
    """Where a login host takes users' keys."""
    user: Annotated[str | None, 7] = None
    """Role: speaks for this user alone, and only at a gate."""
    uid: Annotated[int, 8] = 0
    """Of that user."""
    gid: Annotated[int, 9] = 0
    """Likewise."""
    expires_us: Annotated[int, 10] = 0
    """By the steady clock, while a user's key is still that of the token."""


@dataclass(kw_only=True, repr=False)
class TokenCreate(Request["TokenCreated"]):
    """Admits a key for a while. The caller made it, and keeps the secret half."""
    TAG = 610
    invitation: Annotated[Invitation | None, 1] = None
    """Without its expiry."""
    seconds: Annotated[int, 2] = 0
    """Its life."""
    name: Annotated[str | None, 3] = None
    """For a user: of their key."""
    user: Annotated[str | None, 4] = None
    """For a user."""
    uid: Annotated[int, 5] = 0
    """For a user."""
    gid: Annotated[int, 6] = 0
    """For a user."""


@dataclass(kw_only=True, repr=False)
class TokenCreated(Message):
    """The rest of the token."""
    TAG = 611
    listeners: Annotated[list[Listener], 1] = field(default_factory=list)
    """Where it is to be used."""
    cluster: Annotated[str | None, 2] = None
    """ClusterName."""


@dataclass(kw_only=True, repr=False)
class KeysQuery(Request["KeysList"]):
    """Asks for every key and token."""
    TAG = 612


@dataclass(kw_only=True, repr=False)
class KeysList(Message):
    """Keys and tokens."""
    TAG = 613
    hosts: Annotated[list[Host], 1] = field(default_factory=list)
    """Hosts and users."""
    invitations: Annotated[list[Invitation], 2] = field(default_factory=list)
    """Tokens."""
    steady_us: Annotated[int, 3] = 0
    """The time by which they expire."""
    silent: Annotated[list[str], 4] = field(default_factory=list)
    """The names of the doors that the controller has not heard lately."""


@dataclass(kw_only=True, repr=False)
class KeysChange(Request["Ack"]):
    """Revokes keys, or has their holders replace them: all or none."""
    TAG = 614
    names: Annotated[list[str], 1] = field(default_factory=list)
    """Of hosts, users' keys or tokens."""
    revoke: Annotated[bool, 2] = False
    """The first."""


@dataclass(kw_only=True, repr=False)
class KeyOffer(Request["Ack"]):
    """Replaces a key in two steps, between which both work. For its holder, when a new one is due."""
    TAG = 615
    name: Annotated[str | None, 1] = None
    """Whose."""
    key: Annotated[bytes, 2] = b""
    """The new one."""
    in_use: Annotated[bool, 3] = False
    """The second step: the old one may go."""


@dataclass(kw_only=True, repr=False)
class JobSpec(Record):
    """What a job asks for. Zero or absent means that nothing was asked. The controller fills in partition, account and qos; the other defaults appear in the job itself."""
    kind: Annotated[JobKind, 1] = JobKind.zero()
    """Script or allocation."""
    name: Annotated[str | None, 2] = None
    """Shown by squeue."""
    partition: Annotated[str | None, 3] = None
    """One or more, with commas."""
    account: Annotated[str | None, 4] = None
    """Who is charged."""
    qos: Annotated[str | None, 5] = None
    """Quality of service."""
    wckey: Annotated[str | None, 6] = None
    """A label for reports."""
    comment: Annotated[str | None, 7] = None
    """Free text."""
    extra: Annotated[str | None, 8] = None
    """Free text."""
    work_dir: Annotated[str | None, 9] = None
    """Where it runs; absolute."""
    submit_dir: Annotated[str | None, 10] = None
    """Where it was submitted."""
    submit_host: Annotated[str | None, 11] = None
    """The host that it was submitted on."""
    submit_line: Annotated[str | None, 12] = None
    """The command line that submitted it."""
    command: Annotated[str | None, 13] = None
    """The script's path and arguments, or the program, for display."""
    input: Annotated[str | None, 14] = None
    """A script's standard input, as a file name pattern."""
    output: Annotated[str | None, 15] = None
    """Its output; the default is slurm-%j.out or slurm-%A_%a.out."""
    error: Annotated[str | None, 16] = None
    """Its errors; the default is with the output."""
    open_mode: Annotated[OpenMode, 17] = OpenMode.zero()
    """For output and error."""
    min_nodes: Annotated[int, 18] = 0
    """-N."""
    max_nodes: Annotated[int, 19] = 0
    """The upper end of a range given to -N."""
    tasks: Annotated[int, 20] = 0
    """-n."""
    cpus_per_task: Annotated[int, 21] = 0
    """-c."""
    tasks_per_node: Annotated[int, 22] = 0
    """--ntasks-per-node."""
    min_cpus: Annotated[int, 23] = 0
    """--mincpus: CPUs on each node."""
    memory_per_node: Annotated[int, 24] = 0
    """--mem. INFINITE64 asks for all of each node's memory."""
    memory_per_cpu: Annotated[int, 25] = 0
    """--mem-per-cpu."""
    tmp_disk: Annotated[int, 26] = 0
    """--tmp."""
    features: Annotated[str | None, 27] = None
    """--constraint."""
    required_nodes: Annotated[str | None, 28] = None
    """-w."""
    excluded_nodes: Annotated[str | None, 29] = None
    """-x."""
    sharing: Annotated[Sharing, 30] = Sharing.zero()
    """--exclusive and --oversubscribe."""
    contiguous: Annotated[bool, 31] = False
    """--contiguous."""
    overcommit: Annotated[bool, 32] = False
    """-O: one CPU a node will do for all its tasks."""
    distribution: Annotated[Distribution, 33] = Distribution.zero()
    """-m."""
    plane_size: Annotated[int, 34] = 0
    """For the plane distribution."""
    time_limit: Annotated[int, 35] = 0
    """-t. INFINITE32 asks for no limit."""
    begin: Annotated[int, 36] = 0
    """Not before this time."""
    hold: Annotated[Hold, 37] = Hold.zero()
    """-H."""
    nice: Annotated[int, 38] = 0
    """Lowers the priority."""
    priority: Annotated[int, 39] = 0
    """A fixed priority; only an operator may raise one."""
    requeue: Annotated[Choice, 40] = Choice.zero()
    """Whether it may run again after a node fails."""
    no_kill: Annotated[bool, 41] = False
    """-k: go on when a node other than the first fails."""
    warn_signal: Annotated[int, 42] = 0
    """--signal: sent before the time limit."""
    warn_seconds: Annotated[int, 43] = 0
    """How long before."""
    warn_batch: Annotated[bool, 44] = False
    """Send it to the batch shell, not to the steps."""
    array: Annotated[str | None, 45] = None
    """--array, as typed."""
    gres: Annotated[GresRequest | None, 46] = None
    """GPUs and other generic resources; absent if none are asked for."""
    site_factor: Annotated[int, 75] = 0
    """Raises the priority; only an operator may set it."""
    reservation: Annotated[str | None, 80] = None
    """--reservation: one or more, with commas."""
    warn_reservation: Annotated[bool, 81] = False
    """--signal=R: it may run into a reservation with a MaxStartDelay."""
    checkpoint_dir: Annotated[str | None, 90] = None
    """--checkpoint-dir."""
    dependency: Annotated[str | None, 130] = None
    """--dependency, as typed."""
    kill_on_invalid_dependency: Annotated[Choice, 131] = Choice.zero()
    """Whether it is cancelled once that can never be met."""
    deadline: Annotated[int, 132] = 0
    """It must end by this time."""
    time_min: Annotated[int, 133] = 0
    """--time-min: how far its time limit may be lowered."""
    licenses: Annotated[str | None, 134] = None
    """-L, as in matlab:2,abaqus."""
    mail_types: Annotated[int, 135] = 0
    """A bit for each mail_type."""
    mail_user: Annotated[str | None, 136] = None
    """--mail-user. If there are mail_types, the controller completes it."""
    batch_features: Annotated[str | None, 140] = None
    """--batch: what the node of the script must have."""
    wait_all_nodes: Annotated[bool, 141] = False
    """--wait-all-nodes=1: begin only when the Prolog of every node is done."""
    mcs_label: Annotated[str | None, 142] = None
    """--mcs-label. The controller fills it in where MCSParameters asks for one."""
    mcs_exclusive: Annotated[bool, 143] = False
    """--exclusive=mcs: share nodes only with jobs that have the same label."""
    sockets_per_node: Annotated[int, 160] = 0
    """--sockets-per-node: only nodes with at least so many."""
    cores_per_socket: Annotated[int, 161] = 0
    """--cores-per-socket, likewise."""
    threads_per_core: Annotated[int, 162] = 0
    """--threads-per-core, likewise; and no more of each core's are used."""
    tasks_per_core: Annotated[int, 163] = 0
    """--ntasks-per-core: at most. INFINITE32 lifts CR_ONE_TASK_PER_CORE."""
    tasks_per_socket: Annotated[int, 164] = 0
    """--ntasks-per-socket: at most."""
    socket_order: Annotated[CpuOrder, 165] = CpuOrder.zero()
    """The second level of -m."""
    core_order: Annotated[CpuOrder, 166] = CpuOrder.zero()
    """The third."""
    pack: Annotated[Choice, 167] = Choice.zero()
    """Pack or NoPack in -m."""
    switches: Annotated[int, 168] = 0
    """--switches: at most so many leaf switches."""
    switch_wait: Annotated[int, 169] = 0
    """The seconds to wait for that. INFINITE32 is max_switch_wait."""
    spread: Annotated[bool, 170] = False
    """--spread-job."""
    use_min_nodes: Annotated[bool, 171] = False
    """--use-min-nodes."""
    preferred: Annotated[str | None, 172] = None
    """--prefer."""
    memory_bind: Annotated[str | None, 173] = None
    """--mem-bind, for its steps."""
    core_spec: Annotated[int, 175] = 0
    """--core-spec: whole nodes, of which so many cores stay idle."""
    thread_spec: Annotated[int, 176] = 0
    """--thread-spec, likewise."""
    clusters: Annotated[str | None, 188] = None
    """-M: in a federation, the only clusters that get a copy."""
    cluster_features: Annotated[str | None, 189] = None
    """--cluster-constraint: any of these, or with ! in front none."""
    plugin_options: Annotated[list[str], 222] = field(default_factory=list)
    """Those of task plugins, as name=value."""


@dataclass(kw_only=True, repr=False)
class DeviceShare(Record):
    """Generic resources, such as GPUs, that are held on one node."""
    node: Annotated[int, 1] = 0
    """Index into the placement's nodes."""
    name: Annotated[str | None, 2] = None
    """Such as gpu."""
    type: Annotated[str | None, 3] = None
    """Such as a100."""
    count: Annotated[int, 4] = 0
    """How many."""
    indices: Annotated[str | None, 5] = None
    """Which devices, as ranges: 0-1,3. For shards and MPS, the one GPU. Absent for a pool."""


@dataclass(kw_only=True, repr=False)
class Placement(Record):
    """Resources by node. The lists run parallel to the nodes, in their order."""
    nodes: Annotated[str | None, 1] = None
    """A folded list of names."""
    cpus: Annotated[list[int], 2] = field(default_factory=list)
    """CPUs on each."""
    tasks: Annotated[list[int], 3] = field(default_factory=list)
    """Tasks on each."""
    memory: Annotated[list[int], 4] = field(default_factory=list)
    """Memory on each."""
    cores: Annotated[list[str], 5] = field(default_factory=list)
    """Which cores on each, as ranges: 0-3,8."""
    devices: Annotated[list[DeviceShare], 6] = field(default_factory=list)
    """Generic resources."""
    tres: Annotated[str | None, 7] = None
    """Those of them that AccountingStorageTRES names, in all: gres/gpu=2."""
    is_weighted: Annotated[bool, 70] = False
    """It is billed by TRESBillingWeights, and not by its CPUs."""
    billing: Annotated[float, 71] = 0.0
    """In that case, for how much."""


@dataclass(kw_only=True, repr=False)
class Job(Record):
    """One run of a job, as it is stored and as queries show it. A requeue closes this row and opens another with the same id. The tasks of an array that have not started are one row."""
    serial: Annotated[int, 1] = 0
    """Names this run, and is never used again. The SLUID."""
    id: Annotated[int, 2] = 0
    """The visible id. In a federation its top six bits name the origin."""
    restarts: Annotated[int, 3] = 0
    """Runs before this one."""
    spec: Annotated[JobSpec | None, 4] = None
    """What was asked."""
    uid: Annotated[int, 5] = 0
    """The owner."""
    gid: Annotated[int, 6] = 0
    """The owner's group at submission."""
    user: Annotated[str | None, 7] = None
    """The owner's name."""
    group: Annotated[str | None, 8] = None
    """The group's name."""
    state: Annotated[JobState, 9] = JobState.zero()
    """Never COMPLETING: see completing."""
    completing: Annotated[bool, 10] = False
    """It has ended, and some node has yet to confirm that."""
    reason: Annotated[JobReason, 11] = JobReason.zero()
    """Computed for a pending job, stored for an ended one."""
    priority: Annotated[int, 12] = 0
    """Computed. Zero when held."""
    partition: Annotated[str | None, 13] = None
    """Where it runs; while it is pending, all that it may run in."""
    time_limit: Annotated[int, 14] = 0
    """With the partition's default applied. INFINITE32 is no limit."""
    node_count: Annotated[int, 15] = 0
    """Allocated, or while pending the fewest that would do."""
    cpu_count: Annotated[int, 16] = 0
    """Allocated, or while pending the fewest that would do."""
    task_count: Annotated[int, 17] = 0
    """Asked for or implied."""
    memory_per_node: Annotated[int, 18] = 0
    """With the defaults applied. At most one of this and the next is set."""
    memory_per_cpu: Annotated[int, 19] = 0
    """With the defaults applied."""
    may_requeue: Annotated[bool, 20] = False
    """With JobRequeue applied."""
    submit_time: Annotated[int, 21] = 0
    """When it was submitted."""
    eligible_time: Annotated[int, 22] = 0
    """Since when it could have started; zero while held."""
    start_time: Annotated[int, 23] = 0
    """When it started, or is expected to."""
    end_time: Annotated[int, 24] = 0
    """When it ended, or reaches its limit; zero if unknown or never."""
    placement: Annotated[Placement | None, 25] = None
    """What it was given."""
    wait_status: Annotated[int, 26] = 0
    """Of the script, srun or salloc, as from wait(2)."""
    derived_status: Annotated[int, 27] = 0
    """The highest among its steps."""
    cancelled_by: Annotated[int, 28] = 0
    """The uid that cancelled it, if it is CANCELLED."""
    failed_node: Annotated[str | None, 29] = None
    """The node whose loss ended it."""
    next_step_id: Annotated[int, 30] = 0
    """Steps made so far."""
    array_job_id: Annotated[int, 31] = 0
    """The id that sbatch printed; zero if it is not in an array."""
    array_task_id: Annotated[int, 32] = 0
    """Its index, if it is one task."""
    array_pending: Annotated[str | None, 33] = None
    """If it stands for the tasks yet to start: their indices, as in 1-9:2,20."""
    array_throttle: Annotated[int, 34] = 0
    """The N of %N."""
    array_count: Annotated[int, 35] = 0
    """Tasks in the whole array."""
    array_min: Annotated[int, 36] = 0
    """Its lowest index."""
    array_max: Annotated[int, 37] = 0
    """Its highest index."""
    array_step: Annotated[int, 38] = 0
    """The step between its indices."""
    het_job_id: Annotated[int, 39] = 0
    """The first component of a heterogeneous job; zero if it is in none."""
    het_offset: Annotated[int, 40] = 0
    """Its place among the components."""
    script_hash: Annotated[bytes, 41] = b""
    """Names the script in the store. Never shown by queries."""
    command_hash: Annotated[bytes, 42] = b""
    """Names its step_command in the store. Never shown by queries."""
    admin_comment: Annotated[str | None, 43] = None
    """Free text that only an operator may set."""
    warned: Annotated[bool, 44] = False
    """The --signal warning has been sent."""
    request_cpus: Annotated[int, 45] = 0
    """The CPUs that it asked for, kept after it starts."""
    request_nodes: Annotated[int, 46] = 0
    """The nodes that it asked for, kept after it starts."""
    time_waived: Annotated[bool, 47] = False
    """An operator set its time limit, so its partition's MaxTime does not apply."""
    request_tres: Annotated[str | None, 48] = None
    """The generic resources that it asked for, as in a placement's tres."""
    memory_per_gpu: Annotated[int, 49] = 0
    """With the defaults applied. If it is set, those by node and by CPU are not."""
    request_gpus: Annotated[int, 50] = 0
    """The GPUs that it asked for, in all."""
    is_stopped: Annotated[bool, 51] = False
    """The whole job was sent SIGSTOP, and no SIGCONT since. It is shown as STOPPED while it runs."""
    association_id: Annotated[int, 60] = 0
    """The association that it is charged to; zero if its owner has none."""
    qos_id: Annotated[int, 61] = 0
    """Its QOS."""
    has_granted_qos: Annotated[bool, 62] = False
    """An operator gave it a QOS that its owner lacks."""
    last_obstacle: Annotated[JobReason, 63] = JobReason.zero()
    """The limit that held it last, or what kept it waiting when it ended."""
    is_weighted: Annotated[bool, 70] = False
    """What it asked for is billed by TRESBillingWeights, and not by its CPUs."""
    request_billing: Annotated[int, 71] = 0
    """In that case, for how much."""
    accrue_time: Annotated[int, 72] = 0
    """When its turn came to gain priority by age, if a limit made it wait for that."""
    expected_part: Annotated[float, 75] = 0.0
    """With learn_run_times: the fraction of its limit that it is expected to take; zero if unknown."""
    planned_nodes: Annotated[str | None, 80] = None
    """Computed: where it is expected to run, while it is pending."""
    backfilled: Annotated[bool, 81] = False
    """It was started by the pass of backfill."""
    reservation: Annotated[str | None, 82] = None
    """Where it runs; while it is pending, all that it names."""
    reservation_id: Annotated[int, 83] = 0
    """Of the one in which it runs."""
    cutoff_time: Annotated[int, 84] = 0
    """When a reservation ends it, if that is before its limit; zero for never."""
    checkpoint_dir: Annotated[str | None, 89] = None
    """Where its runs keep their checkpoints."""
    no_hydra_bootstrap: Annotated[bool, 90] = False
    """MpiParams=disable_slurm_hydra_bootstrap was set when it was submitted."""
    site_stage: Annotated[SiteStage, 91] = SiteStage.zero()
    """The site's programs that it waits for."""
    suspend_time: Annotated[int, 92] = 0
    """When it was last suspended or resumed."""
    suspended_seconds: Annotated[int, 93] = 0
    """The length of the suspensions that are over."""
    over_time: Annotated[int, 94] = 0
    """In a credential: minutes that it may run past end_time. INFINITE32 is no limit."""
    promise: Annotated[Promise | None, 95] = None
    """While it waits for the jobs that it has preempted."""
    eviction: Annotated[Eviction | None, 96] = None
    """While it is in its grace time."""
    pause_order: Annotated[int, 97] = 0
    """Set while preemption or time slicing has it suspended. It rises with each such pause."""
    preempt_time: Annotated[int, 98] = 0
    """When its grace time began."""
    preemptable_time: Annotated[int, 99] = 0
    """Computed: from when it may be preempted; zero if it never may."""
    earlier_sizes: Annotated[list[JobSize], 100] = field(default_factory=list)
    """What it held before each time that it shrank."""
    origin: Annotated[JobOrigin, 101] = JobOrigin.zero()
    """Whether it ran here."""
    wckey_id: Annotated[int, 102] = 0
    """Its wckey, if its owner has that one."""
    system_comment: Annotated[str | None, 103] = None
    """Like admin_comment, for the site's programs."""
    keeps_environment: Annotated[bool, 104] = False
    """AccountingStoreFlags had job_env when it was submitted."""
    restored_run: Annotated[int, 115] = 0
    """Its serial, if it ran when a backup was made that has been restored. It is not started again."""
    dependencies: Annotated[list[Dependency], 130] = field(default_factory=list)
    """Until they are met. Never shown by queries."""
    any_dependency: Annotated[bool, 131] = False
    """One of them will do."""
    dependency_failed: Annotated[bool, 132] = False
    """That they can never be met has been acted on."""
    dependency: Annotated[str | None, 133] = None
    """Computed: those that are not met, as squeue shows them."""
    first_serial: Annotated[int, 134] = 0
    """The serial that it or its array was submitted with, if that is another."""
    hold_reason: Annotated[JobReason, 135] = JobReason.zero()
    """Why it is held, if no person asked for that."""
    special_exit: Annotated[bool, 136] = False
    """It is held, and shown as SPECIAL_EXIT."""
    automatic_requeues: Annotated[int, 137] = 0
    """Those that count towards MaxBatchRequeue."""
    mailed_percent: Annotated[int, 138] = 0
    """The share of its time limit that mail has told of."""
    het_count: Annotated[int, 140] = 0
    """How many components its heterogeneous job has. Their ids are consecutive."""
    batch_node: Annotated[int, 141] = 0
    """The index in its placement of the node that runs its script."""
    jobs_per_core: Annotated[int, 160] = 0
    """How many jobs may be on each of its cores; zero if they are its own."""
    origin_cluster: Annotated[str | None, 188] = None
    """Where it was submitted, if it is a federated job."""
    viable_siblings: Annotated[int, 189] = 0
    """The clusters that may run it. The one with id N has bit N-1."""
    active_siblings: Annotated[int, 190] = 0
    """Computed: those where it waits or runs."""
    viable_names: Annotated[str | None, 191] = None
    """Computed: their names, with commas."""
    active_names: Annotated[str | None, 192] = None
    """Computed: likewise."""
    runs_on: Annotated[str | None, 193] = None
    """If it is REVOKED: the cluster that has started it, if one has."""
    remote_state: Annotated[JobState, 194] = JobState.zero()
    """At its origin, if it is REVOKED: RUNNING, and later how it ended there."""
    remote_start: Annotated[int, 195] = 0
    """In that case, when it started there."""
    is_copy: Annotated[bool, 196] = False
    """Its origin is another cluster."""
    dropped_siblings: Annotated[int, 197] = 0
    """Those whose copies scancel --sibling has taken away."""
    defaulted: Annotated[list[int], 198] = field(default_factory=list)
    """The tags of the fields of spec that its origin filled in."""
    is_unfit_here: Annotated[bool, 199] = False
    """Its origin could not run it, and took it because another cluster can."""
    planned_cpus: Annotated[int, 238] = 0
    """Computed: those that it would hold on its planned_nodes."""


@dataclass(kw_only=True, repr=False)
class JobRef(Record):
    """A job as users name it: 17, 17_3, 17_[1-4], 17.0, 17+1."""
    id: Annotated[int, 1] = 0
    """A job's id, or an array's: then it means all its tasks."""
    tasks: Annotated[str | None, 2] = None
    """Only these indices of the array."""
    has_step: Annotated[bool, 3] = False
    """Only one step is meant."""
    step_id: Annotated[int, 4] = 0
    """Which."""
    has_component: Annotated[bool, 5] = False
    """Only one component of a heterogeneous job is meant."""
    component: Annotated[int, 6] = 0
    """Which."""


@dataclass(kw_only=True, repr=False)
class JobFilter(Record):
    """Chooses jobs. A job must match one item of each list that is not empty."""
    jobs: Annotated[list[JobRef], 1] = field(default_factory=list)
    """By id."""
    uids: Annotated[list[int], 2] = field(default_factory=list)
    """By owner."""
    accounts: Annotated[list[str], 3] = field(default_factory=list)
    """By account."""
    partitions: Annotated[list[str], 4] = field(default_factory=list)
    """By partition."""
    names: Annotated[list[str], 5] = field(default_factory=list)
    """By name."""
    qos: Annotated[list[str], 6] = field(default_factory=list)
    """By QOS."""
    states: Annotated[list[JobState], 7] = field(default_factory=list)
    """By the state that squeue shows."""
    nodes: Annotated[str | None, 8] = None
    """Those that run or ran on any of these."""
    wckeys: Annotated[list[str], 9] = field(default_factory=list)
    """By wckey."""
    gids: Annotated[list[int], 10] = field(default_factory=list)
    """By group."""
    other_uids: Annotated[list[int], 11] = field(default_factory=list)
    """Not of these owners."""
    reservations: Annotated[list[str], 80] = field(default_factory=list)
    """By reservation."""
    licenses: Annotated[list[str], 130] = field(default_factory=list)
    """Those that ask for any of these."""
    whole_hetjob: Annotated[Choice, 140] = Choice.zero()
    """Whether an id means all of a heterogeneous job. By default only the first's does."""
    referred: Annotated[bool, 188] = False
    """Another cluster has referred these jobs to this one."""


@dataclass(kw_only=True, repr=False)
class RunAs(Record):
    """Another user to run a job as."""
    uid: Annotated[int, 1] = 0
    """The user."""
    gid: Annotated[int, 2] = 0
    """The group."""


@dataclass(kw_only=True, repr=False)
class JobSubmit(Request["JobSubmitted"]):
    """Queues a job. An interactive job is tied to the asker's connection."""
    TAG = 20
    spec: Annotated[JobSpec | None, 1] = None
    """What it asks for."""
    script: Annotated[bytes, 2] = b""
    """For a batch job."""
    command: Annotated[bytes, 3] = b""
    """For a batch job: an encoded step_command. May be empty."""
    step: Annotated[StepRequest | None, 4] = None
    """Made at once if the job starts at once, which saves srun a round trip."""
    test_only: Annotated[bool, 5] = False
    """Queue nothing; tell when and where it would start."""
    immediate: Annotated[bool, 6] = False
    """Fail as busy unless it starts now."""
    run_as: Annotated[RunAs | None, 7] = None
    """Only root may name another user or group."""
    components: Annotated[list[JobSpec], 140] = field(default_factory=list)
    """The components after the first, for a heterogeneous job."""
    vetting: Annotated[Vetting | None, 222] = None
    """Not for clients."""


@dataclass(kw_only=True, repr=False)
class JobSubmitted(Message):
    """The job is stored."""
    TAG = 21
    job_id: Annotated[int, 1] = 0
    """Its id."""
    cluster: Annotated[str | None, 2] = None
    """ClusterName."""
    job: Annotated[Job | None, 3] = None
    """If it is an allocation that has started, or for test_only."""
    grant: Annotated[Grant | None, 4] = None
    """If the step was made. If not, ask with step_create."""
    warnings: Annotated[list[str], 5] = field(default_factory=list)
    """To show to the user."""
    notice: Annotated[str | None, 222] = None
    """Lines for the user, from the site's plugins."""


@dataclass(kw_only=True, repr=False)
class JobAwait(Request["JobOutcome"]):
    """Answered when the job gets that far. A tied job that no holder awaits for two minutes is ended, which is how the controller notices that the host of an srun or salloc is lost."""
    TAG = 22
    WAITS = True
    job_id: Annotated[int, 1] = 0
    """The job."""
    until: Annotated[JobMilestone, 2] = JobMilestone.zero()
    """What to wait for."""
    step: Annotated[int, 3] = 0
    """Wait for the end of the step with this serial instead."""
    holder: Annotated[bool, 4] = False
    """The asker is the srun or salloc that the job belongs to."""
    has_task: Annotated[bool, 230] = False
    """Wait for the end of one task of the array with that id."""
    task: Annotated[int, 231] = 0
    """Which."""


@dataclass(kw_only=True, repr=False)
class JobOutcome(Message):
    """The job got that far."""
    TAG = 23
    job: Annotated[Job | None, 1] = None
    """As it is now."""
    wait_status: Annotated[int, 2] = 0
    """For an array, the highest among its tasks."""
    cluster: Annotated[str | None, 3] = None
    """ClusterName."""


@dataclass(kw_only=True, repr=False)
class JobRelease(Request["Ack"]):
    """Gives an allocation back, or withdraws it while pending. Harmless once it has ended."""
    TAG = 24
    job_id: Annotated[int, 1] = 0
    """The job."""
    wait_status: Annotated[int, 2] = 0
    """Of the work that was done in it."""
    cancelled: Annotated[bool, 3] = False
    """It was interrupted, and counts as CANCELLED."""


@dataclass(kw_only=True, repr=False)
class JobFailure(Record):
    """Why one job was left as it was."""
    job: Annotated[str | None, 1] = None
    """As users name it."""
    code: Annotated[ErrorCode, 2] = ErrorCode.zero()
    """For programs."""
    message: Annotated[str | None, 3] = None
    """For people."""


@dataclass(kw_only=True, repr=False)
class JobResults(Message):
    """The outcome of a change to several jobs."""
    TAG = 25
    changed: Annotated[int, 1] = 0
    """How many jobs or steps it applied to."""
    failures: Annotated[list[JobFailure], 2] = field(default_factory=list)
    """Those that were named by id and refused it, or do not exist."""
    referrals: Annotated[list[Referral], 188] = field(default_factory=list)
    """Federated jobs that are yet to be changed elsewhere."""
    notice: Annotated[str | None, 222] = None
    """Lines for the user, from the site's plugins."""


@dataclass(kw_only=True, repr=False)
class JobSignal(Request["JobResults"]):
    """Cancels or signals jobs or steps: the caller's own, or anybody's for an operator."""
    TAG = 26
    filter: Annotated[JobFilter | None, 1] = None
    """Which. An empty filter means all."""
    signal: Annotated[int, 2] = 0
    """Zero cancels: SIGTERM, and SIGKILL after KillWait."""
    batch: Annotated[bool, 3] = False
    """Signal the batch shell alone, not the steps."""
    full: Annotated[bool, 4] = False
    """Signal the batch shell, its children and the steps."""
    sibling: Annotated[str | None, 188] = None
    """Only take away this cluster's copy of a federated job that waits."""
    only_here: Annotated[bool, 189] = False
    """For a cluster that is being stopped: its copies are given up, and jobs that are elsewhere go on."""


@dataclass(kw_only=True, repr=False)
class JobHold(Request["JobResults"]):
    """Holds or releases jobs."""
    TAG = 27
    filter: Annotated[JobFilter | None, 1] = None
    """Which."""
    hold: Annotated[Hold, 2] = Hold.zero()
    """None releases. Admin, from an owner who is no operator, counts as user."""
    vetting: Annotated[Vetting | None, 222] = None
    """Not for clients."""


@dataclass(kw_only=True, repr=False)
class JobUpdate(Request["JobResults"]):
    """Changes jobs. Each takes all of the changes or none."""
    TAG = 28
    filter: Annotated[JobFilter | None, 1] = None
    """Which."""
    spec: Annotated[JobSpec | None, 2] = None
    """The new values."""
    spec_fields: Annotated[list[int], 3] = field(default_factory=list)
    """The tags of the fields of spec to take, so that a field can be cleared."""
    time_change: Annotated[int, 4] = 0
    """Minutes to add to the time limit."""
    admin_comment: Annotated[str | None, 5] = None
    """Replaces the job's, if present."""
    has_throttle: Annotated[bool, 6] = False
    """Set the array's throttle."""
    array_throttle: Annotated[int, 7] = 0
    """To this; zero lifts it."""
    keep_nodes: Annotated[str | None, 8] = None
    """A running job gives up all but these. With min_nodes in spec_fields, it keeps its first so many."""
    end_time: Annotated[int, 9] = 0
    """Set the time limit of a job that has started so that it ends then."""
    cpus: Annotated[int, 10] = 0
    """Reshape a pending job so that it asks for this many CPUs in all."""
    restart_age: Annotated[bool, 11] = False
    """Its wait so far no longer counts towards its priority."""
    vetting: Annotated[Vetting | None, 222] = None
    """Not for clients."""


@dataclass(kw_only=True, repr=False)
class JobQuery(Request["JobPage"]):
    """Lists the jobs that wait, run, or ended within MinJobAge, in order of serial. Fails with job_id if it names just one job and there is no such job."""
    TAG = 29
    filter: Annotated[JobFilter | None, 1] = None
    """Which."""
    ended: Annotated[bool, 2] = False
    """Without states in the filter, include those that have ended."""
    hidden: Annotated[bool, 3] = False
    """Include those in hidden partitions."""
    fields: Annotated[list[int], 4] = field(default_factory=list)
    """The tags of the job fields that are wanted; all if empty."""
    spec_fields: Annotated[list[int], 5] = field(default_factory=list)
    """Likewise within spec, if spec is wanted."""
    after: Annotated[int, 6] = 0
    """The previous page's next."""
    factors: Annotated[bool, 75] = False
    """In place of the jobs, list how their priorities come about."""


@dataclass(kw_only=True, repr=False)
class JobPage(Message):
    """One page of jobs. It may be short or empty and still not be the last."""
    TAG = 30
    jobs: Annotated[list[Job], 1] = field(default_factory=list)
    """The jobs."""
    steps: Annotated[list[Step], 2] = field(default_factory=list)
    """Their steps, for step_query and history_query, in the jobs' order."""
    next: Annotated[int, 3] = 0
    """Pass this as after to get more; zero at the end."""
    cluster: Annotated[str | None, 4] = None
    """ClusterName."""
    now: Annotated[int, 5] = 0
    """The controller's time."""
    factors: Annotated[list[JobFactors], 75] = field(default_factory=list)
    """For each partition of a job that could start."""
    fed_display: Annotated[bool, 204] = False
    """The cluster is in a federation, and commands are to show all of it by default."""


@dataclass(kw_only=True, repr=False)
class HistoryQuery(Request["JobPage"]):
    """Lists stored jobs, of any age, in order of serial."""
    TAG = 31
    filter: Annotated[JobFilter | None, 1] = None
    """Which."""
    since: Annotated[int, 2] = 0
    """Those not ended before this time; with states, those in such a state after it."""
    until: Annotated[int, 3] = 0
    """Those eligible before this time; zero is no limit."""
    steps: Annotated[bool, 4] = False
    """With their steps."""
    duplicates: Annotated[bool, 5] = False
    """With earlier runs, and earlier jobs that had the same id."""
    after: Annotated[int, 6] = 0
    """The previous page's next."""
    revoked: Annotated[bool, 230] = False
    """With the REVOKED rows of a federation, which duplicates has too."""


@dataclass(kw_only=True, repr=False)
class JobScriptQuery(Request["JobScript"]):
    """Asks for a batch job's script. Allowed for its owner and for operators."""
    TAG = 32
    job: Annotated[JobRef | None, 1] = None
    """The job."""
    environment: Annotated[bool, 100] = False
    """In place of the script, its environment, if that is kept: a line for each variable."""


@dataclass(kw_only=True, repr=False)
class JobScript(Message):
    """A script as it was submitted."""
    TAG = 33
    script: Annotated[bytes, 1] = b""
    """Its bytes."""


@dataclass(kw_only=True, repr=False)
class Contact(Record):
    """Where one controller of a cluster takes requests."""
    address: Annotated[str | None, 1] = None
    """As tcp://host:port."""
    key: Annotated[bytes, 2] = b""
    """Its public CURVE key."""


@dataclass(kw_only=True, repr=False)
class ClusterLink(Record):
    """What one cluster knows of another, and stores."""
    name: Annotated[str | None, 1] = None
    """Its ClusterName."""
    controllers: Annotated[list[Contact], 2] = field(default_factory=list)
    """The primary, and then the standby if there is one."""
    trusted: Annotated[bool, 3] = False
    """Its root, operators and admins are ours too."""
    since: Annotated[int, 4] = 0
    """When it was linked."""
    via: Annotated[list[str], 5] = field(default_factory=list)
    """Addresses that an admin gave in place of the controllers' own, in their order."""


@dataclass(kw_only=True, repr=False)
class LinkStatus(Record):
    """A cluster that commands can name."""
    link: Annotated[ClusterLink | None, 1] = None
    """Who it is."""
    is_up: Annotated[bool, 2] = False
    """Its controller answers."""
    changed: Annotated[int, 3] = 0
    """Since when that has been so, or not so."""
    address: Annotated[str | None, 4] = None
    """Of the controller that is in control, or else of the primary."""


@dataclass(kw_only=True, repr=False)
class LinkQuery(Request["LinkList"]):
    """Lists this cluster and those that it is linked with."""
    TAG = 500


@dataclass(kw_only=True, repr=False)
class LinkList(Message):
    """The clusters that commands can name."""
    TAG = 501
    cluster: Annotated[str | None, 1] = None
    """ClusterName."""
    clusters: Annotated[list[LinkStatus], 2] = field(default_factory=list)
    """In order of name, this one among them."""


@dataclass(kw_only=True, repr=False)
class LinkChange(Request["Ack"]):
    """Changes this cluster's half of a link."""
    TAG = 502
    action: Annotated[LinkAction, 1] = LinkAction.zero()
    """What to do."""
    link: Annotated[ClusterLink | None, 2] = None
    """With which cluster."""


@dataclass(kw_only=True, repr=False)
class LinkOffer(Request["LinkMade"]):
    """Makes this controller present a token to the cluster that issued it, and link with that."""
    TAG = 503
    token: Annotated[JoinToken | None, 1] = None
    """From sluice token --cluster."""
    trusted: Annotated[bool, 2] = False
    """As in cluster_link."""
    via: Annotated[list[str], 3] = field(default_factory=list)
    """Likewise."""


@dataclass(kw_only=True, repr=False)
class LinkMade(Message):
    """The two clusters are linked."""
    TAG = 504
    link: Annotated[ClusterLink | None, 1] = None
    """The other one."""


@dataclass(kw_only=True, repr=False)
class UidQuery(Request["UidList"]):
    """Asks for the uids that these users have in this cluster."""
    TAG = 508
    names: Annotated[list[str], 1] = field(default_factory=list)
    """Login names."""


@dataclass(kw_only=True, repr=False)
class UidList(Message):
    """The uids of some users."""
    TAG = 509
    uids: Annotated[list[int], 1] = field(default_factory=list)
    """In the order asked; INFINITE32 for one who is unknown."""


@dataclass(kw_only=True, repr=False)
class StreamOpen(Request["Ack"]):
    """A tree_open for a step in a linked cluster, as a door passes it on. The envelope names the stream."""
    TAG = 511
    grant: Annotated[Grant | None, 1] = None
    """As in tree_open."""
    command: Annotated[bytes, 2] = b""
    """As in tree_open."""


@dataclass(kw_only=True, repr=False)
class FederationInfo(Record):
    """A federation, as commands show it."""
    name: Annotated[str | None, 1] = None
    """If an older one has its name, the founder's follows after an @."""
    deleted: Annotated[bool, 2] = False
    """It is gone."""


@dataclass(kw_only=True, repr=False)
class MemberInfo(Record):
    """A cluster that is linked with the one that was asked, or in a federation, or was in one."""
    name: Annotated[str | None, 1] = None
    """ClusterName."""
    federation: Annotated[str | None, 2] = None
    """Absent if it is in none."""
    id: Annotated[int, 3] = 0
    """Its id there, or the last that it had."""
    state: Annotated[FedState, 4] = FedState.zero()
    """FedState."""
    features: Annotated[str | None, 5] = None
    """With commas."""
    confirmed: Annotated[bool, 6] = False
    """It may use its id."""
    linked: Annotated[bool, 7] = False
    """It is the cluster that was asked, or linked with it."""
    reachable: Annotated[bool, 8] = False
    """That link is up."""
    synced: Annotated[bool, 9] = False
    """It has the same chart."""


@dataclass(kw_only=True, repr=False)
class FederationQuery(Request["FederationList"]):
    """Asks for the federations and their members."""
    TAG = 581


@dataclass(kw_only=True, repr=False)
class FederationList(Message):
    """What one cluster knows of federations."""
    TAG = 582
    cluster: Annotated[str | None, 1] = None
    """ClusterName."""
    federations: Annotated[list[FederationInfo], 2] = field(default_factory=list)
    """In order of name."""
    clusters: Annotated[list[MemberInfo], 3] = field(default_factory=list)
    """In order of name."""
    fed_display: Annotated[bool, 4] = False
    """FederationParameters has it."""


@dataclass(kw_only=True, repr=False)
class FederationEdit(Record):
    """One step, with the fields that its verb needs."""
    verb: Annotated[FederationVerb, 1] = FederationVerb.zero()
    """What to do."""
    federation: Annotated[str | None, 2] = None
    """A name."""
    cluster: Annotated[str | None, 3] = None
    """A name."""
    state: Annotated[FedState, 4] = FedState.zero()
    """FedState."""
    features: Annotated[str | None, 5] = None
    """With commas."""


@dataclass(kw_only=True, repr=False)
class FederationChange(Request["Ack"]):
    """Changes the chart: all steps or none. The other clusters follow as soon as they can be reached."""
    TAG = 583
    edits: Annotated[list[FederationEdit], 1] = field(default_factory=list)
    """In order."""
    dry_run: Annotated[bool, 2] = False
    """Only check them."""
    command: Annotated[str | None, 3] = None
    """For the list of transactions."""


@dataclass(kw_only=True, repr=False)
class DurationSpread(Record):
    """How long something took, each time. All is in microseconds."""
    bounds: Annotated[list[int], 1] = field(default_factory=list)
    """Rising. The last bucket has none."""
    counts: Annotated[list[int], 2] = field(default_factory=list)
    """For each bucket: those that took no longer than its bound, and longer than the one before."""
    total: Annotated[int, 3] = 0
    """Together."""


@dataclass(kw_only=True, repr=False)
class MetricsQuery(Request["Metrics"]):
    """Asks for the controller's running totals."""
    TAG = 730


@dataclass(kw_only=True, repr=False)
class Metrics(Message):
    """Totals since this controller took control."""
    TAG = 731
    cluster: Annotated[str | None, 1] = None
    """ClusterName."""
    now: Annotated[int, 2] = 0
    """The controller's time, in seconds."""
    since: Annotated[int, 3] = 0
    """When it began to count."""
    hidden: Annotated[int, 4] = 0
    """A bit for each value of PrivateData that applies to the caller."""
    pending: Annotated[int, 5] = 0
    """Jobs that wait now."""
    running: Annotated[int, 6] = 0
    """Jobs that run or are suspended now."""
    submitted: Annotated[int, 7] = 0
    """Jobs, with each task of an array."""
    entered: Annotated[list[int], 8] = field(default_factory=list)
    """By job_state: the jobs that changed to it. A resumed job is left out."""
    backfilled: Annotated[int, 9] = 0
    """Jobs that backfill started."""
    waits: Annotated[DurationSpread | None, 10] = None
    """From when a job was eligible until it started."""
    passes: Annotated[DurationSpread | None, 11] = None
    """Of the scheduler, in the queue's order."""
    backfills: Annotated[DurationSpread | None, 12] = None
    """Passes of backfill."""
    commits: Annotated[DurationSpread | None, 13] = None
    """Of the store, those that succeeded."""
    requests: Annotated[DurationSpread | None, 14] = None
    """What each took of the main thread."""
    failed_commits: Annotated[int, 15] = 0
    """Commits that did not succeed."""
    store_failing: Annotated[bool, 16] = False
    """The last was one of those."""
    undurable_writes: Annotated[int, 17] = 0
    """Writes that wait for a commit now."""


@dataclass(kw_only=True, repr=False)
class Hardware(Record):
    """What a node has."""
    cpus: Annotated[int, 1] = 0
    """Logical CPUs."""
    sockets: Annotated[int, 2] = 0
    """Sockets."""
    cores_per_socket: Annotated[int, 3] = 0
    """Cores in each."""
    threads_per_core: Annotated[int, 4] = 0
    """Threads in each."""
    memory: Annotated[int, 5] = 0
    """In mebibytes."""
    tmp_disk: Annotated[int, 6] = 0
    """In mebibytes."""


@dataclass(kw_only=True, repr=False)
class SiteChoices(Record):
    """What the site's plugins did to one job or component, beyond what its owner may."""
    fields: Annotated[int, 1] = 0
    """SITE_SET_ bits."""
    admin_comment: Annotated[str | None, 2] = None
    """For a new job."""


@dataclass(kw_only=True, repr=False)
class Vetting(Record):
    """The controller's note on a request that its plugins have passed. From a client it is ignored."""
    jobs: Annotated[list[SiteChoices], 1] = field(default_factory=list)
    """For each component."""
    notice: Annotated[str | None, 2] = None
    """Lines for the user."""


@dataclass(kw_only=True, repr=False)
class PreemptRule(Record):
    """A PreemptMode."""
    action: Annotated[PreemptAction, 1] = PreemptAction.zero()
    """What happens to victims."""
    gang: Annotated[bool, 2] = False
    """Jobs that share cores take turns."""
    within: Annotated[bool, 3] = False
    """A job may preempt those of its own QOS that have a lower priority."""


@dataclass(kw_only=True, repr=False)
class Promise(Record):
    """Room that is kept for a pending job while others leave it."""
    partition: Annotated[str | None, 1] = None
    """Where it is to run."""
    placement: Annotated[Placement | None, 2] = None
    """How much on each node. It names no cores."""
    reservation_id: Annotated[int, 80] = 0
    """The reservation in which it is to run, if any."""


@dataclass(kw_only=True, repr=False)
class Eviction(Record):
    """A preempted job's grace time."""
    action: Annotated[PreemptAction, 1] = PreemptAction.zero()
    """What happens when the time is over, or the job ends sooner."""
    until: Annotated[int, 2] = 0
    """When it is over."""


@dataclass(kw_only=True, repr=False)
class TresReal(Record):
    """A number for one trackable resource."""
    tres: Annotated[str | None, 1] = None
    """Such as cpu or gres/gpu."""
    value: Annotated[float, 2] = 0.0
    """The number."""


@dataclass(kw_only=True, repr=False)
class Factors(Record):
    """A number for each factor of a priority."""
    age: Annotated[float, 1] = 0.0
    """How long it has waited."""
    association: Annotated[float, 2] = 0.0
    """Its association's priority."""
    fair_share: Annotated[float, 3] = 0.0
    """Its association's share, against its usage."""
    size: Annotated[float, 4] = 0.0
    """Its nodes and CPUs."""
    partition: Annotated[float, 5] = 0.0
    """Its partition's PriorityJobFactor."""
    qos: Annotated[float, 6] = 0.0
    """The priority of its QOS."""
    tres: Annotated[list[TresReal], 7] = field(default_factory=list)
    """What it asks for, of each TRES in PriorityWeightTRES."""


@dataclass(kw_only=True, repr=False)
class JobFactors(Record):
    """How the priority of a job comes about, in one partition."""
    job_id: Annotated[int, 1] = 0
    """The job."""
    user: Annotated[str | None, 2] = None
    """Its owner."""
    account: Annotated[str | None, 3] = None
    """Its account."""
    qos: Annotated[str | None, 4] = None
    """Its QOS."""
    partition: Annotated[str | None, 5] = None
    """The partition."""
    priority: Annotated[int, 6] = 0
    """The site's factor, and each other times its weight, less nice."""
    site: Annotated[int, 7] = 0
    """SiteFactor, with what PriorityParameters adds."""
    nice: Annotated[int, 8] = 0
    """Nice."""
    factors: Annotated[Factors | None, 9] = None
    """Each from 0 to 1, but for NO_NORMAL_ALL and its kin. Absent if the priority is fixed."""


@dataclass(kw_only=True, repr=False)
class WeightsQuery(Request["WeightsList"]):
    """Asks how priorities are made up. A job_query lists the factors of jobs."""
    TAG = 340


@dataclass(kw_only=True, repr=False)
class WeightsList(Message):
    """The settings of priority."""
    TAG = 341
    weights: Annotated[Factors | None, 1] = None
    """The PriorityWeight settings. Absent with priority/basic."""
    tres_weights: Annotated[str | None, 2] = None
    """PriorityWeightTRES, as it is written."""
    cluster: Annotated[str | None, 3] = None
    """ClusterName."""


@dataclass(kw_only=True, repr=False)
class ShareRow(Record):
    """An association's share of the cluster, and its usage."""
    id: Annotated[int, 1] = 0
    """The association's."""
    account: Annotated[str | None, 2] = None
    """Its account."""
    user: Annotated[str | None, 3] = None
    """Absent for the account itself."""
    partition: Annotated[str | None, 4] = None
    """If it holds for one alone."""
    parent: Annotated[str | None, 5] = None
    """The account above it; absent for root."""
    raw_shares: Annotated[int, 7] = 0
    """Fairshare, or SHARES_PARENT."""
    shares: Annotated[float, 8] = 0.0
    """As a fraction: of its siblings' in Fair Tree, and else of the cluster."""
    raw_usage: Annotated[float, 9] = 0.0
    """Billing times seconds, after decay."""
    usage: Annotated[float, 10] = 0.0
    """As a fraction of the cluster's."""
    effective_usage: Annotated[float, 11] = 0.0
    """The usage that the formula goes by."""
    factor: Annotated[float, 12] = 0.0
    """The fair share factor. In Fair Tree only users have one."""
    level: Annotated[float, 13] = 0.0
    """In Fair Tree: shares over effective usage. Zero if that is infinite."""
    level_is_infinite: Annotated[bool, 14] = False
    """It has shares and no usage."""
    minutes_limit: Annotated[list[TresReal], 15] = field(default_factory=list)
    """GrpTRESMins."""
    minutes_used: Annotated[list[TresReal], 16] = field(default_factory=list)
    """What counts against that."""
    minutes_running: Annotated[list[TresReal], 17] = field(default_factory=list)
    """The TRES-minutes that its running jobs have left."""


@dataclass(kw_only=True, repr=False)
class ShareQuery(Request["SharePage"]):
    """Works out fair share anew, and lists the associations depth first."""
    TAG = 342
    accounts: Annotated[list[str], 1] = field(default_factory=list)
    """Only those of these accounts."""
    users: Annotated[list[str], 2] = field(default_factory=list)
    """Of users' associations, only those of these."""
    only_users: Annotated[bool, 3] = False
    """Leave out those of accounts."""
    with_tres: Annotated[bool, 4] = False
    """Fill in the lists of minutes."""
    from_id: Annotated[int, 5] = 0
    """The next of the page before."""


@dataclass(kw_only=True, repr=False)
class SharePage(Message):
    """Some of the associations."""
    TAG = 343
    rows: Annotated[list[ShareRow], 1] = field(default_factory=list)
    """In the tree's order."""
    next: Annotated[int, 2] = 0
    """The association that the next page begins with; zero if this is the last."""
    fair_tree: Annotated[bool, 3] = False
    """The figures are Fair Tree's."""
    cluster: Annotated[str | None, 4] = None
    """ClusterName."""


@dataclass(kw_only=True, repr=False)
class ControllerQuery(Request["ControllerStatus"]):
    """Asks one controller, which the envelope may name, how it stands. It need not be in control."""
    TAG = 434


@dataclass(kw_only=True, repr=False)
class ControllerStatus(Message):
    """One controller's view of the pair."""
    TAG = 435
    host: Annotated[str | None, 1] = None
    """Where it runs."""
    paired: Annotated[bool, 2] = False
    """There is another controller."""
    in_control: Annotated[bool, 3] = False
    """It serves the cluster."""
    epoch: Annotated[int, 4] = 0
    """The newest that it knows."""
    commits: Annotated[int, 5] = 0
    """In its store."""
    hears_other: Annotated[bool, 6] = False
    """The other controller is in touch."""
    in_step: Annotated[bool, 7] = False
    """The standby holds all that was acknowledged, and is waited for."""
    lag_commits: Annotated[int, 8] = 0
    """From the one in control: commits that the standby has not confirmed."""
    lag_ms: Annotated[int, 9] = 0
    """For how long it has been behind."""
    witness: Annotated[str | None, 10] = None
    """The witness's host, if there is one."""
    hears_witness: Annotated[bool, 11] = False
    """The witness is in touch."""
    may_take_over: Annotated[bool, 12] = False
    """The witness would let the standby take over."""
    trouble: Annotated[str | None, 13] = None
    """Why the cluster is not served, as far as it knows."""
    warm: Annotated[bool, 14] = False
    """It has the queue in memory."""
    version: Annotated[str | None, 250] = None
    """Its release."""
    disk: Annotated[DiskRoom | None, 251] = None
    """Of its store."""


@dataclass(kw_only=True, repr=False)
class ControllerTakeover(Request["Ack"]):
    """Asks the controller that the envelope names to take control. It answers when it has."""
    TAG = 436
    force: Annotated[bool, 1] = False
    """Without the word of the other or of the witness, and whatever its store lacks."""


@dataclass(kw_only=True, repr=False)
class Reservation(Record):
    """A reservation. Lists of names have commas; if the names begin with -, all but those are meant."""
    id: Annotated[int, 1] = 0
    """Never used again."""
    name: Annotated[str | None, 2] = None
    """ReservationName."""
    start: Annotated[int, 3] = 0
    """Of the occurrence that lasts, or else of the next."""
    end: Annotated[int, 4] = 0
    """Likewise."""
    has_fixed_end: Annotated[bool, 5] = False
    """Its end was given, and stays when its start moves."""
    lead: Annotated[int, 6] = 0
    """With TIME_FLOAT: the seconds until its start."""
    flags: Annotated[int, 7] = 0
    """A bit for each reservation_flag."""
    nodes: Annotated[str | None, 8] = None
    """Those that it has, folded. In an edit, also ALL."""
    cores: Annotated[list[int], 9] = field(default_factory=list)
    """How many it has of each of those; empty if it has them whole."""
    asked_nodes: Annotated[int, 10] = 0
    """NodeCnt."""
    asked_cores: Annotated[list[int], 11] = field(default_factory=list)
    """CoreCnt: in all, or for each node."""
    counts_cpus: Annotated[bool, 12] = False
    """Those are CPUs, as in TRES=cpu."""
    features: Annotated[str | None, 13] = None
    """What its nodes must have."""
    partition: Annotated[str | None, 14] = None
    """Where its nodes are taken from."""
    licenses: Annotated[str | None, 15] = None
    """As in matlab:2,abaqus."""
    users: Annotated[str | None, 16] = None
    """Who may use it."""
    groups: Annotated[str | None, 17] = None
    """Likewise, in place of users."""
    accounts: Annotated[str | None, 18] = None
    """What their jobs must be charged to."""
    purge_minutes: Annotated[int, 19] = 0
    """With PURGE_COMP."""
    max_start_delay: Annotated[int, 20] = 0
    """Minutes for which a job with --signal=R: may delay its jobs."""
    owner: Annotated[str | None, 21] = None
    """The user who made it, if that was no operator."""
    minutes: Annotated[int, 22] = 0
    """In an edit: Duration."""
    node_count: Annotated[int, 23] = 0
    """Computed."""
    core_count: Annotated[int, 24] = 0
    """Computed."""
    cpu_count: Annotated[int, 25] = 0
    """Computed."""
    is_active: Annotated[bool, 26] = False
    """Computed."""


@dataclass(kw_only=True, repr=False)
class ReservationEdit(Record):
    """One KEY=value of scontrol."""
    field_: Annotated[int, 1] = 0
    """The tag of a field of reservation."""
    sign: Annotated[int, 2] = 0
    """1 for +=, -1 for -=."""
    values: Annotated[Reservation | None, 3] = None
    """Holds the value in that field."""


@dataclass(kw_only=True, repr=False)
class ReservationChange(Request["ReservationPage"]):
    """Creates, changes or deletes a reservation. Allowed for operators, and under a partition's AllowReserve."""
    TAG = 360
    kind: Annotated[AmendmentKind, 1] = AmendmentKind.zero()
    """Which of those."""
    name: Annotated[str | None, 2] = None
    """May be absent for a new one."""
    edits: Annotated[list[ReservationEdit], 3] = field(default_factory=list)
    """In order."""
    skip: Annotated[bool, 4] = False
    """Move one that recurs to its next occurrence."""


@dataclass(kw_only=True, repr=False)
class ReservationQuery(Request["ReservationPage"]):
    """Lists reservations in order of id."""
    TAG = 361
    name: Annotated[str | None, 1] = None
    """Only this one."""
    after: Annotated[int, 2] = 0
    """The previous page's next."""


@dataclass(kw_only=True, repr=False)
class ReservationPage(Message):
    """Some reservations."""
    TAG = 362
    reservations: Annotated[list[Reservation], 1] = field(default_factory=list)
    """They."""
    next: Annotated[int, 2] = 0
    """Pass this as after to get more; zero at the end."""
    cluster: Annotated[str | None, 3] = None
    """ClusterName."""


@dataclass(kw_only=True, repr=False)
class SessionAdmit(Request["SessionAdmitted"]):
    """Asks whether a user has a job on the asker's node, and with a keeper makes a session part of it. Only for root on that node."""
    TAG = 650
    uid: Annotated[int, 1] = 0
    """Who logs in."""
    origin: Annotated[str | None, 2] = None
    """The host that they come from. A job that has that node too is preferred."""
    keeper: Annotated[SessionKeeper | None, 3] = None
    """The session. Without it, nothing is started."""


@dataclass(kw_only=True, repr=False)
class SessionKeeper(Record):
    """A subreaper of root's, whose descendants are a session. It is sent SIGUSR1 once they are part of the job, or SIGUSR2 if they cannot be."""
    pid: Annotated[int, 1] = 0
    """Its process id."""
    start_ticks: Annotated[int, 2] = 0
    """When it started, in clock ticks since boot."""


@dataclass(kw_only=True, repr=False)
class SessionAdmitted(Message):
    """The user has a job there."""
    TAG = 651
    job_id: Annotated[int, 1] = 0
    """Of several, the one that started last."""


@dataclass(kw_only=True, repr=False)
class Referral(Record):
    """Jobs that only another cluster can change."""
    cluster: Annotated[str | None, 1] = None
    """Where to send the same request, with referred set in its filter."""
    jobs: Annotated[list[JobRef], 2] = field(default_factory=list)
    """In place of the filter's."""


@dataclass(kw_only=True, repr=False)
class MemberGone(Request["JobResults"]):
    """Declares that a cluster which cannot be reached runs no federated job, and will start none. Its locks are freed, and the jobs of this origin that it ran are treated as after the failure of a node."""
    TAG = 543
    cluster: Annotated[str | None, 1] = None
    """Its name."""


@dataclass(kw_only=True, repr=False)
class StepRequest(Record):
    """What a step asks of its job. Zero or absent means that nothing was asked."""
    name: Annotated[str | None, 1] = None
    """Shown by squeue -s."""
    min_nodes: Annotated[int, 2] = 0
    """-N."""
    max_nodes: Annotated[int, 3] = 0
    """The upper end of a range given to -N."""
    tasks: Annotated[int, 4] = 0
    """-n."""
    cpus_per_task: Annotated[int, 5] = 0
    """-c."""
    tasks_per_node: Annotated[int, 6] = 0
    """--ntasks-per-node."""
    memory_per_node: Annotated[int, 7] = 0
    """--mem. INFINITE64 sees all of the job's memory and takes none of it."""
    memory_per_cpu: Annotated[int, 8] = 0
    """--mem-per-cpu."""
    required_nodes: Annotated[str | None, 9] = None
    """-w."""
    excluded_nodes: Annotated[str | None, 10] = None
    """-x."""
    relative: Annotated[int, 11] = 0
    """-r plus one: begin at this node of the job, counting from 1."""
    features: Annotated[str | None, 12] = None
    """--constraint."""
    distribution: Annotated[Distribution, 13] = Distribution.zero()
    """-m."""
    plane_size: Annotated[int, 14] = 0
    """For the plane distribution."""
    exact: Annotated[bool, 15] = False
    """Take only the CPUs asked for, not all that the job has on these nodes."""
    overlap: Annotated[bool, 16] = False
    """Share CPUs and memory with other steps."""
    overcommit: Annotated[bool, 17] = False
    """Allow more tasks than CPUs."""
    external_launcher: Annotated[bool, 18] = False
    """Take nothing, and see all that the job has on these nodes."""
    time_limit: Annotated[int, 19] = 0
    """In minutes."""
    no_kill: Annotated[bool, 20] = False
    """Go on when a node fails."""
    command_hash: Annotated[bytes, 21] = b""
    """Of the encoded step_command that will be launched."""
    submit_line: Annotated[str | None, 22] = None
    """The command line of srun."""
    gres: Annotated[GresRequest | None, 23] = None
    """Without it, the step has what its job asked for."""
    interactive: Annotated[bool, 140] = False
    """The job's interactive step: one task that takes nothing, on the first node."""
    tree_width: Annotated[int, 141] = 0
    """--threads: at most so many branches at each relay."""
    ports: Annotated[int, 142] = 0
    """--resv-ports. INFINITE32 is one more than the most tasks on a node."""
    threads_per_core: Annotated[int, 160] = 0
    """Use no more of each core's threads. Without it, as the job does."""
    tasks_per_core: Annotated[int, 161] = 0
    """--ntasks-per-core, likewise."""
    pack: Annotated[Choice, 162] = Choice.zero()
    """Fill one node after another."""


@dataclass(kw_only=True, repr=False)
class Step(Record):
    """A step, as it is stored and as queries show it."""
    serial: Annotated[int, 1] = 0
    """Never used again; drawn from the same series as jobs' serials."""
    job_serial: Annotated[int, 2] = 0
    """The run that it belongs to."""
    job_id: Annotated[int, 3] = 0
    """That job's id."""
    id: Annotated[int, 4] = 0
    """Counts from 0 within the run; STEP_BATCH for the script."""
    name: Annotated[str | None, 5] = None
    """Shown by squeue -s."""
    state: Annotated[JobState, 6] = JobState.zero()
    """RUNNING, or how it ended."""
    start_time: Annotated[int, 7] = 0
    """When it was made."""
    end_time: Annotated[int, 8] = 0
    """When its last node ended."""
    time_limit: Annotated[int, 9] = 0
    """In minutes; zero for none but the job's."""
    node_count: Annotated[int, 10] = 0
    """Its nodes."""
    cpu_count: Annotated[int, 11] = 0
    """Its CPUs."""
    task_count: Annotated[int, 12] = 0
    """Its tasks."""
    cpus_per_task: Annotated[int, 13] = 0
    """If it was asked for."""
    distribution: Annotated[Distribution, 14] = Distribution.zero()
    """How its ranks were dealt."""
    placement: Annotated[Placement | None, 15] = None
    """What it may use."""
    task_nodes: Annotated[list[int], 16] = field(default_factory=list)
    """For each rank, the index of its node. Dropped at its end."""
    overlaps: Annotated[bool, 17] = False
    """It takes no CPUs from other steps."""
    takes_memory: Annotated[bool, 18] = False
    """Its memory is not there for other steps."""
    wait_status: Annotated[int, 19] = 0
    """The highest among its tasks, as from wait(2)."""
    usage: Annotated[Usage | None, 20] = None
    """Over all its tasks."""
    cancelled_by: Annotated[int, 21] = 0
    """The uid that cancelled it, if it is CANCELLED."""
    submit_line: Annotated[str | None, 22] = None
    """The command line of srun."""
    no_kill: Annotated[bool, 23] = False
    """It goes on when a node fails."""
    host: Annotated[str | None, 24] = None
    """The host whose door asked for it."""
    stop_cause: Annotated[EndCause, 25] = EndCause.zero()
    """Why its nodes were told to end it, if they were."""
    gres: Annotated[GresRequest | None, 26] = None
    """What it asked for, or took over from its job."""
    suspended_seconds: Annotated[int, 27] = 0
    """The length of its job's suspensions that are over, since it began."""
    retimed: Annotated[bool, 28] = False
    """Its time limit has been changed."""
    clock_stepped: Annotated[int, 130] = 0
    """Seconds that the wall clock was ahead of the steady one at start_time."""
    whole_serial: Annotated[int, 140] = 0
    """If it is a piece of a heterogeneous step: the serial of the first piece."""
    first_task: Annotated[int, 141] = 0
    """Then its ranks count from here: the tasks of the pieces before it."""
    first_node: Annotated[int, 142] = 0
    """And the nodes of those pieces."""
    first_port: Annotated[int, 143] = 0
    """Of those that are reserved for it on each of its nodes."""
    port_count: Annotated[int, 144] = 0
    """How many those are."""
    threads_per_core: Annotated[int, 160] = 0
    """The most that its tasks use of each core's threads; zero is all."""
    tasks_per_core: Annotated[int, 161] = 0
    """The most that are on one core; zero is any number."""
    threads: Annotated[list[str], 162] = field(default_factory=list)
    """By node, which threads it took. Absent if it has whole cores."""
    cpu_bind: Annotated[CpuUnit, 163] = CpuUnit.zero()
    """The CpuBind that all its nodes have, or else its partition's."""


@dataclass(kw_only=True, repr=False)
class Grant(Record):
    """A signed credential."""
    credential: Annotated[bytes, 1] = b""
    """An encoded credential."""
    signature: Annotated[bytes, 2] = b""
    """Ed25519, over the BLAKE2b-256 hash of those bytes."""


@dataclass(kw_only=True, repr=False)
class TaskStream(Record):
    """One of the tasks' standard streams."""
    route: Annotated[StreamRoute, 1] = StreamRoute.zero()
    """Where it leads."""
    path: Annotated[str | None, 2] = None
    """For a file: its name pattern."""
    one_task: Annotated[bool, 3] = False
    """Only one task is connected; the others have /dev/null."""
    task: Annotated[int, 4] = 0
    """Which."""


@dataclass(kw_only=True, repr=False)
class ResourceLimit(Record):
    """A soft limit to give the tasks, as far as the node's hard limit allows."""
    resource: Annotated[int, 1] = 0
    """RLIMIT_ number, as on Linux."""
    soft: Annotated[int, 2] = 0
    """INFINITE64 is unlimited."""


@dataclass(kw_only=True, repr=False)
class Program(Record):
    """What some ranks run under --multi-prog."""
    ranks: Annotated[str | None, 1] = None
    """As ranges, or absent for all that no other program has."""
    argv: Annotated[list[str], 2] = field(default_factory=list)
    """With %t and %o yet to be replaced."""


@dataclass(kw_only=True, repr=False)
class FileCopy(Record):
    """A file for sbcast to write. Its content comes as the input."""
    path: Annotated[str | None, 1] = None
    """Absolute."""
    mode: Annotated[int, 2] = 0
    """Permission bits."""
    size: Annotated[int, 3] = 0
    """Bytes."""
    force: Annotated[bool, 4] = False
    """Replace a file that exists."""
    preserve: Annotated[bool, 5] = False
    """Set the times below."""
    access_time: Annotated[int, 6] = 0
    """Seconds."""
    modify_time: Annotated[int, 7] = 0
    """Seconds."""
    compressed: Annotated[bool, 140] = False
    """The content is an LZ4 frame."""
    make_folder: Annotated[bool, 141] = False
    """Make the folder that it is in, if that is missing."""


@dataclass(kw_only=True, repr=False)
class StepCommand(Record):
    """What a step runs, and in what surroundings. The node adds the SLURM_ variables. A batch step takes its folder and its files from the job, and argv holds only the script's arguments."""
    argv: Annotated[list[str], 1] = field(default_factory=list)
    """The program, found on the tasks' PATH, and its arguments."""
    environment: Annotated[list[str], 2] = field(default_factory=list)
    """NAME=value."""
    work_dir: Annotated[str | None, 3] = None
    """Where the tasks run."""
    has_umask: Annotated[bool, 4] = False
    """Without it the umask is 022."""
    umask: Annotated[int, 5] = 0
    """The tasks' umask."""
    limits: Annotated[list[ResourceLimit], 6] = field(default_factory=list)
    """The submitter's limits."""
    input: Annotated[TaskStream | None, 7] = None
    """Absent means from srun, to every task."""
    output: Annotated[TaskStream | None, 8] = None
    """Absent means to srun."""
    error: Annotated[TaskStream | None, 9] = None
    """Absent means to srun; or to the file, if output is a file."""
    open_mode: Annotated[OpenMode, 10] = OpenMode.zero()
    """For files."""
    label: Annotated[bool, 11] = False
    """Begin each line in a file with the task's rank. srun labels what it gets itself."""
    unbuffered: Annotated[bool, 12] = False
    """Send output as it comes, not in whole lines."""
    terminal: Annotated[bool, 13] = False
    """Give task 0 a pseudo-terminal, and the others /dev/null."""
    rows: Annotated[int, 14] = 0
    """Its height."""
    columns: Annotated[int, 15] = 0
    """Its width."""
    programs: Annotated[list[Program], 16] = field(default_factory=list)
    """Replaces argv, for --multi-prog."""
    task_prolog: Annotated[str | None, 17] = None
    """Run before each task."""
    task_epilog: Annotated[str | None, 18] = None
    """Run after each task."""
    login_environment: Annotated[bool, 19] = False
    """Begin with the user's login environment, under the variables above."""
    file: Annotated[FileCopy | None, 20] = None
    """Write this file, and run nothing."""
    preserve_environment: Annotated[bool, 21] = False
    """Leave SLURM_NNODES and SLURM_NTASKS as they are in environment."""
    limits_chosen: Annotated[bool, 40] = False
    """--propagate chose the limits, so the cluster withholds none of them."""
    sample_seconds: Annotated[int, 41] = 0
    """--acctg-freq. INFINITE32 is never."""
    oom_kill_step: Annotated[Choice, 42] = Choice.zero()
    """--oom-kill-step."""
    mpi: Annotated[MpiType, 50] = MpiType.zero()
    """--mpi."""
    login_seconds: Annotated[int, 140] = 0
    """--get-user-env: how long the login may take."""
    tells_progress: Annotated[bool, 141] = False
    """--slurmd-debug: the supervisor tells srun what it does."""
    binding: Annotated[BindingRequest | None, 160] = None
    """Absent if no option asks for any."""
    keeper: Annotated[SessionKeeper | None, 218] = None
    """Supervise this session, and run nothing."""
    plugin_options: Annotated[list[str], 222] = field(default_factory=list)
    """As a job's, which they override."""
    packs_output: Annotated[bool, 253] = False
    """The launching client takes output that is compressed: see step_report."""


@dataclass(kw_only=True, repr=False)
class StepPiece(Record):
    """What a heterogeneous step asks of one component of its job, or of some nodes of a plain job."""
    step: Annotated[StepRequest | None, 1] = None
    """What it asks for."""
    has_group: Annotated[bool, 2] = False
    """Without it, the group is the piece's own place among the pieces."""
    group: Annotated[int, 3] = 0
    """--het-group: which component."""


@dataclass(kw_only=True, repr=False)
class StepCreate(Request["StepGranted"]):
    """Makes a step in a running job, and ties it to the asker's connection unless untied is set. If the job has no room now, this waits up to patience_ms and then fails as busy."""
    TAG = 40
    job_id: Annotated[int, 1] = 0
    """The job."""
    step: Annotated[StepRequest | None, 2] = None
    """What it asks for, unless it has pieces."""
    patience_ms: Annotated[int, 3] = 0
    """How long to wait for room."""
    untied: Annotated[bool, 4] = False
    """The asker's connection is tied to the whole job already."""
    pieces: Annotated[list[StepPiece], 140] = field(default_factory=list)
    """Made all at once, as a step each."""


@dataclass(kw_only=True, repr=False)
class StepJoin(Request["StepGranted"]):
    """Asks for a credential to attach to a step, or to copy a file to the nodes of a job or step. Allowed for the job's owner and for root."""
    TAG = 41
    job: Annotated[JobRef | None, 1] = None
    """The job, and the step."""
    purpose: Annotated[Purpose, 2] = Purpose.zero()
    """Attach or copy."""
    command_hash: Annotated[bytes, 3] = b""
    """For a copy: of the encoded step_command."""


@dataclass(kw_only=True, repr=False)
class StepGranted(Message):
    """The credential, to pass to tree_open."""
    TAG = 42
    grant: Annotated[Grant | None, 1] = None
    """It holds the job and the step."""
    others: Annotated[list[Grant], 140] = field(default_factory=list)
    """For the pieces after the first."""


@dataclass(kw_only=True, repr=False)
class StepQuery(Request["JobPage"]):
    """Lists running steps, with their jobs."""
    TAG = 43
    filter: Annotated[JobFilter | None, 1] = None
    """Which."""
    hidden: Annotated[bool, 2] = False
    """Include those in hidden partitions."""
    after: Annotated[int, 3] = 0
    """The previous page's next."""


@dataclass(kw_only=True, repr=False)
class TreeOpen(Request["Ack"]):
    """Makes this door the root of a tree over the credential's nodes, and starts the work where it has not started. Repeat it on a new connection to get the same step back."""
    TAG = 50
    grant: Annotated[Grant | None, 1] = None
    """Its serial names the tree, which is called a channel below."""
    command: Annotated[bytes, 2] = b""
    """An encoded step_command; empty for attach."""


@dataclass(kw_only=True, repr=False)
class Trigger(Record):
    """A trigger, or one firing of it whose program has yet to end. The controller fills in from id on."""
    kinds: Annotated[int, 1] = 0
    """A bit for each trigger_kind."""
    job_id: Annotated[int, 2] = 0
    """The job, or the one whose nodes are meant."""
    nodes: Annotated[str | None, 3] = None
    """Folded; absent for all."""
    offset: Annotated[int, 4] = 0
    """Seconds from the event to the program."""
    program: Annotated[str | None, 5] = None
    """An absolute path and its arguments, parted by spaces."""
    permanent: Annotated[bool, 6] = False
    """It stays when it has fired."""
    id: Annotated[int, 7] = 0
    """As strigger shows it."""
    uid: Annotated[int, 8] = 0
    """Who set it, and runs the program."""
    user: Annotated[str | None, 9] = None
    """That user's name."""
    serial: Annotated[int, 10] = 0
    """Its key in the store."""
    due_time: Annotated[int, 11] = 0
    """Set in a firing: when the program runs."""
    argument: Annotated[str | None, 12] = None
    """In a firing: the job's id or the nodes."""
    fired_time: Annotated[int, 13] = 0
    """For time and idle: the moment that it last fired for."""
    has_begun: Annotated[bool, 14] = False
    """In a firing: the program has been asked for."""


@dataclass(kw_only=True, repr=False)
class TriggerSet(Request["TriggerList"]):
    """Sets a trigger, and answers with it."""
    TAG = 692
    trigger: Annotated[Trigger | None, 1] = None
    """What to wait for, and what to run."""


@dataclass(kw_only=True, repr=False)
class TriggerFilter(Record):
    """Chooses triggers. Zero means any."""
    id: Annotated[int, 1] = 0
    """By id."""
    job_id: Annotated[int, 2] = 0
    """By job."""
    has_uid: Annotated[bool, 3] = False
    """By who set them."""
    uid: Annotated[int, 4] = 0
    """That user."""


@dataclass(kw_only=True, repr=False)
class TriggerQuery(Request["TriggerList"]):
    """Lists the triggers that wait or are due, in the order in which they were stored."""
    TAG = 693
    filter: Annotated[TriggerFilter | None, 1] = None
    """Which."""
    after: Annotated[int, 2] = 0
    """The previous page's next."""


@dataclass(kw_only=True, repr=False)
class TriggerList(Message):
    """Some triggers."""
    TAG = 694
    triggers: Annotated[list[Trigger], 1] = field(default_factory=list)
    """They."""
    next: Annotated[int, 2] = 0
    """Pass this as after to get more; zero at the end."""


@dataclass(kw_only=True, repr=False)
class TriggerClear(Request["Ack"]):
    """Deletes triggers: the caller's own, or anybody's for an admin. Fails if there are none."""
    TAG = 695
    filter: Annotated[TriggerFilter | None, 1] = None
    """Which. It must name something."""


@dataclass(kw_only=True, repr=False)
class TaskSpread(Record):
    """One gauge over some tasks. Tasks are named by rank, and nodes by their place in the step."""
    total: Annotated[int, 1] = 0
    """Of all of them."""
    most: Annotated[int, 2] = 0
    """The highest that one reached."""
    most_task: Annotated[int, 3] = 0
    """Which."""
    most_node: Annotated[int, 4] = 0
    """Where."""
    least: Annotated[int, 5] = 0
    """The highest that the most modest one reached."""
    least_task: Annotated[int, 6] = 0
    """Which."""
    least_node: Annotated[int, 7] = 0
    """Where."""


@dataclass(kw_only=True, repr=False)
class Usage(Record):
    """What tasks used, with all that they started."""
    user_us: Annotated[int, 1] = 0
    """CPU time in user mode, in microseconds."""
    system_us: Annotated[int, 2] = 0
    """CPU time in the kernel."""
    tasks: Annotated[int, 100] = 0
    """How many were measured."""
    spreads: Annotated[list[TaskSpread], 101] = field(default_factory=list)
    """By gauge. Those of GPUs are absent unless a driver reported them."""


@dataclass(kw_only=True, repr=False)
class NodeProcesses(Record):
    """The processes of a step on one node."""
    node: Annotated[int, 1] = 0
    """Its place in the step."""
    pids: Annotated[list[int], 2] = field(default_factory=list)
    """Their ids."""


@dataclass(kw_only=True, repr=False)
class UsageQuery(Request["UsageNow"]):
    """Has each node of a running step measure it. Allowed for those who may manage the job."""
    TAG = 390
    WAITS = True
    job: Annotated[JobRef | None, 1] = None
    """The job and the step."""
    pids: Annotated[bool, 2] = False
    """List its processes too."""


@dataclass(kw_only=True, repr=False)
class UsageNow(Message):
    """What a step uses. The totals of sizes are those of this moment."""
    TAG = 391
    usage: Annotated[Usage | None, 1] = None
    """Over the nodes that answered."""
    processes: Annotated[list[NodeProcesses], 2] = field(default_factory=list)
    """If they were asked for."""
    silent: Annotated[str | None, 3] = None
    """The nodes that did not answer in time."""


@dataclass(kw_only=True, repr=False)
class WhyLine(Record):
    """A sentence or two, for people. They can hold names that users chose."""
    kind: Annotated[WhyKind, 1] = WhyKind.zero()
    """What it tells."""
    text: Annotated[str | None, 2] = None
    """The words. Times in them are relative, as in `in 2 hours`."""
    command: Annotated[str | None, 3] = None
    """A shell command that makes the change or follows the advice."""
    time: Annotated[int, 4] = 0
    """The moment that it speaks of, to be shown in the reader's zone; or zero."""


@dataclass(kw_only=True, repr=False)
class WhyQuery(Request["WhyAnswer"]):
    """Asks about a job of any age, or a node. What PrivateData hides is left out, or refused as unknown."""
    TAG = 690
    job: Annotated[JobRef | None, 1] = None
    """The job. An array's id means its waiting tasks, while there are any."""
    node: Annotated[str | None, 2] = None
    """Or the node."""
    no_changes: Annotated[bool, 3] = False
    """Do not look for changes that would start the job, which is most of the work."""


@dataclass(kw_only=True, repr=False)
class WhyAnswer(Message):
    """An explanation."""
    TAG = 691
    subject: Annotated[str | None, 1] = None
    """The job as squeue names it, or the node."""
    state: Annotated[str | None, 2] = None
    """As squeue or sinfo spell it."""
    reason: Annotated[str | None, 3] = None
    """Likewise."""
    start_time: Annotated[int, 4] = 0
    """When a pending job should start; zero if that cannot be told."""
    lines: Annotated[list[WhyLine], 5] = field(default_factory=list)
    """In the order of their kinds."""


@dataclass(kw_only=True, repr=False)
class Dependency(Record):
    """One condition of a --dependency."""
    kind: Annotated[DependencyKind, 1] = DependencyKind.zero()
    """What it waits for."""
    job_id: Annotated[int, 2] = 0
    """The job, or the array."""
    is_array: Annotated[bool, 3] = False
    """That is an array's id."""
    has_task: Annotated[bool, 4] = False
    """Only one task of it is meant."""
    task: Annotated[int, 5] = 0
    """Which."""
    minutes: Annotated[int, 6] = 0
    """For after: how much later."""
    fate: Annotated[int, 7] = 0
    """The serial of the fate that decides it; zero for singleton, and once it is known never to be met."""


@dataclass(kw_only=True, repr=False)
class License(Record):
    """Something that is counted across the cluster."""
    name: Annotated[str | None, 1] = None
    """As in Licenses."""
    count: Annotated[int, 2] = 0
    """How many there are, or are asked for."""
    used: Annotated[int, 3] = 0
    """How many jobs hold."""
    reserved: Annotated[int, 80] = 0
    """How many active reservations have."""


@dataclass(kw_only=True, repr=False)
class JobRequeue(Request["JobResults"]):
    """Has batch jobs that run or have ended run again."""
    TAG = 130
    filter: Annotated[JobFilter | None, 1] = None
    """Which."""
    hold: Annotated[bool, 2] = False
    """Hold them."""
    special_exit: Annotated[bool, 3] = False
    """With hold: show them as SPECIAL_EXIT."""
    incomplete: Annotated[bool, 4] = False
    """Leave out those that have ended."""


@dataclass(kw_only=True, repr=False)
class LicenseQuery(Request["LicenseList"]):
    """Asks for the cluster's licenses."""
    TAG = 131


@dataclass(kw_only=True, repr=False)
class LicenseList(Message):
    """The licenses, in the order of the settings."""
    TAG = 132
    licenses: Annotated[list[License], 1] = field(default_factory=list)
    """With their use."""
    cluster: Annotated[str | None, 2] = None
    """ClusterName."""
