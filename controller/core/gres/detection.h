/* Holds the GPUs that a node has found against those that are declared for it. */
#pragma once

#include "schemas/settings/settings.h"

/* The node's devices with what was found filled in, for free(); NULL if that adds nothing. A node
 * that is declared without GPUs has all that it found. */
struct device *detection_complete(const struct node_declaration *node, const struct device *found,
                                  size_t found_count, size_t *count);

/* How many GPUs the node should find. Those of a make that it cannot look for are not counted. */
size_t detection_expected(const struct node_declaration *node);

bool detection_differs(const struct node_memory *a, const struct node_memory *b); /* in devices */
