/* Reading the tables that tell of periods. */
#pragma once

#include "controller/store/layout.h"

/* The period is borrowed for the call. False stops the walk. */
typedef bool period_visitor(void *context, uint64_t key, const struct past_period *period);

/* Visits those above a key, in order. Returns the last key if it was stopped, and else zero. */
uint64_t periods_visit(struct database *database, enum table table, uint64_t after,
                       period_visitor *visit, void *context);
