#include "nodes/step/binding.h"

#include "nodes/step/cpu_deal.h"
#include "schemas/base/text.h"
#include "schemas/values/binding.h"
#include "schemas/values/ranges.h"

#include <ctype.h>
#include <errno.h>
#include <linux/mempolicy.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A longer list of masks is left out of the variables, since Linux limits their size. */
enum { MAX_MASK_LIST = MAX_WORD / 2 };

struct binding {
    struct binding_value cpus, memory;
    bool is_possible; /* the host has the CPUs that the node is declared with */
    struct cpu_map map;
    struct cpu_mask allowed; /* the step's */
    struct cpu_mask *masks;  /* by task; NULL if they are not bound */
};

/* The declared CPUs that the step's tasks may use here. */
static void list_cpus(const struct plan *plan, struct arena *arena, struct cpu_deal *deal)
{
    const struct step *step = plan->step;
    uint32_t node = plan->launch.node, threads = deal->map->threads;
    bool by_thread = node < step->threads_count && !text_is_empty(step->threads[node]);
    SCOPED_RANGES(held);
    struct error ignored;
    if (node < step->placement->cores_count)
        ranges_parse(by_thread ? step->threads[node] : step->placement->cores[node], MAX_NODE_CPUS,
                     &held, &ignored);
    uint32_t *cpus = ARENA_NEW(arena, uint32_t, deal->map->cpus);
    for (uint32_t cpu = 0, in_core = 0; cpu < deal->map->cpus; cpu++) {
        in_core = cpu % threads ? in_core : 0;
        if (ranges_contain(&held, by_thread ? cpu : cpu / threads) &&
            (!step->threads_per_core || in_core++ < step->threads_per_core))
            cpus[deal->cpu_count++] = cpu;
    }
    deal->cpus = cpus;
}

static void add_item(const struct binding_value *value, uint32_t task, struct cpu_mask *mask)
{
    const struct binding_item *item = binding_item_of(value, task);
    if (value->kind == BINDING_MAP) {
        cpu_mask_set(mask, item->number);
        return;
    }
    size_t length = strlen(item->digits);
    for (uint32_t bit = 0; bit < 4 * length; bit++) {
        int digit = tolower((unsigned char)item->digits[length - 1 - bit / 4]);
        if ((isdigit(digit) ? digit - '0' : digit - 'a' + 10) >> bit % 4 & 1)
            cpu_mask_set(mask, bit);
    }
}

/* A task gets those of the listed CPUs that are its step's. */
static void follow_list(struct binding *binding, uint32_t task)
{
    const struct host_cpus *host = binding->map.host;
    struct cpu_mask listed = { 0 };
    add_item(&binding->cpus, task, &listed);
    const uint32_t *names = binding->cpus.unit == CPU_UNIT_LDOMS ? host->domains : host->numbers;
    for (size_t i = 0; i < host->numbers_count; i++)
        if (cpu_mask_has(&listed, names[i]) && cpu_mask_has(&binding->allowed, host->numbers[i]))
            cpu_mask_set(&binding->masks[task], host->numbers[i]);
}

static enum cpu_unit choose_unit(const struct plan *plan, const struct binding *binding,
                                 const struct binding_request *request, const struct cpu_deal *deal)
{
    const struct binding_settings *site = plan->launch.settings->binding;
    const enum cpu_unit choices[] = {
        binding->cpus.unit,   request->implied, plan->step->tasks_per_core ? CPU_UNIT_CORES : 0,
        plan->step->cpu_bind, site->unit,       cpu_deal_match(deal),
        site->fallback,
    };
    for (size_t i = 0; plan->kind == PLAN_STEP && i < COUNT_OF(choices); i++)
        if (choices[i])
            return choices[i];
    return CPU_UNIT_DEFAULT;
}

static void choose_orders(const struct binding_settings *site, const struct binding *binding,
                          const struct binding_request *request, struct cpu_deal *deal)
{
    deal->socket_order = request->socket_order ? request->socket_order
                         : site->block_sockets ? CPU_ORDER_BLOCK
                                               : CPU_ORDER_CYCLIC;
    deal->core_order = request->core_order ? request->core_order : deal->socket_order;
    if (binding->cpus.kind == BINDING_RANK) {
        deal->socket_order = deal->unit == CPU_UNIT_LDOMS ? CPU_ORDER_CYCLIC : CPU_ORDER_BLOCK;
        deal->core_order = CPU_ORDER_BLOCK;
        deal->cpus_per_task = 1;
    }
}

