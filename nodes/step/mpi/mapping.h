/* PMI_process_mapping, from which MPICH learns which ranks share a node. */
#pragma once

#include "schemas/base/buffer.h"

/* Adds a text such as (vector,(0,2,4),(2,1,3)): from node 0, two nodes with four ranks each; then
 * from node 2, one with three. Readers begin it again while ranks are left. False if it would have
 * more than `limit` bytes. */
bool mapping_format(const uint32_t *task_nodes, size_t count, size_t limit, struct buffer *out);
