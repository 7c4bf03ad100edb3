/* What pam_sluice and sluice-session agree on. The program is run as
 *
 *   sluice-session UID ORIGIN DOOR [SESSION_PID]
 *
 * with an empty word for what is not known, and writes one answer to its standard output. */
#pragma once

#include <stdint.h>

struct session_answer {
    uint32_t job_id; /* zero if the user is refused */
    char reason[508];
};