/* Tasks that match no unit may each use all of the step's CPUs. */
static void make_masks(const struct plan *plan, const struct binding_request *request,
                       struct arena *arena, struct binding *binding)
{
    struct cpu_deal deal = { .map = &binding->map,
                             .tasks = plan->task_count,
                             .cpus_per_task = MAX(plan->step->cpus_per_task, 1) };
    list_cpus(plan, arena, &deal);
    if (!deal.cpu_count)
        return;
    deal.unit = choose_unit(plan, binding, request, &deal);
    if (deal.unit == CPU_UNIT_NONE)
        return;
    for (uint32_t i = 0; i < deal.cpu_count; i++)
        cpu_map_add_cpu(deal.map, deal.cpus[i], &binding->allowed);
    binding->masks = ARENA_NEW(arena, struct cpu_mask, deal.tasks);
    if (deal.unit && binding->cpus.kind < BINDING_MAP) {
        choose_orders(plan->launch.settings->binding, binding, request, &deal);
        cpu_deal(&deal, binding->masks);
        return;
    }
    for (uint32_t task = 0; task < deal.tasks; task++)
        if (deal.unit)
            follow_list(binding, task);
        else
            binding->masks[task] = binding->allowed;
}

const struct binding *binding_make(const struct plan *plan, struct arena *arena)
{
    static const struct binding_request nothing;
    const struct node_settings *settings = plan->launch.settings;
    bool is_step = plan->kind == PLAN_STEP;
    const struct binding_request *request =
        is_step && plan->command.binding ? plan->command.binding : &nothing;
    const char *memory = request->memory_bind;
    if (is_step && !memory)
        memory = plan->job->spec->memory_bind;
    if (plan->kind == PLAN_COPY || !settings->binding ||
        (!settings->binding->affinity && !request->cpu_bind && !memory))
        return NULL;

    struct binding *binding = ARENA_NEW(arena, struct binding, 1);
    struct error ignored; /* srun has refused what is wrong */
    if (binding_parse(BIND_CPUS, request->cpu_bind, arena, &binding->cpus, &ignored) < 0 ||
        binding_parse(BIND_MEMORY, memory, arena, &binding->memory, &ignored) < 0)
        return NULL;
    binding->cpus.verbose |= is_step && settings->binding->verbose;
    binding->is_possible =
        cpu_map_make(plan->launch.host_cpus, settings->hardware, arena, &binding->map);
    if (binding->is_possible && (settings->binding->affinity || binding->cpus.kind))
        make_masks(plan, request, arena, binding);
    return binding;
}

static void set_variables(struct environment *environment, enum binding_subject subject,
                          const struct binding_value *value, const char *type, const char *list)
{
    const char *stem = binding_variable(subject), *verbosity = value->verbose ? "verbose" : "quiet";
    const struct {
        const char *ending, *value;
    } parts[] = { { "VERBOSE", verbosity }, { "TYPE", type }, { "LIST", list } };
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        FREED char *name = xasprintf("%s_%s", stem, parts[i].ending);
        environment_set(environment, name, "%s", parts[i].value);
    }
    environment_set(environment, stem, "%s,%s%s%s", verbosity, value->prefer ? "prefer," : "", type,
                    list);
    if (value->prefer)
        environment_set(environment, "SLURM_MEM_BIND_PREFER", "prefer");
}

void binding_describe(const struct plan *plan, struct environment *environment)
{
    const struct binding *binding = plan->binding;
    if (!binding || plan->kind != PLAN_STEP)
        return;
    const struct binding_value *cpus = &binding->cpus, *memory = &binding->memory;
    SCOPED_BUFFER(masks);
    for (uint32_t task = 0; binding->masks && task < plan->task_count; task++) {
        buffer_add_text(&masks, task ? "," : "");
        cpu_mask_add_hex(&binding->masks[task], &masks);
    }
    const char *list = cpus->kind >= BINDING_RANK ? cpus->list : buffer_text(&masks);
    if (!binding->masks)
        set_variables(environment, BIND_CPUS, cpus, "none", "");
    else
        set_variables(environment, BIND_CPUS, cpus,
                      cpus->kind >= BINDING_RANK ? cpus->type : "mask_cpu:",
                      strlen(list) > MAX_MASK_LIST ? "" : list);
    if (memory->kind)
        set_variables(environment, BIND_MEMORY, memory, memory->type, memory->list);
}

