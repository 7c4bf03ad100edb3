/* Which of the jobs and steps that are offered for import the store lacks. */
#pragma once

#include "controller/store/database.h"

/* Leaves only those in the import. A run that is there stays if it gains steps, with its serial;
 * the others have none. */
int novelty_sift(struct database *database, struct history_import *import, struct arena *arena,
                 struct error *error);
