/* The slurm.conf that a local cluster is started from. */
#pragma once

#include "schemas/base/buffer.h"
#include "schemas/settings/settings.h"

struct conf {
    struct settings *settings;
    struct buffer text; /* with the files that it includes written out in place */
};

int conf_read(const char *path, struct conf *out, struct error *error);

/* Nodes n1 to nN that each claim this machine's hardware; with 0, one node named after it. */
int conf_invent(uint32_t node_count, struct conf *out, struct error *error);

bool conf_is_live(const struct conf *conf, const char *folder);

/* Makes it the live copy. An earlier one is kept as slurm.conf.old. */
int conf_install(const struct conf *conf, const char *folder, struct error *error);

void conf_release(struct conf *conf);
