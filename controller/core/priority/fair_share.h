/* Each association's fair share factor, from the shares and the usage of the whole tree. */
#pragma once

struct core;

struct fair_share {
    double factor; /* from 0 to 1. In Fair Tree only users have one. */
    double shares; /* in Fair Tree a fraction of its siblings', and else of the cluster */
    double raw_usage;
    double usage;     /* a fraction of the cluster's */
    double effective; /* the usage that the formula goes by */
    double level;     /* Fair Tree's: shares over effective usage */

    /* What it competes under: the nearest account above it that is not Fairshare=parent. */
    struct fair_share *above;
    double shares_below, usage_below; /* of those that compete under it */
};

/* By Fair Tree, the classic formula or the depth-oblivious one, as the settings say. */
void fair_share_compute(struct core *core);
