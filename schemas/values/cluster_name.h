/* Naming a cluster: in an envelope, in the environment, and by its controllers. Case is of no
 * account. */
#pragma once

#include "schemas/base/error.h"

/* NAME:HOST:PORT:RPC_VERSION, of which only the name is read. */
#define WORKING_CLUSTER "SLURM_WORKING_CLUSTER"

/* Where Slurm shows a version of its protocol. Ours needs none, since readers skip what is new. */
enum { RPC_VERSION = 0 };

/* What stands for the name in an envelope. Zero for NULL. */
uint64_t cluster_tag(const char *name);

/* The name that WORKING_CLUSTER begins with, for free(); or NULL. */
char *cluster_name_of_working(void);

/* Whether these are its controllers, in this order. */
bool cluster_link_has_contacts(const struct cluster_link *link, const struct contact *contacts,
                               size_t count);

/* Where that controller of it is reached from here. */
const char *cluster_link_address(const struct cluster_link *link, size_t controller);
