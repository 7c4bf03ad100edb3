/* The cluster's events, each exactly once and in order, whatever is dropped or restarted. */
#pragma once

#include "schemas/base/error.h"

struct event_source {
    uint64_t after;  /* the last sequence number that is not wanted; INFINITE64 for the newest */
    uint32_t topics; /* a bit for each that is wanted; none is all */
    bool follow;     /* go on after those that are stored */
    /* Returns false to end the stream. */
    bool (*take)(void *context, const struct event *event);
    void *context;
};

/* Standard output is flushed whenever the stream waits. */
int event_stream_run(const struct event_source *source, struct error *error);
