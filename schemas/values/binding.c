#include "schemas/values/binding.h"

#include "schemas/base/text.h"

#define HEX_DIGITS "0123456789abcdefABCDEF"

enum { CPUS = 1 << BIND_CPUS, MEMORY = 1 << BIND_MEMORY };

static const struct binding_type {
    const char *name, *aliases; /* a name with a colon takes a list */
    unsigned subjects;
    enum binding_kind kind;
    enum cpu_unit unit;
} types[] = {
    { "none", "no", CPUS | MEMORY, BINDING_UNIT, CPU_UNIT_NONE },
    { "threads", "thread", CPUS, BINDING_UNIT, CPU_UNIT_THREADS },
    { "cores", "core", CPUS, BINDING_UNIT, CPU_UNIT_CORES },
    { "sockets", "socket", CPUS, BINDING_UNIT, CPU_UNIT_SOCKETS },
    { "ldoms", "ldom", CPUS, BINDING_UNIT, CPU_UNIT_LDOMS },
    { "rank", NULL, CPUS | MEMORY, BINDING_RANK, CPU_UNIT_THREADS },
    { "rank_ldom", NULL, CPUS, BINDING_RANK, CPU_UNIT_LDOMS },
    { "map_cpu:", "mapcpu:", CPUS, BINDING_MAP, CPU_UNIT_THREADS },
    { "mask_cpu:", "maskcpu:", CPUS, BINDING_MASK, CPU_UNIT_THREADS },
    { "map_ldom:", NULL, CPUS, BINDING_MAP, CPU_UNIT_LDOMS },
    { "mask_ldom:", NULL, CPUS, BINDING_MASK, CPU_UNIT_LDOMS },
    { "local", NULL, MEMORY, BINDING_LOCAL, CPU_UNIT_LDOMS },
    { "map_mem:", "mapmem:", MEMORY, BINDING_MAP, CPU_UNIT_LDOMS },
    { "mask_mem:", "maskmem:", MEMORY, BINDING_MASK, CPU_UNIT_LDOMS },
};

static bool is_word(const char *word, const char *name)
{
    return text_equal_nocase(word, name) || (!word[1] && *word == *name);
}

static bool read_flag(enum binding_subject subject, const char *word, struct binding_value *out)
{
    if (is_word(word, "verbose") || is_word(word, "quiet"))
        out->verbose = is_word(word, "verbose");
    else if (text_equal_nocase(word, "help"))
        out->help = true;
    else if (subject == BIND_MEMORY && is_word(word, "prefer"))
        out->prefer = true;
    else
        return subject == BIND_MEMORY && text_equal_nocase(word, "nosort");
    return true;
}

static int read_item(const char *word, struct arena *arena, struct binding_value *out,
                     struct error *error)
{
    struct binding_item item = { .repeats = 1 };
    size_t length = strcspn(word, "*");
    if (word[length] && text_to_u32(word + length + 1, 1, MAX_TASKS, &item.repeats, error) < 0)
        return fail_within(error, "the count after *");
    size_t prefix = text_after(word, "0x") || text_after(word, "0X") ? 2 : 0;
    item.digits = arena_strndup(arena, word + prefix, length - prefix);
    bool is_hex = prefix || out->kind == BINDING_MASK;
    size_t count = strspn(item.digits, is_hex ? HEX_DIGITS : "0123456789");
    if (!count || item.digits[count])
        return fail(error, ERROR_CODE_INVALID, "\"%.60s\" in %s is not a %s", word, out->type,
                    out->kind == BINDING_MASK ? "hexadecimal mask" : "number");
    unsigned long number = strtoul(item.digits, NULL, is_hex ? 16 : 10);
    if (out->kind == BINDING_MASK ? count > MAX_HOST_CPUS / 4 : number >= MAX_HOST_CPUS)
        return fail(error, ERROR_CODE_INVALID, "\"%.60s\" in %s goes beyond number %d", word,
                    out->type, MAX_HOST_CPUS - 1);
    if (out->kind == BINDING_MASK && !number)
        return fail(error, ERROR_CODE_INVALID, "the mask \"%.60s\" is empty", word);
    item.number = (uint32_t)number;
    out->items[out->item_count++] = item;
    return 0;
}

