/* The settings for binding and for the network's topology, and topology.conf. */
#pragma once

#include "schemas/settings/reading.h"

enum { DEFAULT_SWITCH_WAIT = 300 };

extern const struct value_type task_parameters_value, topology_plugin_value,
    scheduler_parameters_value, cpu_bind_value;

/* Checks what a NodeName line keeps for the system against its hardware. */
int check_reserved(struct settings *settings, struct node_line *line, struct error *error);

/* Reads the topology.conf beside `conf`, if slurm.conf asks for it. The nodes must be finished. */
int finish_topology(struct reading *reading, const char *conf, struct error *error);
