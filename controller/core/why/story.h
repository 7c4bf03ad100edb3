/* An explanation as it is written, and the words for amounts. It needs no core. */
#pragma once

#include "schemas/base/arena.h"
#include "schemas/messages.h"

/* Of a list of jobs or the like, so many are named. */
enum { NAMED_IN_A_STORY = 3 };

struct story {
    struct arena *arena; /* has all of its texts */
    int64_t now;
    const char *subject, *state, *reason;
    int64_t start_time;
    const char *prefix; /* for the causes that follow, if they hold for a part of the job */
    struct why_line lines[MAX_WHY_LINES];
    size_t count;
};

/* Returns the line, for its command or time. One that has been said already is not added again. */
struct why_line *narrate(struct story *story, enum why_kind kind, const char *format, ...)
    PRINTF_LIKE(3, 4);
/* In the story's arena, with its lines in the order of their kinds. */
struct why_answer story_finish(const struct story *story);

const char *span_words(const struct story *story, int64_t seconds);   /* 2 hours 5 minutes */
const char *moment_words(const struct story *story, int64_t time);    /* in 3 days, 1 minute ago */
const char *limit_words(const struct story *story, uint32_t minutes); /* 1:30:00 */
const char *time_limit_words(const struct story *story, uint32_t minutes); /* no time limit */
const char *size_words(const struct story *story, uint64_t mebibytes);
const char *count_words(const struct story *story, uint64_t count, const char *noun); /* 2 nodes */
const char *job_words(const struct story *story, const struct job *job);              /* 17_3 */
/* For a command, where an array's id alone would reach its other tasks too. NULL if too long. */
const char *job_operand(const struct story *story, const struct job *job);
/* What a user wrote, or a list of nodes, cut to a length that a sentence can bear. */
const char *clipped(const struct story *story, const char *text);
