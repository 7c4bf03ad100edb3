#include "broker/runtime/process_table.h"

#include "schemas/base/search.h"
#include "schemas/base/text.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* Fields of /proc/PID/stat, numbered as in proc(5). */
enum {
    FIELD_STATE = 3,
    FIELD_PARENT = 4,
    FIELD_GROUP = 5,
    FIELD_SESSION = 6,
    FIELD_FIRST_MAJOR_FAULTS = 12, /* its own, then its children's */
    FIELD_FIRST_TICKS = 14,        /* user and system, likewise */
    FIELD_AFTER_TICKS = 18,
    FIELD_START = 22,
    FIELD_VIRTUAL_SIZE = 23,
};

void process_table_release(struct process_table *table)
{
    free(table->items);
    *table = (struct process_table){ 0 };
}

bool process_parse(const char *stat, struct process *out)
{
    /* The name in parentheses is the process's own choice, and may hold any character. */
    const char *name = strchr(stat, '('), *at = strrchr(stat, ')');
    *out = (struct process){ .pid = (pid_t)strtol(stat, NULL, 10) };
    if (name && at && at > name)
        snprintf(out->name, sizeof out->name, "%.*s", (int)(at - name - 1), name + 1);
    for (int field = FIELD_STATE; field <= FIELD_VIRTUAL_SIZE; field++) {
        if (!at || !(at = strchr(at, ' ')))
            return false;
        at++;
        if (field == FIELD_STATE)
            out->state = *at;
        else if (field == FIELD_PARENT)
            out->parent = (pid_t)strtol(at, NULL, 10);
        else if (field == FIELD_GROUP)
            out->group = (pid_t)strtol(at, NULL, 10);
        else if (field == FIELD_SESSION)
            out->session = (pid_t)strtol(at, NULL, 10);
        else if (field >= FIELD_FIRST_MAJOR_FAULTS && field < FIELD_FIRST_TICKS)
            out->major_faults += strtoull(at, NULL, 10);
        else if (field >= FIELD_FIRST_TICKS && field < FIELD_AFTER_TICKS)
            out->cpu_ticks += strtoull(at, NULL, 10);
        else if (field == FIELD_START)
            out->start_ticks = strtoull(at, NULL, 10);
        else if (field == FIELD_VIRTUAL_SIZE)
            out->virtual_bytes = strtoull(at, NULL, 10);
    }
    out->is_zombie = out->state == 'Z' || out->state == 'X';
    return out->pid > 0;
}

static bool read_start_of(int folder, const char *path, char *text, size_t size)
{
    OWNED(close_fd) int fd = openat(folder, path, O_RDONLY | O_CLOEXEC);
    ssize_t length = fd < 0 ? -1 : read(fd, text, size - 1);
    text[length > 0 ? length : 0] = '\0';
    return length > 0;
}

static bool read_process(int folder, const char *path, struct process *out)
{
    char stat[1024];
    return read_start_of(folder, path, stat, sizeof stat) && process_parse(stat, out);
}

bool process_find(pid_t pid, struct process *out)
{
    FREED char *path = xasprintf("/proc/%d/stat", pid);
    return read_process(AT_FDCWD, path, out);
}

bool process_is_alive(pid_t pid)
{
    FREED char *threads = xasprintf("/proc/%d/task", pid);
    struct process process;
    struct stat status;
    /* A main thread can be a zombie while the others still hold the files and sockets. */
    return process_find(pid, &process) &&
           (!process.is_zombie || (stat(threads, &status) == 0 && status.st_nlink > 3));
}

static int compare_parents(const void *left, const void *right)
{
    const struct process *a = left, *b = right;
    return a->parent != b->parent ? a->parent - b->parent : a->pid - b->pid;
}

void process_table_read(struct process_table *table)
{
    DIR *proc = opendir("/proc");
    if (!proc)
        return;
    for (const struct dirent *entry; (entry = readdir(proc));) {
        char path[sizeof entry->d_name + sizeof "/stat"];
        struct process process;
        snprintf(path, sizeof path, "%s/stat", entry->d_name);
        if (isdigit((unsigned char)*path) && read_process(dirfd(proc), path, &process))
            APPEND(table->items, table->count, process);
    }
    closedir(proc);
    if (table->count > 0)
        qsort(table->items, table->count, sizeof *table->items, compare_parents);
}

