/* sacctmgr dump and load. */
#include "cli/control/dialogue.h"
#include "cli/control/sacctmgr/sacctmgr.h"
#include "cli/control/sacctmgr/specification.h"
#include "schemas/base/file.h"
#include "schemas/base/text.h"

#include <stdio.h>

enum { MAX_DUMP_BYTES = 64 << 20 };

struct transfer {
    const char *cluster, *path, *text;
    bool clean;
};

/* A word without a key is the cluster of a dump, and the file of a load. */
static int read_transfer(struct sacctmgr *self, struct words words, bool loads,
                         struct transfer *out, struct error *error)
{
    *out = (struct transfer){ 0 };
    for (const char *word; (word = words_take(&words));) {
        struct assignment given = assignment_of(word, self->arena);
        const char **field =
            !given.value ? (loads ? &out->path : &out->cluster)
            : keyword_matches(&(struct keyword){ "File", 1 }, given.key)    ? &out->path
            : keyword_matches(&(struct keyword){ "Cluster", 1 }, given.key) ? &out->cluster
                                                                            : NULL;
        if (loads && text_equal_nocase(word, "clean"))
            out->clean = true;
        else if (!field || *field)
            return fail(error, ERROR_CODE_INVALID, "Unknown option: %s; see sacctmgr --help", word);
        else
            *field = unquoted(given.value ? given.value : word, self->arena);
    }
    if (loads ? !out->path : !out->cluster)
        return fail(error, ERROR_CODE_INVALID, "%s",
                    loads ? "No filename given; name a dump"
                          : "We need a cluster to dump; sacctmgr show cluster names it");
    return 0;
}

int dump_accounts(struct sacctmgr *self, struct words words, struct error *error)
{
    SCOPED_EDIT(edit);
    SCOPED_BUFFER(text);
    struct transfer dump;
    if (read_transfer(self, words, false, &dump, error) < 0 ||
        fetch_accounts(self, (struct accounts_query){ 0 }, &edit, error) < 0 ||
        require_cluster(&edit, dump.cluster, error) < 0)
        return -1;
    if (!edit.state->for_operator)
        return fail(error, ERROR_CODE_DENIED,
                    "only an operator has the privileges to dump a cluster");
    if (!dump.path) {
        dump.path = arena_printf(self->arena, "./%s.cfg", edit.state->cluster);
        say(" No filename given, using %s.", dump.path);
    }
    edit_dump(&edit, &text);
    FILE *file = fopen(dump.path, "we");
    bool is_written = file && fputs(buffer_text(&text), file) >= 0;
    if ((file && fclose(file) != 0) || !is_written)
        return fail_errno(error, "cannot write %s", dump.path);
    return 0;
}

static int load_text(struct edit *edit, const void *context, struct error *error)
{
    const struct transfer *load = context;
    return edit_load(edit, load->text, load->cluster, load->clean, error) < 0
               ? fail_within(error, "%s", load->path)
               : 0;
}

int load_accounts(struct sacctmgr *self, struct words words, struct error *error)
{
    SCOPED_BUFFER(text);
    struct transfer load;
    if (read_transfer(self, words, true, &load, error) < 0 ||
        file_read(load.path, MAX_DUMP_BYTES, &text, error) < 0)
        return -1;
    load.text = buffer_text(&text);
    if (strlen(load.text) != text.size)
        return fail(error, ERROR_CODE_INVALID, "%s is not text", load.path);
    return commit_edit(self, load_text, &load, error);
}