static const struct binding_type *find_type(enum binding_subject subject, const char *name)
{
    for (const struct binding_type *type = types; type < types + COUNT_OF(types); type++)
        if (type->subjects & 1U << subject &&
            (text_equal_nocase(name, type->name) || text_equal_nocase(name, type->aliases)))
            return type;
    return NULL;
}

int binding_parse(enum binding_subject subject, const char *text, struct arena *arena,
                  struct binding_value *out, struct error *error)
{
    size_t count;
    const char **words = text_split(arena, text ? text : "", ',', &count);
    *out = (struct binding_value){ .items = ARENA_NEW(arena, struct binding_item, count) };
    SCOPED_BUFFER(list);
    for (size_t i = 0; i < count; i++) {
        const char *word = words[i], *colon = strchr(word, ':');
        const char *name = colon ? arena_strndup(arena, word, (size_t)(colon - word) + 1) : word;
        const struct binding_type *type = find_type(subject, name);
        if (type) {
            out->kind = type->kind;
            out->unit = type->unit;
            out->type = type->name;
            out->item_count = list.size = 0;
            if (!colon)
                continue;
            word = colon + 1;
        } else if (read_flag(subject, word, out)) {
            continue;
        } else if (!out->item_count) {
            return fail(error, ERROR_CODE_INVALID,
                        "unrecognized argument \"%.60s\"; --%s-bind=help lists them", word,
                        subject == BIND_CPUS ? "cpu" : "mem");
        }
        if (read_item(word, arena, out, error) < 0)
            return -1;
        buffer_printf(&list, "%s%s", list.size ? "," : "", word);
    }
    out->list = arena_strdup(arena, buffer_text(&list));
    return 0;
}

const struct binding_item *binding_item_of(const struct binding_value *value, uint32_t task)
{
    uint64_t total = 0;
    for (size_t i = 0; i < value->item_count; i++)
        total += value->items[i].repeats;
    const struct binding_item *item = value->items;
    for (uint64_t place = total ? task % total : 0; place >= item->repeats; item++)
        place -= item->repeats;
    return item;
}

const char *binding_help(enum binding_subject subject)
{
    if (subject == BIND_MEMORY)
        return "Memory bind options: --mem-bind=[verbose,][prefer,]TYPE\n"
               "  none            leave it to the kernel\n"
               "  local           the NUMA nodes of the task's CPUs\n"
               "  rank            each of a node's tasks to the next NUMA node\n"
               "  map_mem:0,1*3   a NUMA node for each task; * repeats one\n"
               "  mask_mem:0x3,C  a set of them for each task, in hexadecimal\n"
               "  prefer          use other memory once the first of these is full\n"
               "  verbose, quiet  whether each task says what it got\n";
    return "CPU bind options: --cpu-bind=[verbose,]TYPE\n"
           "  none            do not bind\n"
           "  threads, cores  each task to as many as --cpus-per-task needs\n"
           "  sockets, ldoms  each task to the step's CPUs in a socket or NUMA domain\n"
           "  rank            each of a node's tasks to the step's next CPU\n"
           "  map_cpu:0,2*3   a CPU for each task, as the kernel numbers them; * repeats one\n"
           "  mask_cpu:0x3,C  a set of them for each task, in hexadecimal\n"
           "  rank_ldom, map_ldom:LIST, mask_ldom:LIST  likewise, by NUMA domain\n"
           "  verbose, quiet  whether each task says what it got\n";
}

const char *binding_variable(enum binding_subject subject)
{
    return subject == BIND_CPUS ? "SLURM_CPU_BIND" : "SLURM_MEM_BIND";
}
