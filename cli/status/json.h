/* Jobs, nodes and partitions in the shapes of Slurm's --json, for cli/columns/document.h. */
#pragma once

#include "schemas/messages.h"

#include <jansson.h>

/* The job needs all its fields. Cluster and now are those of its page. */
json_t *job_json(const struct job *job, const char *cluster, int64_t now);
json_t *node_json(const struct node *node);
json_t *node_state_json(const struct node *node); /* ["IDLE", "DRAIN"] */
json_t *partition_json(const struct partition *partition);

json_t *setting_json(const struct setting *setting);
json_t *amount_json(const char *tres, uint64_t count); /* memory is in mebibytes */
json_t *amounts_json(const char *list);                /* of cpu=4,mem=1G; takes NULL */
