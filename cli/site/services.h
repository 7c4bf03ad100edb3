/* Starting a host's daemons: through systemd where that runs and has their units, else directly. */
#pragma once

#include "cli/site/host.h"

int service_stop(enum service service, struct error *error);
/* Starts anew the daemons that this host has passports for, or with `only_missing` those of them
 * that do not run. Returns once its door has reached the controller. */
int services_start(bool only_missing, struct error *error);
void services_tell_how_to_start(void);

/* Waits until the node has registered with its hardware, and prints that. */
int site_await_node(const char *name, struct error *error);
