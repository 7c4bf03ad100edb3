#include "nodes/processes/host_cpus.h"

#include "schemas/base/file.h"
#include "schemas/base/text.h"
#include "schemas/values/ranges.h"

#include <glob.h>
#include <sys/param.h>

enum { WORD_BITS = 8 * sizeof(unsigned long), MAX_LIST_FILE = 1 << 16 };

void cpu_mask_set(struct cpu_mask *mask, uint32_t number)
{
    mask->words[number / WORD_BITS] |= 1UL << number % WORD_BITS;
}

bool cpu_mask_has(const struct cpu_mask *mask, uint32_t number)
{
    return number < MAX_HOST_CPUS && mask->words[number / WORD_BITS] >> number % WORD_BITS & 1;
}

uint32_t cpu_mask_count(const struct cpu_mask *mask)
{
    return (uint32_t)CPU_COUNT_S(sizeof *mask, (const cpu_set_t *)mask);
}

void cpu_mask_add_hex(const struct cpu_mask *mask, struct buffer *out)
{
    size_t word = COUNT_OF(mask->words) - 1;
    while (word && !mask->words[word])
        word--;
    buffer_printf(out, "0x%lX", mask->words[word]);
    while (word--)
        buffer_printf(out, "%0*lX", WORD_BITS / 4, mask->words[word]);
}

void cpu_mask_add_list(const struct cpu_mask *mask, struct buffer *out)
{
    const char *comma = "";
    for (uint32_t first = 0; first < MAX_HOST_CPUS; first++) {
        if (!cpu_mask_has(mask, first))
            continue;
        uint32_t last = first;
        while (cpu_mask_has(mask, last + 1))
            last++;
        buffer_printf(out, "%s%u", comma, first);
        if (last > first)
            buffer_printf(out, "-%u", last);
        comma = ",";
        first = last;
    }
}

/* What holds a CPU, from the outside in. Each is known by its lowest CPU. */
enum { SOCKET, DOMAIN, CACHE, CORE, ITSELF, LEVELS };

struct found_cpu {
    uint32_t within[LEVELS];
    uint32_t domain;
};

/* Empty if the kernel does not say. */
static void read_list(const char *path, struct ranges *out)
{
    SCOPED_BUFFER(content);
    struct error ignored;
    if (file_read(path, MAX_LIST_FILE, &content, &ignored) < 0)
        return;
    content.size = strcspn(buffer_text(&content), "\n");
    ranges_parse(buffer_text(&content), MAX_ARRAY_SIZE, out, &ignored);
}

static uint32_t lowest_beside(const char *folder, uint32_t cpu, const char *file,
                              uint32_t otherwise)
{
    FREED char *path = xasprintf("%s/cpu/cpu%u/%s", folder, cpu, file);
    SCOPED_RANGES(cpus);
    read_list(path, &cpus);
    return cpus.count ? cpus.items->first : otherwise;
}

static void find_domains(const char *folder, struct found_cpu *cpus, size_t count)
{
    FREED char *pattern = xasprintf("%s/node/node[0-9]*/cpulist", folder);
    glob_t paths = { 0 };
    glob(pattern, 0, NULL, &paths);
    for (size_t i = 0; i < paths.gl_pathc; i++) {
        const char *digits = paths.gl_pathv[i] + strlen(folder) + strlen("/node/node");
        uint64_t domain;
        SCOPED_RANGES(members);
        read_list(paths.gl_pathv[i], &members);
        if (!text_scan_u64(&digits, &domain) || domain >= MAX_HOST_CPUS)
            continue;
        for (struct found_cpu *cpu = cpus; cpu < cpus + count; cpu++)
            if (ranges_contain(&members, cpu->within[ITSELF])) {
                cpu->domain = (uint32_t)domain;
                cpu->within[DOMAIN] = members.items->first;
            }
    }
    globfree(&paths);
}

static int compare_found(const void *left, const void *right)
{
    const struct found_cpu *a = left, *b = right;
    for (int level = 0; level < LEVELS; level++)
        if (a->within[level] != b->within[level])
            return a->within[level] < b->within[level] ? -1 : 1;
    return 0;
}

