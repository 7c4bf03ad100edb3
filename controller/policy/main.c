/* sluice-policy: runs the site's job_submit and sched plugins for the controller, which ends it if
 * one takes too long. */
#include "broker/plugins/service.h"
#include "controller/policy/policy.h"

int main(void)
{
    static const struct service_row rows[] = { { &plugins_start_type, policy_start },
                                               { &request_vet_type, policy_vet },
                                               { &pass_begin_type, policy_begin_pass } };
    return service_run(rows, COUNT_OF(rows));
}
