/* switch/rendezvous: tells each step of an address and a port that no other step on its nodes has,
 * in the variables by which PyTorch's ranks find each other.
 *
 *     SwitchType=switch/rendezvous
 *     SwitchParameters=ports_per_step=1 */
#include <sluice/plugin.h>
#include <stdio.h>

static int step_begin(struct sluice_host *host, struct sluice_step *step)
{
    if (!step->port_count || step->variable(step, "MASTER_PORT"))
        return 0;
    char port[16];
    snprintf(port, sizeof port, "%u", step->first_port);
    step->set_variable(step, "MASTER_ADDR", step->first_node);
    step->set_variable(step, "MASTER_PORT", port);
    return 0;
}

const struct sluice_switch_plugin sluice_switch_plugin = {
    .plugin = { .version = SLUICE_SWITCH_VERSION },
    .step_begin = step_begin,
};