static size_t first_child(const struct process_table *table, pid_t parent)
{
    return LOWER_BOUND(table->items, table->count, parent, parent);
}

void process_table_families(const struct process_table *table, process_test *is_head, void *context,
                            struct process_table *out)
{
    FREED bool *taken = xcalloc(table->count + 1, sizeof *taken);
    size_t next = out->count;
    for (size_t i = 0; i < table->count; i++) {
        taken[i] = is_head(&table->items[i], context);
        if (taken[i])
            APPEND(out->items, out->count, table->items[i]);
    }
    for (; next < out->count; next++) {
        pid_t parent = out->items[next].pid;
        for (size_t i = first_child(table, parent);
             i < table->count && table->items[i].parent == parent; i++) {
            if (!taken[i])
                APPEND(out->items, out->count, table->items[i]);
            taken[i] = true;
        }
    }
}

void process_signal(const struct process *process, int signal)
{
    /* The open folder names this very process, whatever becomes of its id. */
    char path[32];
    snprintf(path, sizeof path, "/proc/%d", process->pid);
    OWNED(close_fd) int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct process now;
    if (folder < 0 || !read_process(folder, "stat", &now) ||
        now.start_ticks != process->start_ticks)
        return;
    if (syscall(SYS_pidfd_send_signal, folder, signal, NULL, 0) < 0 && errno != ESRCH)
        kill(process->pid, signal);
}

enum { FILE_START = 2048 };

static bool read_own_file(const struct process *process, const char *file, char text[FILE_START])
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", process->pid, file);
    return read_start_of(AT_FDCWD, path, text, FILE_START);
}

/* The number after a label such as "\nUid:". */
static bool find_number(const char *text, const char *label, uint64_t *out)
{
    const char *line = strstr(text, label);
    *out = line ? strtoull(line + strlen(label), NULL, 10) : 0;
    return line;
}

static bool read_number(const struct process *process, const char *file, const char *label,
                        uint64_t *out)
{
    char text[FILE_START];
    read_own_file(process, file, text);
    return find_number(text, label, out);
}

bool process_belongs_to(const struct process *process, uid_t uid)
{
    uint64_t owner;
    return read_number(process, "status", "\nUid:", &owner) && owner == uid;
}

uint64_t process_memory(const struct process *process, enum memory_measure measure)
{
    uint64_t kibibytes;
    if (measure == MEMORY_MEASURE_PROPORTIONAL &&
        read_number(process, "smaps_rollup", "\nPss:", &kibibytes))
        return kibibytes * 1024;
    char text[FILE_START], *rest;
    if (!read_own_file(process, "statm", text) || !(rest = strchr(text, ' ')))
        return 0;
    uint64_t pages = strtoull(rest, &rest, 10), shared = strtoull(rest, NULL, 10);
    if (measure == MEMORY_MEASURE_UNSHARED && shared <= pages)
        pages -= shared;
    return pages * (uint64_t)sysconf(_SC_PAGESIZE);
}

void process_transfers(const struct process *process, uint64_t *read, uint64_t *written)
{
    char text[FILE_START];
    read_own_file(process, "io", text);
    find_number(text, "rchar:", read);
    find_number(text, "wchar:", written);
}

char *process_describe(const struct process *process)
{
    SCOPED_BUFFER(printable);
    text_add_printable(&printable, process->name);
    return xasprintf("%d (%s, state %c)", process->pid, buffer_text(&printable), process->state);
}

uint64_t process_ticks_now(void)
{
    struct timespec now;
    uint64_t per_second = (uint64_t)sysconf(_SC_CLK_TCK);
    clock_gettime(CLOCK_BOOTTIME, &now);
    return (uint64_t)now.tv_sec * per_second + (uint64_t)now.tv_nsec * per_second / 1000000000;
}
