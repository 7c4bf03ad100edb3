/* For commands that may end the job in which they run. */
#pragma once

/* A job's SIGTERM can overtake the reply to the request that caused it, and tools such as submitit
 * take the command's death for a refusal. So inside a job, SIGTERM from now on leaves the command a
 * few seconds to finish. */
void outlast_own_job(void);
