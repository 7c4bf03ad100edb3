#include "cli/monitor/picture.h"

#include "schemas/values/timestamp.h"
#include "schemas/wire/wire.h"

void scenery_add_nodes(struct scenery *scenery, const struct node_page *page)
{
    for (size_t i = 0; i < page->partitions_count; i++)
        APPEND(scenery->partitions, scenery->partition_count,
               wire_clone(&partition_type, &page->partitions[i]));
    for (size_t i = 0; i < page->nodes_count; i++)
        APPEND(scenery->nodes, scenery->node_count,
               seen_node_of(wire_clone(&node_type, &page->nodes[i]), &scenery->arena));
}

void scenery_release(struct scenery *scenery)
{
    for (size_t i = 0; i < scenery->node_count; i++)
        free((void *)scenery->nodes[i].record);
    for (size_t i = 0; i < scenery->partition_count; i++)
        free(scenery->partitions[i]);
    for (size_t i = 0; i < scenery->reservation_count; i++)
        free(scenery->reservations[i]);
    free(scenery->nodes);
    free(scenery->partitions);
    free(scenery->reservations);
    arena_release(&scenery->arena);
    *scenery = (struct scenery){ 0 };
}

void job_list_release(struct job_list *jobs)
{
    for (size_t i = 0; i < jobs->count; i++)
        free(jobs->items[i]);
    free(jobs->items);
    *jobs = (struct job_list){ 0 };
}

static int compare_ids(const void *left, const void *right)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

static void keep_others(struct job_list *old, struct job_list *fresh, uint32_t *ids, size_t count)
{
    qsort(ids, count, sizeof *ids, compare_ids);
    for (size_t i = 0; i < old->count; i++) {
        struct seen_job *job = old->items[i];
        if (bsearch(&job->id, ids, count, sizeof *ids, compare_ids) ||
            (job->array_job_id &&
             bsearch(&job->array_job_id, ids, count, sizeof *ids, compare_ids)))
            continue;
        APPEND(fresh->items, fresh->count, job);
        old->items[i] = NULL;
    }
}

static void forget_jobs(struct picture *picture)
{
    job_list_release(&picture->jobs);
    for (size_t i = 0; i < MAX_JOB_ORDERS; i++) {
        free(picture->orders[i]);
        picture->orders[i] = NULL;
    }
}

void picture_renew(struct picture *picture, struct scenery *scenery, struct job_list *fresh,
                   uint32_t *ids, size_t id_count)
{
    sums_release(&picture->sums);
    scenery_release(&picture->scenery);
    picture->scenery = *scenery;
    *scenery = (struct scenery){ 0 };
    if (!ids || id_count) {
        if (ids)
            keep_others(&picture->jobs, fresh, ids, id_count);
        forget_jobs(picture);
        picture->jobs = *fresh;
        *fresh = (struct job_list){ 0 };
    }
    picture->sums = sums_of(picture);
}

void picture_note_event(struct picture *picture, const struct event *event)
{
    free(picture->recent[RECENT_EVENTS - 1]);
    memmove(picture->recent + 1, picture->recent, (RECENT_EVENTS - 1) * sizeof(struct event *));
    picture->recent[0] = wire_clone(&event_type, event);
}

void picture_forget_events(struct picture *picture)
{
    for (size_t i = 0; i < RECENT_EVENTS; i++) {
        free(picture->recent[i]);
        picture->recent[i] = NULL;
    }
}

void picture_release(struct picture *picture)
{
    sums_release(&picture->sums);
    scenery_release(&picture->scenery);
    forget_jobs(picture);
    picture_forget_events(picture);
    free(picture->trouble);
    free(picture->totals);
    free(picture->pair);
    *picture = (struct picture){ 0 };
}

int64_t picture_now(const struct picture *picture)
{
    return timestamp_now() + picture->skew;
}

bool picture_hides(const struct picture *picture, uint32_t privacy)
{
    return picture->totals && (picture->totals->hidden & privacy);
}
