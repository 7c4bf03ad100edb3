"""Submit, watch and administer the jobs of a Sluice cluster.

import sluice

with sluice.Cluster() as cluster:
    job = cluster.submit("#!/bin/sh\\nhostname\\n", sluice.JobSpec(name="hello"))
    print(cluster.wait(job).state.label)
"""

from . import messages
from .cluster import Cluster, EventsPurged
from .door import Refused
from .messages import ErrorCode, Event, Job, JobFilter, JobSpec, JobState, Node, Topic

__all__ = [
    "Cluster",
    "ErrorCode",
    "Event",
    "EventsPurged",
    "Job",
    "JobFilter",
    "JobSpec",
    "JobState",
    "Node",
    "Refused",
    "Topic",
    "messages",
]
