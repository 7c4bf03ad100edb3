/* A cluster as a monitor last saw it. There is no I/O in this. A zeroed picture is empty. */
#pragma once

#include "cli/monitor/sums.h"
#include "schemas/settings/settings.h"

enum { RECENT_EVENTS = 64, MAX_JOB_ORDERS = 16 };

/* What is read anew as a whole. The records are clones. */
struct scenery {
    struct seen_node *nodes; /* in the order of the settings */
    struct partition **partitions;
    struct reservation **reservations;
    size_t node_count, partition_count, reservation_count;
    struct arena arena;
};

struct job_list {
    struct seen_job **items;
    size_t count;
};

struct picture {
    uint64_t version; /* rises whenever anything below may have changed */
    char *trouble;    /* why the last reading failed, or NULL */
    int64_t read_at;  /* when one last succeeded, by the controller's clock; zero for never */
    int64_t skew;     /* the controller's clock, less ours */
    bool is_answered; /* the last question for the next two was, even if others failed */
    struct metrics *totals;
    struct controller_status *pair;

    struct scenery scenery;
    struct job_list jobs;                     /* in no order */
    struct seen_job **orders[MAX_JOB_ORDERS]; /* the same, as search.c has sorted them so far */
    struct sums sums;
    struct event *recent[RECENT_EVENTS]; /* newest first, and then NULL */
};

void scenery_add_nodes(struct scenery *scenery, const struct node_page *page);
void scenery_release(struct scenery *scenery);
void job_list_release(struct job_list *jobs);

/* Takes both, and leaves them empty. The fresh jobs replace those that have these ids or are in
 * these arrays, or with NULL replace all. Sorts the ids. */
void picture_renew(struct picture *picture, struct scenery *scenery, struct job_list *fresh,
                   uint32_t *ids, size_t id_count);

void picture_note_event(struct picture *picture, const struct event *event);
void picture_forget_events(struct picture *picture);
void picture_release(struct picture *picture);

int64_t picture_now(const struct picture *picture); /* by the controller's clock */
bool picture_hides(const struct picture *picture, uint32_t privacy);
