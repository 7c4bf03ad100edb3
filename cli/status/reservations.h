/* Reservations, as sinfo and scontrol list them. */
#pragma once

#include "broker/local/client.h"
#include "cli/columns/document.h"

/* All pages as one. With a name, only that one. */
const struct reservation_page *reservations_fetch(struct client *client, const char *name,
                                                  struct arena *arena, struct error *error);

void reservations_print_table(const struct reservation_page *page, bool with_header);
void reservations_print_document(const struct reservation_page *page, enum notation notation);

const char *reservation_state(const struct reservation *reservation);
