#include "controller/core/output.h"

#include "controller/core/cluster/users.h"
#include "schemas/wire/wire.h"

#include <stdio.h>

enum { SERIALS_RESERVED = 1024 };

void store(struct core *core, enum table table, uint64_t key, const void *record)
{
    core->effects.put(core->effects.context, table, key, record);
}

/* A restart skips what is left of the reserve, so most serials cost no record. */
uint64_t take_serial(struct core *core)
{
    if (core->next_serial >= core->counters.next_serial) {
        core->counters.next_serial = core->next_serial + SERIALS_RESERVED;
        store(core, TABLE_COUNTERS, 0, &core->counters);
    }
    return core->next_serial++;
}

struct bytes keep_content(struct core *core, struct bytes content)
{
    if (!content.size)
        return content;
    struct hash hash = hash_of(content);
    core->effects.put_content(core->effects.context, hash_bytes(&hash), content);
    return arena_bytes(&core->scratch, hash_bytes(&hash));
}

void answer(struct core *core, const struct asker *asker, const struct wire_type *type,
            const void *body)
{
    core->effects.reply(core->effects.context, asker,
                        &(struct reply){ .type = type, .body = body });
}

void acknowledge(struct core *core, const struct asker *asker)
{
    answer(core, asker, &ack_type, &(struct ack){ 0 });
}

void refuse(struct core *core, const struct asker *asker, const struct error *error)
{
    answer(core, asker, &failure_type,
           &(struct failure){ .code = error->code, .message = error->message });
}

void command_node(struct core *core, struct live_node *node, const struct wire_type *type,
                  const void *body)
{
    if (!node->registered)
        return;
    node->commands++;
    core->effects.command(core->effects.context, node->declared->name, type, body);
}

void announce(struct core *core, struct event event)
{
    char name[sizeof "4294967295"];
    event.time_us = core->now.wall_us;
    if (core->actor) {
        event.actor_uid = core->actor->uid;
        event.actor = user_name_of(core, event.actor_uid);
        snprintf(name, sizeof name, "%u", event.actor_uid);
        event.actor = event.actor ? event.actor : name;
    }
    core->effects.event(core->effects.context, &event);
}

static struct event event_about(const struct job *job)
{
    return (struct event){ .job_id = job->id,
                           .array_job_id = job->array_job_id,
                           .array_task_id = job->array_task_id,
                           .user = job->user,
                           .uid = job->uid,
                           .account = job->spec->account,
                           .partition = job->partition };
}

void announce_job(struct core *core, const struct job *job, const char *change)
{
    struct event event = event_about(job);
    event.topic = TOPIC_JOB;
    event.state = change ? "UPDATED" : wire_enum_label(&job_state_enum, job_as_it_fares(job).state);
    event.name = job->spec->name;
    event.array_pending = job->array_pending;
    event.nodes = job->placement ? job->placement->nodes : NULL;
    event.wait_status = job->wait_status;
    event.detail = change;
    if (!change && job->reason)
        event.detail = wire_enum_label(&job_reason_enum, job->reason);
    announce(core, event);
}

void announce_step(struct core *core, const struct job *job, const struct step *step)
{
    struct event event = event_about(job);
    event.topic = TOPIC_STEP;
    event.state = wire_enum_label(&job_state_enum, step->state);
    event.step_id = step->id;
    event.name = step->name;
    event.nodes = step->placement->nodes;
    event.wait_status = step->wait_status;
    announce(core, event);
}

void note(struct core *core, const char *format, ...)
{
    SCOPED_BUFFER(line);
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&line, format, arguments);
    va_end(arguments);
    core->effects.log(core->effects.context, buffer_text(&line));
}
