#include "controller/server/withholding.h"

#include "schemas/settings/settings.h"

static uint32_t privacy_of(const struct event *event, const struct sender *reader)
{
    switch (event->topic) {
    case TOPIC_JOB:
    case TOPIC_STEP:
        return (reader->roles & ROLE_USER) && reader->uid == event->uid ? 0 : PRIVATE_JOBS;
    case TOPIC_NODE:
        return PRIVATE_NODES | PRIVATE_EVENTS;
    case TOPIC_PARTITION:
        return PRIVATE_PARTITIONS;
    case TOPIC_CLUSTER:
        return 0;
    default:
        return PRIVATE_ALL;
    }
}

void events_withhold(struct event *events, size_t count, const struct sender *reader)
{
    for (size_t i = 0; reader->hidden && i < count; i++)
        if (reader->hidden & privacy_of(&events[i], reader))
            events[i] = (struct event){ .sequence = events[i].sequence,
                                        .topic = events[i].topic,
                                        .withheld = true };
}
