/* Carries the cluster's steady clock across a controller's restarts, in a file beside the store. */
#pragma once

#include "schemas/wire/wire.h"

struct steady {
    bool is_known; /* or else, after a reboot, it is guessed from the wall clock */
    char *path, *boot_id;
    struct steady_bearing noted;
};

/* Sets the clock. */
void steady_recall(struct steady *steady, const char *folder);
void steady_release(struct steady *steady);

void steady_learn(struct steady *steady, int64_t now_us);
/* Writes the file if either clock has been set. Cheap enough for each round. */
void steady_note(struct steady *steady);
