/* What scontrol creates, updates and deletes. Each amendment is read like a line after the last of
 * slurm.conf, by the same keys and with the same checks. */
#pragma once

#include "schemas/settings/settings.h"

/* New settings: the same files with one more amendment. */
struct settings *settings_amend(const struct settings *settings, const struct amendment *amendment,
                                struct error *error);

/* New settings from the files on disk. Created nodes stay, and other amendments are dropped with a
 * warning; but `as_restart` keeps all if no file has changed. */
struct settings *settings_reload(const struct settings_version *version, const char *path,
                                 bool as_restart, struct error *error);

/* NULL unless it deletes a partition. */
const char *amendment_deleted_partition(const struct amendment *amendment);

/* The key that a word stands for on a line of NodeName or PartitionName. It may be cut short if
 * that leaves no doubt; an unknown word is returned as it is. */
const char *amendment_key(const char *entity, const char *word);
