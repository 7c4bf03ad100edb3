#include "nodes/step/report_queue.h"

#include "schemas/base/memory.h"

enum { STEP_WINDOW = 64 << 20, MIN_WINDOW = 64 << 10, MAX_WINDOW = 2 << 20, ACKS_PER_WINDOW = 4 };

struct queued_report {
    struct queued_report *next;
    struct step_report report;
    size_t size;    /* as it counts against the window: what the client has to hold */
    char content[]; /* its data, then its text */
};

size_t report_window(uint32_t node_count)
{
    size_t share = STEP_WINDOW / (node_count ? node_count : 1);
    if (share < MIN_WINDOW)
        return MIN_WINDOW;
    return share > MAX_WINDOW ? MAX_WINDOW : share;
}

static void drop_first(struct report_queue *queue)
{
    struct queued_report *first = queue->first;
    if (first == queue->unsent)
        queue->unsent = first->next;
    else
        queue->in_flight -= first->size;
    queue->held -= first->size;
    queue->first = first->next;
    free(first);
}

void report_queue_trim(struct report_queue *queue, size_t size)
{
    while (queue->first && queue->held > size)
        drop_first(queue);
}

void report_queue_release(struct report_queue *queue)
{
    report_queue_trim(queue, 0);
}

void report_queue_add(struct report_queue *queue, const struct step_report *report)
{
    size_t data_size = report->data.size, text_size = report->text ? strlen(report->text) + 1 : 0;
    size_t size = sizeof(struct queued_report) + data_size + text_size;
    struct queued_report *item = xmalloc(size);
    *item = (struct queued_report){ .report = *report, .size = size + report->plain_size };
    item->report.sequence = ++queue->last_sequence;
    if (data_size > 0)
        item->report.data.data = memcpy(item->content, report->data.data, data_size);
    if (report->text)
        item->report.text = memcpy(item->content + data_size, report->text, text_size);

    *(queue->first ? &queue->last->next : &queue->first) = item;
    queue->last = item;
    if (!queue->unsent)
        queue->unsent = item;
    queue->held += item->size;
}

bool report_queue_next(struct report_queue *queue, struct step_report *out)
{
    const struct queued_report *item = queue->unsent;
    if (!item || queue->in_flight >= queue->window)
        return false;
    *out = item->report;
    queue->unsent = item->next;
    queue->in_flight += item->size;
    queue->since_ack_wanted += item->size;
    /* The last that was ever sent asks too, when it is repeated: its answer may have been lost. */
    out->wants_ack = queue->since_ack_wanted >= queue->window / ACKS_PER_WINDOW ||
                     out->sequence == queue->last_sent;
    if (out->wants_ack)
        queue->since_ack_wanted = 0;
    if (out->sequence > queue->last_sent)
        queue->last_sent = out->sequence;
    return true;
}

void report_queue_acknowledge(struct report_queue *queue, uint64_t sequence)
{
    if (sequence > queue->last_sent)
        sequence = queue->last_sent;
    while (queue->first && queue->first->report.sequence <= sequence)
        drop_first(queue);
}

void report_queue_rewind(struct report_queue *queue)
{
    queue->unsent = queue->first;
    queue->in_flight = queue->since_ack_wanted = 0;
}

void report_queue_copy(const struct report_queue *from, struct report_queue *to)
{
    for (const struct queued_report *item = from->first; item; item = item->next)
        report_queue_add(to, &item->report);
}
