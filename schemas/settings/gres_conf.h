/* The lines of gres.conf, and how they and Gres= make a node's devices. */
#pragma once

#include "schemas/settings/keys.h"
#include "schemas/values/hostlist.h"

enum detection { DETECTION_UNSAID, DETECTION_OFF, DETECTION_ON };

struct gres_line {
    const char *nodes, *name, *type, *cores;
    struct hostlist files;
    bool is_one_device; /* MultipleFiles */
    uint64_t count;     /* zero if not given */
    uint32_t variables;
    bool count_only;
    enum choice one_sharing;
    enum detection detection;
    struct place place;
};

struct gres_lines {
    const struct gres_line **items; /* for free() */
    size_t count;
};

/* Sets the node's devices, given the lines that apply to it. */
int declare_devices(struct settings *settings, struct node_declaration *node,
                    const struct gres_lines *lines, struct error *error);
