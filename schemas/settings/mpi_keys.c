#include "schemas/settings/mpi_keys.h"

#include "schemas/base/text.h"
#include "schemas/values/mpi.h"

static int parse_default(const struct assignment *assignment, struct error *error)
{
    const char *name = lower_case_copy(&assignment->settings->arena, assignment->value);
    enum mpi_type *type = &assignment->settings->mpi_default;
    if (mpi_type_parse(name, type, error) == 0)
        return 0;
    *type = MPI_TYPE_DEFAULT;
    if (*name)
        warn_not_built(assignment, assignment->value);
    return 0;
}

static int parse_ports(const char *text, struct settings *settings, struct error *error)
{
    uint64_t first, last;
    const char *at = text;
    if (!text_scan_u64(&at, &first) || *at++ != '-' || !text_scan_u64(&at, &last) || *at ||
        !first || first > last || last > UINT16_MAX)
        return fail(error, ERROR_CODE_INVALID, "write ports=12000-12999, not ports=%s", text);
    settings->first_port = (uint32_t)first;
    settings->last_port = (uint32_t)last;
    return 0;
}

static int parse_parameters(const struct assignment *assignment, struct error *error)
{
    struct settings *settings = assignment->settings;
    settings->no_hydra_bootstrap = false;
    settings->first_port = settings->last_port = 0;
    size_t count;
    const char **items = text_split(&settings->arena, assignment->value, ',', &count);
    for (size_t i = 0; i < count; i++) {
        if (text_equal_nocase(items[i], "disable_slurm_hydra_bootstrap"))
            settings->no_hydra_bootstrap = true;
        else if (!text_after(items[i], "ports="))
            warn_not_built(assignment, items[i]);
        else if (parse_ports(text_after(items[i], "ports="), settings, error) < 0)
            return -1;
    }
    return 0;
}

const struct value_type mpi_default_value = { parse_default, NULL };
const struct value_type mpi_parameters_value = { parse_parameters, NULL };