struct host_cpus host_cpus_read(const char *folder, const struct cpu_mask *allowed,
                                struct arena *arena)
{
    FREED struct found_cpu *found = xcalloc(cpu_mask_count(allowed) + 1, sizeof *found);
    size_t count = 0;
    for (uint32_t cpu = 0; cpu < MAX_HOST_CPUS; cpu++) {
        if (!cpu_mask_has(allowed, cpu))
            continue;
        uint32_t *within = found[count++].within;
        within[SOCKET] = lowest_beside(folder, cpu, "topology/core_siblings_list", 0);
        within[CACHE] = lowest_beside(folder, cpu, "cache/index3/shared_cpu_list", 0);
        within[CORE] = lowest_beside(folder, cpu, "topology/thread_siblings_list", cpu);
        within[ITSELF] = cpu;
    }
    find_domains(folder, found, count);
    qsort(found, count, sizeof *found, compare_found);

    uint32_t *numbers = ARENA_NEW(arena, uint32_t, count);
    uint32_t *cores = ARENA_NEW(arena, uint32_t, count);
    uint32_t *domains = ARENA_NEW(arena, uint32_t, count);
    for (size_t i = 0; i < count; i++) {
        numbers[i] = found[i].within[ITSELF];
        cores[i] = i ? cores[i - 1] + (found[i].within[CORE] != found[i - 1].within[CORE]) : 0;
        domains[i] = found[i].domain;
    }
    return (struct host_cpus){ .numbers = numbers,
                               .numbers_count = count,
                               .cores = cores,
                               .cores_count = count,
                               .domains = domains,
                               .domains_count = count };
}

const struct host_cpus *host_cpus_own(void)
{
    static struct arena arena;
    static struct host_cpus own;
    if (!own.numbers_count) {
        struct cpu_mask allowed = { 0 };
        sched_getaffinity(0, sizeof allowed, (cpu_set_t *)&allowed);
        own = host_cpus_read("/sys/devices/system", &allowed, &arena);
    }
    return &own;
}

/* Fails unless the host has as many cores, each with as many threads. */
static bool match_cores(struct cpu_map *map)
{
    const struct host_cpus *host = map->host;
    uint32_t cpu = 0;
    for (uint32_t first = 0, end = 0; cpu < map->cpus; first = end) {
        while (end < host->cores_count && host->cores[end] == host->cores[first])
            end++;
        if (end - first < map->threads)
            return false;
        for (uint32_t thread = 0; thread < map->threads; thread++)
            map->spans[cpu++] =
                (struct cpu_span){ first + thread, map->threads == 1 ? end - first : 1 };
    }
    return true;
}

bool cpu_map_make(const struct host_cpus *host, const struct hardware *declared,
                  struct arena *arena, struct cpu_map *out)
{
    if (!host || !declared || !declared->cpus || host->numbers_count < declared->cpus)
        return false;
    uint32_t threads = MAX(declared->threads_per_core, 1);
    *out = (struct cpu_map){
        .host = host,
        .cpus = declared->cpus,
        .threads = threads,
        .socket_cpus = MAX(declared->cores_per_socket, 1) * threads,
        .spans = ARENA_NEW(arena, struct cpu_span, declared->cpus + threads),
    };
    /* CPUs=16 alone, on eight cores of two threads, is common. */
    if (!match_cores(out))
        for (uint32_t cpu = 0; cpu < out->cpus; cpu++)
            out->spans[cpu] = (struct cpu_span){ cpu, 1 };
    return true;
}

void cpu_map_add_cpu(const struct cpu_map *map, uint32_t declared_cpu, struct cpu_mask *mask)
{
    if (declared_cpu >= map->cpus)
        return;
    struct cpu_span span = map->spans[declared_cpu];
    for (uint32_t i = 0; i < span.count; i++)
        cpu_mask_set(mask, map->host->numbers[span.first + i]);
}

void cpu_map_add_cores(const struct cpu_map *map, const char *cores, struct cpu_mask *mask)
{
    SCOPED_RANGES(listed);
    struct error ignored;
    ranges_parse(cores, MAX_NODE_CPUS, &listed, &ignored);
    for (uint32_t cpu = 0; cpu < map->cpus; cpu++)
        if (ranges_contain(&listed, cpu / map->threads))
            cpu_map_add_cpu(map, cpu, mask);
}

uint32_t cpu_map_domain(const struct cpu_map *map, uint32_t declared_cpu)
{
    return map->host->domains[map->spans[declared_cpu].first];
}
