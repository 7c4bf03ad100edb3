/* A request's way through the plugins. */
#include "broker/plugins/service.h"
#include "controller/policy/policy.h"
#include "schemas/base/text.h"

/* A plugin may do what the user may not. But where the user asked for such a thing, and the plugin
 * only changed it, it stays the user's request. */
static uint32_t fields_set_by_site(const struct job_spec *asked, const struct job_spec *spec)
{
    return (!asked->priority && spec->priority ? SITE_SET_PRIORITY : 0) |
           (asked->nice >= 0 && spec->nice < 0 ? SITE_SET_NICE : 0) |
           (!asked->site_factor && spec->site_factor ? SITE_SET_FACTOR : 0) |
           (asked->hold != spec->hold ? SITE_SET_HOLD : 0);
}

static int call_plugins(struct view *view, struct view *queued, uint32_t uid, struct error *error)
{
    for (size_t i = 0; i < site_policy.submit.count; i++) {
        struct plugin *plugin = view->plugin = site_policy.submit.items[i];
        const struct sluice_job_submit_plugin *table = plugin->table;
        int result = 0;
        if (queued && table->modify) {
            queued->plugin = plugin;
            result = table->modify(&plugin->host, &view->api, &queued->api, uid);
        } else if (!queued && table->submit) {
            result = table->submit(&plugin->host, &view->api, uid);
        }
        if (plugin_outcome(plugin, result, error) < 0)
            return -1;
    }
    return 0;
}

static void ask_first_priority(struct view *view)
{
    struct plugin *plugin = view->plugin = site_policy.sched;
    const struct sluice_sched_plugin *table = plugin ? plugin->table : NULL;
    if (!table || !table->first_priority || view->spec.priority)
        return;
    uint32_t priority = table->first_priority(&plugin->host, &view->api);
    view->spec.priority = priority < INFINITE32 ? priority : INFINITE32 - 1;
}

static void submission_release(struct submission *submission)
{
    environment_release(&submission->environment);
}

static void encode_environment(struct submission *submission, struct arena *arena)
{
    SCOPED_BUFFER(encoded);
    submission->command->environment = (const char **)submission->environment.entries;
    submission->command->environment_count = submission->environment.count;
    wire_encode(&step_command_type, submission->command, &encoded);
    submission->message->command = arena_bytes(arena, buffer_bytes(&encoded));
}

static int vet_submission(const struct request_vet *vet, struct job_submit *submit,
                          struct vetting *vetting, struct arena *arena, struct error *error)
{
    OWNED(submission_release) struct submission submission = { .message = submit };
    size_t count = submit->components_count + 1;
    if (count > MAX_COMPONENTS)
        return 0; /* which the core refuses */
    if (submit->script.size)
        submit->script.data = (const uint8_t *)arena_strndup(
            arena, (const char *)submit->script.data, submit->script.size);
    struct job_spec *specs = ARENA_NEW(arena, struct job_spec, count);
    struct site_choices *choices = ARENA_NEW(arena, struct site_choices, count);
    for (size_t i = 0; i < count; i++) {
        const struct job_spec *asked = i ? &submit->components[i - 1] : submit->spec;
        const struct run_as *owner = submit->run_as ? submit->run_as : vet->caller;
        struct view view;
        view_init(&view, VIEW_REQUEST, arena);
        view.submission = &submission;
        view.owner = vet->owner;
        view.spec = *asked;
        view.defaults = vet->defaults[i];
        view.job = (struct job){ .uid = owner->uid,
                                 .gid = owner->gid,
                                 .user = vet->owner->name,
                                 .het_offset = (uint32_t)i,
                                 .het_count = count > 1 ? (uint32_t)count : 0 };
        if (call_plugins(&view, NULL, vet->caller->uid, error) < 0)
            return -1;
        ask_first_priority(&view);
        specs[i] = view.spec;
        choices[i] = (struct site_choices){ .fields = fields_set_by_site(asked, &view.spec),
                                            .admin_comment = view.job.admin_comment };
    }
    if (submission.has_new_environment)
        encode_environment(&submission, arena);
    submit->spec = specs;
    submit->components = specs + 1;
    *vetting = (struct vetting){ .jobs = choices, .jobs_count = count };
    /* The pass that decides on such a job cannot wait for a call of its own. */
    if (submit->immediate && policy_begin_pass(NULL, NULL, arena, error) < 0)
        plugin_teller(SLUICE_LOG_ERROR, error->message);
    return 0;
}

