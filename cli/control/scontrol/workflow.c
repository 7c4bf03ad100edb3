/* requeue, requeuehold and show licenses. */
#include "cli/columns/cell.h"
#include "cli/control/scontrol/scontrol.h"
#include "schemas/base/text.h"

#include <stdio.h>

static int requeue(const struct scontrol *self, struct words words, bool hold, struct error *error)
{
    static const struct keyword id_key = { "JobId", 3 }, incomplete = { "Incomplete", 4 };
    struct job_filter filter = { 0 };
    struct job_requeue request = { .filter = &filter, .hold = hold };
    SCOPED_BUFFER(ids);
    for (const char *word; (word = words_take(&words));) {
        struct assignment given = assignment_of(word, self->arena);
        if (keyword_matches(&incomplete, word)) {
            request.incomplete = true;
        } else if (hold && given.value && text_equal_nocase(given.key, "State")) {
            if (!text_equal_nocase(given.value, "SpecialExit") &&
                !text_equal_nocase(given.value, "SE"))
                return fail(error, ERROR_CODE_INVALID, "Invalid state %s; it may be SpecialExit",
                            given.value);
            request.special_exit = true;
        } else {
            bool has_key = given.value && keyword_matches(&id_key, given.key);
            buffer_printf(&ids, "%s%s", ids.size ? "," : "", has_key ? given.value : word);
        }
    }
    if (filter_choose_jobs(&filter, buffer_text(&ids), self->arena, error) < 0)
        return -1;
    return ask_job_change(self, &job_requeue_type, &request, error);
}

int verb_requeue(struct scontrol *self, struct words words, struct error *error)
{
    return requeue(self, words, false, error);
}

int verb_requeue_hold(struct scontrol *self, struct words words, struct error *error)
{
    return requeue(self, words, true, error);
}

static uint32_t free_of(const struct license *license)
{
    return license->count > license->used ? license->count - license->used : 0;
}

static void print_license(const struct scontrol *self, const struct license *license)
{
    SCOPED_BUFFER(name);
    text_add_printable(&name, license->name);
    printf("LicenseName=%s%sTotal=%u Used=%u Free=%u Reserved=%u Remote=no\n", buffer_text(&name),
           self->one_line ? " " : "\n    ", license->count, license->used, free_of(license),
           license->reserved);
}

static json_t *license_json(const struct license *license)
{
    return json_pack("{s:o, s:I, s:I, s:I, s:b, s:i, s:i, s:i, s:i}", "LicenseName",
                     json_text(license->name), "Total", (json_int_t)license->count, "Used",
                     (json_int_t)license->used, "Free", (json_int_t)free_of(license), "Remote", 0,
                     "Reserved", (int)license->reserved, "LastConsumed", 0, "LastDeficit", 0,
                     "LastUpdate", 0);
}

int show_licenses(struct scontrol *self, const char *which, struct error *error)
{
    const struct license_list *list = client_call(self->client, &license_query_type,
                                                  &(struct license_query){ 0 }, self->arena, error);
    if (!list)
        return -1;
    struct document document = { .notation = self->notation, .key = "licenses" };
    for (size_t i = 0; i < list->licenses_count; i++) {
        if (which && !text_equal(which, list->licenses[i].name))
            continue;
        if (self->notation == NOTATION_TEXT)
            print_license(self, &list->licenses[i]);
        else
            document_add(&document, license_json(&list->licenses[i]));
    }
    if (self->notation != NOTATION_TEXT)
        document_end(&document, list->cluster);
    else if (!list->licenses_count && !self->quiet)
        puts("No licenses configured in Slurm.");
    return 0;
}