static void tell(const struct plan *plan, uint32_t task, const char *option, const char *how,
                 const struct cpu_mask *mask, const char *outcome)
{
    SCOPED_BUFFER(digits);
    cpu_mask_add_hex(mask, &digits);
    for (size_t i = 0; i < digits.size; i++)
        digits.data[i] = (char)tolower((unsigned char)digits.data[i]);
    dprintf(STDERR_FILENO, "%s=%-4s - %s, task %2u %2u [%d]: mask %s%s\n", option, how,
            plan->launch.node_name, plan->ranks[task], task, getpid(), buffer_text(&digits),
            outcome);
}

static const char *const kind_names[] = {
    [BINDING_UNSAID] = "MASK", [BINDING_UNIT] = "MASK", [BINDING_LOCAL] = "LOC",
    [BINDING_RANK] = "RANK",   [BINDING_MAP] = "MAP",   [BINDING_MASK] = "MASK",
};

/* Leaves in `own` the CPUs that the task can now run on. */
const struct cpu_mask *binding_cpus_of(const struct plan *plan, uint32_t task)
{
    return plan->binding && plan->binding->masks ? &plan->binding->masks[task] : NULL;
}

static int bind_cpus(const struct plan *plan, uint32_t task, struct cpu_mask *own,
                     struct error *error)
{
    const struct binding *binding = plan->binding;
    const struct cpu_mask *mask = binding_cpus_of(plan, task);
    if (mask && !cpu_mask_count(mask)) {
        SCOPED_BUFFER(allowed);
        cpu_mask_add_hex(&binding->allowed, &allowed);
        return fail(error, ERROR_CODE_INVALID,
                    "CPU binding outside of job step allocation, allocated CPUs are: %s; choose "
                    "among those, or take whole nodes with --exclusive",
                    buffer_text(&allowed));
    }
    if (mask && sched_setaffinity(0, sizeof *mask, (const cpu_set_t *)mask) < 0)
        return fail_errno(error, "cannot bind task %u to its CPUs", plan->ranks[task]);
    sched_getaffinity(0, sizeof *own, (cpu_set_t *)own);
    const char *outcome = mask ? " set" : "";
    if (!binding->is_possible)
        outcome = " (not bound: the node is declared with more CPUs than its host has)";
    if (binding->cpus.verbose)
        tell(plan, task, "cpu-bind", mask ? kind_names[binding->cpus.kind] : "NONE", own, outcome);
    return 0;
}

static void choose_domains(const struct plan *plan, uint32_t task, const struct cpu_mask *own,
                           struct cpu_mask *domains)
{
    const struct binding_value *value = &plan->binding->memory;
    const struct host_cpus *host = plan->launch.host_cpus;
    if (value->kind >= BINDING_MAP) {
        add_item(value, task, domains);
        return;
    }
    struct cpu_mask found = { 0 };
    for (size_t i = 0; host && i < host->numbers_count; i++)
        if (value->kind == BINDING_RANK || cpu_mask_has(own, host->numbers[i]))
            cpu_mask_set(&found, host->domains[i]);
    uint32_t wanted = task % MAX(cpu_mask_count(&found), 1);
    for (uint32_t domain = 0, place = 0; domain < MAX_HOST_CPUS; domain++)
        if (cpu_mask_has(&found, domain) && (value->kind == BINDING_LOCAL || place++ == wanted))
            cpu_mask_set(domains, domain);
}

int binding_apply(const struct plan *plan, uint32_t task, struct error *error)
{
    struct cpu_mask own = { 0 }, domains = { 0 };
    if (!plan->binding)
        return 0;
    if (bind_cpus(plan, task, &own, error) < 0)
        return -1;
    const struct binding_value *value = &plan->binding->memory;
    bool binds = value->kind > BINDING_UNIT;
    const char *outcome = binds ? " set" : "";
    if (binds)
        choose_domains(plan, task, &own, &domains);
    int policy = value->prefer ? MPOL_PREFERRED : MPOL_BIND;
    if (binds && syscall(SYS_set_mempolicy, policy, &domains, (unsigned long)MAX_HOST_CPUS) < 0) {
        if (errno != ENOSYS && errno != EPERM)
            return fail_errno(error, "--mem-bind=%s%s names no NUMA node that task %u may use",
                              value->type, value->list, plan->ranks[task]);
        outcome = " (not bound: the kernel does not allow memory policies here)";
    }
    if (value->verbose)
        tell(plan, task, "mem-bind", binds ? kind_names[value->kind] : "NONE", &domains, outcome);
    return 0;
}