/* Adds the encoded update, as the plugins leave it for this job. */
static int vet_for_job(const struct request_vet *vet, struct job_update update,
                       const struct job *job, struct buffer *out, struct error *error)
{
    SCOPED_ARENA(arena);
    struct view view, queued;
    view_of_job(&queued, job, &arena);
    view_init(&view, VIEW_CHANGE, &arena);
    view.owner = vet->owner;
    view.job = *job;
    view.update = &update;
    for (size_t i = 0; i < update.spec_fields_count; i++) {
        const struct wire_field *field = wire_field_by_tag(&job_spec_type, update.spec_fields[i]);
        view.changed_tags[i] = update.spec_fields[i];
        if (field && update.spec)
            wire_copy_field(field, &view.spec, update.spec);
    }
    if (update.keep_nodes)
        view.spec.required_nodes = update.keep_nodes;
    if (call_plugins(&view, &queued, vet->caller->uid, error) < 0)
        return -1;
    update.spec = &view.spec;
    update.spec_fields = view.changed_tags;
    wire_encode(&job_update_type, &update, out);
    return 0;
}

/* The core makes one change to all the jobs of a request, so the plugins must agree on one. With
 * `out`, that is left there. */
static int vet_for_jobs(const struct request_vet *vet, const struct job_update *update,
                        struct buffer *out, struct error *error)
{
    OWNED(cursor_release)
    struct job_cursor cursor = { .query = { .filter = update->filter, .hidden = true },
                                 .as_caller = true };
    for (const struct job *job; (job = cursor_next(&cursor));) {
        SCOPED_BUFFER(vetted);
        if (vet_for_job(vet, *update, job, &vetted, error) < 0)
            return -1;
        if (out && !out->size)
            buffer_add(out, vetted.data, vetted.size);
        else if (out && !bytes_equal(buffer_bytes(out), buffer_bytes(&vetted)))
            return fail(error, ERROR_CODE_PLUGIN,
                        "the site's job_submit plugins change these jobs in different ways; "
                        "update one at a time");
    }
    *error = cursor.error;
    return error->code && error->code != ERROR_CODE_JOB_ID ? -1 : 0;
}

static int vet_update(const struct request_vet *vet, struct job_update *update,
                      struct vetting *vetting, struct arena *arena, struct error *error)
{
    static const struct job_spec nothing;
    const struct job_update asked = *update;
    SCOPED_BUFFER(vetted);
    if (vet_for_jobs(vet, &asked, &vetted, error) < 0)
        return -1;
    if (!vetted.size)
        return 0;
    if (wire_decode(&job_update_type, arena_bytes(arena, buffer_bytes(&vetted)), arena, update,
                    error) < 0)
        return -1;
    struct site_choices *choices = ARENA_NEW(arena, struct site_choices, 1);
    choices->fields = fields_set_by_site(asked.spec ? asked.spec : &nothing,
                                         update->spec ? update->spec : &nothing);
    choices->fields |= !asked.admin_comment && update->admin_comment ? SITE_SET_ADMIN_COMMENT : 0;
    *vetting = (struct vetting){ .jobs = choices, .jobs_count = 1 };
    return 0;
}

/* Plugins see a change of priority, as in Slurm, and may only take or refuse it. */
static int vet_hold(const struct request_vet *vet, const struct job_hold *hold, struct error *error)
{
    struct job_update update = { .filter = hold->filter,
                                 .spec = &(struct job_spec){ .hold = hold->hold },
                                 .spec_fields = &(uint32_t){ WIRE_TAG(job_spec, hold) },
                                 .spec_fields_count = 1 };
    return vet_for_jobs(vet, &update, NULL, error);
}

int policy_vet(const void *request, void *reply, struct arena *arena, struct error *error)
{
    const struct request_vet *vet = request;
    const struct wire_type *type = wire_message_by_tag(vet->type);
    struct vetting vetting = { 0 };
    void *body = arena_alloc(arena, 1, type->size);
    if (wire_decode(type, vet->body, arena, body, error) < 0 ||
        (type == &job_submit_type   ? vet_submission(vet, body, &vetting, arena, error)
         : type == &job_update_type ? vet_update(vet, body, &vetting, arena, error)
                                    : vet_hold(vet, body, error)) < 0)
        return -1;
    vetting.notice = service_notice();
    *(const struct vetting **)((char *)body + wire_field_by_tag(type, PLUGINS_TAG)->offset) =
        &vetting;
    SCOPED_BUFFER(encoded);
    wire_encode(type, body, &encoded);
    ((struct request_vetted *)reply)->body = arena_bytes(arena, buffer_bytes(&encoded));
    return 0;
}
