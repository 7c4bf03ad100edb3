/* slurm.conf and the files that go with it, which lines of ==== part in the input. */
#include "schemas/settings/settings.h"
#include "schemas/settings/findings.h"
#include "tests/fuzz/fuzz.h"

#include <assert.h>

static const char *const paths[] = { "/etc/slurm.conf", "/etc/gres.conf", "/etc/cgroup.conf",
                                     "/etc/topology.conf", "/etc/more.conf" };

void fuzz(struct bytes input, const char *text, struct arena *arena)
{
    static const char divider[] = "\n====\n";
    struct settings_file files[COUNT_OF(paths)];
    struct settings_version version = { .files = files };
    for (bool has_more = true; has_more && version.files_count < COUNT_OF(files);) {
        const uint8_t *end = memmem(input.data, input.size, divider, strlen(divider));
        has_more = end != NULL;
        size_t size = has_more ? (size_t)(end - input.data) : input.size;
        files[version.files_count] =
            (struct settings_file){ paths[version.files_count], bytes_of(input.data, size) };
        version.files_count++;
        if (has_more)
            input = bytes_of(end + strlen(divider), input.size - size - strlen(divider));
    }

    struct error error = { 0 };
    OWNED(settings_destroy)
    struct settings *settings = settings_load_version(&version, NULL, &error);
    struct settings_list described = { 0 };
    if (accepted(settings ? 0 : -1, &error))
        settings_describe(settings, arena, &described);

    OWNED(findings_release) struct findings findings = { 0 };
    OWNED(settings_destroy) struct settings *checked = settings_check(&version, *paths, &findings);
    assert(!settings == (findings.totals[VERDICT_ERROR] > 0));
}
