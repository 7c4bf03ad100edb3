#include "schemas/values/tres_catalog.h"

#include "schemas/base/text.h"
#include "schemas/values/licenses.h"

#include <ctype.h>
#include <strings.h>

enum { FIRST_SITE_ID = 1001 };

static const char *const built_in[TRES_BUILT_IN] = {
    "cpu", "mem", "energy", "node", "billing", "fs/disk", "vmem", "pages",
};

static int index_of(const struct tres_catalog *catalog, const char *name, size_t length)
{
    for (size_t i = 0; i < catalog->count; i++)
        if (strncasecmp(catalog->names[i], name, length) == 0 && !catalog->names[i][length])
            return (int)i;
    return -1;
}

int tres_index(const struct tres_catalog *catalog, const char *name)
{
    return index_of(catalog, name, strlen(name));
}

uint32_t tres_id(size_t index)
{
    return (uint32_t)(index < TRES_BUILT_IN ? index + 1 : index - TRES_BUILT_IN + FIRST_SITE_ID);
}

int tres_catalog_make(const char *tracked, struct arena *arena, struct tres_catalog *out,
                      struct error *error)
{
    size_t count;
    const char **items = text_split(arena, tracked ? tracked : "", ',', &count);
    if (count > MAX_TRES - TRES_BUILT_IN)
        return fail(error, ERROR_CODE_INVALID, "AccountingStorageTRES may name %d at most",
                    MAX_TRES - TRES_BUILT_IN);
    const char **names = ARENA_NEW(arena, const char *, TRES_BUILT_IN + count);
    memcpy(names, built_in, sizeof built_in);
    *out = (struct tres_catalog){ names, TRES_BUILT_IN };
    for (size_t i = 0; i < count; i++)
        if (tres_index(out, items[i]) < 0)
            names[out->count++] = items[i];
    return 0;
}

static void add_licenses(const struct tres_catalog *catalog, const char *text, uint64_t *out)
{
    SCOPED_ARENA(arena);
    struct license *licenses;
    size_t count;
    if (licenses_parse(text, &arena, &licenses, &count, &(struct error){ 0 }) < 0)
        return;
    for (size_t i = 0; i < count; i++) {
        int index = tres_index(catalog, arena_printf(&arena, "license/%s", licenses[i].name));
        if (index >= 0)
            out[index] = licenses[i].count;
    }
}

void tres_amounts(const struct tres_catalog *catalog, const struct tres *tres, const char *licenses,
                  uint64_t *out)
{
    memset(out, 0, catalog->count * sizeof *out);
    out[TRES_CPU] = tres->cpus;
    out[TRES_MEM] = tres->memory;
    out[TRES_NODE] = tres->nodes;
    out[TRES_BILLING] = tres->billing;
    for (const char *at = tres->gres; at && *at; at += strspn(at, ",")) {
        size_t length = strcspn(at, "=,");
        int index = index_of(catalog, at, length);
        at += length + (at[length] == '=');
        uint64_t amount;
        if (text_scan_u64(&at, &amount) && index >= 0)
            out[index] = amount;
        at += strcspn(at, ",");
    }
    if (licenses && catalog->count > TRES_BUILT_IN)
        add_licenses(catalog, licenses, out);
}

static int parse_amount(const char *text, bool is_memory, uint64_t *out, struct error *error)
{
    static const char units[] = "KMGTP";
    if (text_equal(text, "-1")) {
        *out = INFINITE64;
        return 0;
    }
    const char *at = text;
    uint64_t count;
    bool is_number = text_scan_u64(&at, &count);
    const char *unit = *at ? strchr(units, toupper((unsigned char)*at)) : NULL;
    int shift = unit ? 10 * (int)(unit - units + 1) - (is_memory ? 20 : 0) : 0;
    at += unit != NULL;
    if (!is_number || (*at && !(unit && text_equal_nocase(at, "B"))) ||
        count > (uint64_t)INT64_MAX >> (shift > 0 ? shift : 0))
        return fail(error, ERROR_CODE_INVALID,
                    "\"%s\" is not an amount; write a whole number, with K, M, G, T or P if you "
                    "like, or -1 for none",
                    text);
    *out = shift < 0 ? (count + 1023) / 1024 : count << shift;
    return 0;
}

int tres_parse_list(const struct tres_catalog *catalog, const char *text, struct arena *arena,
                    struct tres_item **items, size_t *count, struct error *error)
{
    const char **words = text_split(arena, text, ',', count);
    *items = ARENA_NEW(arena, struct tres_item, *count);
    for (size_t i = 0; i < *count; i++) {
        size_t length = strcspn(words[i], "=");
        int index = index_of(catalog, words[i], length);
        if (!words[i][length])
            return fail(error, ERROR_CODE_INVALID, "\"%s\" is not TRES=AMOUNT, as in cpu=10",
                        words[i]);
        if (index < 0)
            return fail(error, ERROR_CODE_INVALID,
                        "no TRES known by type %.*s; sacctmgr show tres lists them, and "
                        "AccountingStorageTRES adds more",
                        (int)length, words[i]);
        (*items)[i].index = (size_t)index;
        if (parse_amount(words[i] + length + 1, index == TRES_MEM, &(*items)[i].amount, error) < 0)
            return -1;
    }
    return 0;
}
