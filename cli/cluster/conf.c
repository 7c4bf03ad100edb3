#include "cli/cluster/conf.h"

#include "cli/cluster/folder.h"
#include "cli/command/report.h"
#include "schemas/base/file.h"
#include "schemas/base/text.h"

#include <ctype.h>
#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_CONF_SIZE = 64 << 20, MAX_INCLUDE_NESTING = 32 };

/* The live copy must outlast the files that it was made from, so it includes nothing. */
struct flattening {
    const char *cluster_name;
    struct buffer *out;
    int depth;
};

static int flatten_file(struct flattening *work, const char *path, struct error *error);

/* What the line includes, with %c replaced, or NULL if it is no Include line. For free(). */
static char *included_name(const char *line, const char *cluster_name)
{
    static const char keyword[] = "include";
    line += strspn(line, " \t");
    if (strncasecmp(line, keyword, strlen(keyword)) != 0 ||
        !isblank((unsigned char)line[strlen(keyword)]))
        return NULL;
    line += strlen(keyword);
    line += strspn(line, " \t");
    const char *end = line + strcspn(line, "#");
    while (end > line && isspace((unsigned char)end[-1]))
        end--;

    SCOPED_BUFFER(name);
    for (; line < end; line++) {
        if (text_after(line, "%c")) {
            buffer_add_text(&name, cluster_name);
            line++;
        } else if (*line != '"') {
            buffer_add_char(&name, *line);
        }
    }
    return buffer_take(&name);
}

static char *path_beside(const char *path, const char *name)
{
    const char *slash = strrchr(path, '/');
    return xasprintf("%.*s%s", slash && *name != '/' ? (int)(slash + 1 - path) : 0, path, name);
}

static int flatten_included(struct flattening *work, const char *from, const char *name,
                            struct error *error)
{
    FREED char *path = path_beside(from, name);
    if (!strpbrk(name, "*?["))
        return flatten_file(work, path, error);
    OWNED(globfree) glob_t found = { 0 };
    if (glob(path, 0, NULL, &found) != 0)
        return 0;
    for (size_t i = 0; i < found.gl_pathc; i++)
        if (flatten_file(work, found.gl_pathv[i], error) < 0)
            return -1;
    return 0;
}

static int flatten_text(struct flattening *work, const char *text, const char *path,
                        struct error *error)
{
    const char *after_byte_order_mark = text_after(text, "\xef\xbb\xbf");
    for (const char *next = after_byte_order_mark ? after_byte_order_mark : text; *next;) {
        size_t length = strcspn(next, "\n");
        FREED char *line = xstrndup(next, length);
        FREED char *name = included_name(line, work->cluster_name);
        next += length + (next[length] == '\n');
        buffer_printf(work->out, "%s%s\n", name ? "# " : "", line);
        if (name && flatten_included(work, path, name, error) < 0)
            return -1;
    }
    return 0;
}

static int flatten_file(struct flattening *work, const char *path, struct error *error)
{
    if (work->depth > MAX_INCLUDE_NESTING || work->out->size > MAX_CONF_SIZE)
        return fail(error, ERROR_CODE_INVALID, "%s: too much is included; does it include itself?",
                    path);
    SCOPED_BUFFER(text);
    if (file_read(path, MAX_CONF_SIZE, &text, error) < 0)
        return -1;
    work->depth++;
    int result = flatten_text(work, buffer_text(&text), path, error);
    work->depth--;
    return result;
}

/* A pipe, as in --conf <(...), can be read only once. */
static int read_stream(const char *path, struct conf *out, struct error *error)
{
    if (file_read(path, MAX_CONF_SIZE, &out->text, error) < 0)
        return -1;
    out->settings = settings_parse(buffer_text(&out->text), path, error);
    return out->settings ? 0 : -1;
}

int conf_read(const char *path, struct conf *out, struct error *error)
{
    struct stat status;
    if (stat(path, &status) == 0 && S_ISFIFO(status.st_mode))
        return read_stream(path, out, error);
    out->settings = settings_load(path, error);
    if (!out->settings)
        return -1;
    struct flattening work = { .cluster_name = out->settings->cluster_name, .out = &out->text };
    if (flatten_file(&work, path, error) < 0)
        return -1;
    FREED char *gres = path_beside(path, "gres.conf");
    work.out = &out->gres;
    return access(gres, F_OK) == 0 ? flatten_file(&work, gres, error) : 0;
}

static long usable_cpus(void)
{
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        return CPU_COUNT(&allowed);
    return sysconf(_SC_NPROCESSORS_ONLN);
}

static char *short_hostname(void)
{
    char name[HOST_NAME_MAX + 1] = "";
    gethostname(name, sizeof name - 1);
    size_t length = 0;
    while (isalnum((unsigned char)name[length]) || name[length] == '-' || name[length] == '_')
        length++;
    return length ? xstrndup(name, length) : xstrdup("localhost");
}

int conf_invent(uint32_t node_count, struct conf *out, struct error *error)
{
    if (node_count > MAX_NODES)
        return fail(error, ERROR_CODE_INVALID, "--nodes: a cluster has at most %d", MAX_NODES);
    FREED char *nodes = node_count ? xasprintf("n[1-%u]", node_count) : short_hostname();
    uint64_t memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    buffer_printf(&out->text,
                  "ClusterName=local\n"
                  "SelectType=select/cons_tres\n"
                  "SelectTypeParameters=CR_Core\n"
                  "ReturnToService=2\n"
                  "NodeName=%s CPUs=%ld RealMemory=%ju\n"
                  "PartitionName=main Nodes=ALL Default=YES MaxTime=UNLIMITED\n",
                  nodes, usable_cpus(), (uintmax_t)(memory >> 20));
    out->settings = settings_parse(buffer_text(&out->text), FOLDER_CONF, error);
    return out->settings ? 0 : -1;
}

bool conf_is_live(const struct conf *conf, const char *folder)
{
    FREED char *path = xasprintf("%s/" FOLDER_CONF, folder);
    SCOPED_BUFFER(live);
    struct error ignored;
    return file_read(path, MAX_CONF_SIZE, &live, &ignored) == 0 &&
           bytes_equal(buffer_bytes(&live), buffer_bytes(&conf->text));
}

int conf_install(const struct conf *conf, const char *folder, struct error *error)
{
    FREED char *gres = xasprintf("%s/gres.conf", folder);
    if (conf->gres.size && file_replace(gres, buffer_bytes(&conf->gres), 0644, error) < 0)
        return -1;
    if (conf_is_live(conf, folder))
        return 0;
    FREED char *path = xasprintf("%s/" FOLDER_CONF, folder);
    FREED char *old = xasprintf("%s.old", path);
    if (rename(path, old) == 0)
        report_note("the earlier settings are now in %s", old);
    else if (errno != ENOENT)
        return fail_errno(error, "cannot move %s aside", path);
    return file_replace(path, buffer_bytes(&conf->text), 0644, error);
}

void conf_release(struct conf *conf)
{
    settings_destroy(&conf->settings);
    buffer_release(&conf->text);
    buffer_release(&conf->gres);
}
