#include "controller/server/withholding.h"

#include "schemas/settings/settings.h"

static uint32_t privacy_of(const struct event *event, const struct audience *reader)
{
    switch (event->topic) {
    case TOPIC_JOB:
    case TOPIC_STEP:
        return reader->uid == event->uid ||
                       (event->account && names_have(reader->accounts, event->account))
                   ? 0
                   : PRIVATE_JOBS;
    case TOPIC_NODE:
        return PRIVATE_NODES | PRIVATE_EVENTS;
    case TOPIC_PARTITION:
        return PRIVATE_PARTITIONS;
    case TOPIC_RESERVATION:
        return PRIVATE_RESERVATIONS;
    case TOPIC_CLUSTER:
        return 0;
    default: /* what admins did may touch on anything */
        return PRIVATE_ALL;
    }
}

void events_withhold(struct event *events, size_t count, const struct audience *reader)
{
    for (size_t i = 0; reader->hidden && i < count; i++)
        if (reader->hidden & privacy_of(&events[i], reader))
            events[i] = (struct event){ .sequence = events[i].sequence,
                                        .topic = events[i].topic,
                                        .withheld = true };
}
