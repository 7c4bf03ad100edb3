/* A snapshot of the host's processes, to find and signal whole families of them. */
#pragma once

#include "schemas/base/memory.h"
#include "schemas/messages.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct process {
    pid_t pid, parent, group, session;
    uint64_t start_ticks, virtual_bytes;
    uint64_t cpu_ticks, major_faults; /* with those of the children that it has reaped */
    char state;                       /* as ps shows it */
    bool is_zombie;
    char name[16]; /* its own choice */
};

/* A zeroed one is empty. */
struct process_table {
    struct process *items;
    size_t count;
};

#define SCOPED_PROCESS_TABLE(name) OWNED(process_table_release) struct process_table name = { 0 }

void process_table_release(struct process_table *table);

/* Reads all of /proc, so keep it off the usual path. The table is in order of parent. */
void process_table_read(struct process_table *table);

typedef bool process_test(const struct process *process, void *context);

/* Adds to `out` the processes that pass the test, and their descendants. A process comes before its
 * children, so that a shell gets a signal before it can see a child die of it. */
void process_table_families(const struct process_table *table, process_test *is_head, void *context,
                            struct process_table *out);

bool process_find(pid_t pid, struct process *out);
/* False for a zombie, which a container's first process may never collect. */
bool process_is_alive(pid_t pid);

/* Does nothing if the id has gone to another process since the snapshot. */
void process_signal(const struct process *process, int signal);

bool process_belongs_to(const struct process *process, uid_t uid);
/* In bytes; zero if it has gone. */
uint64_t process_memory(const struct process *process, enum memory_measure measure);
/* The bytes that it and its reaped children have read and written; zero if that is hidden. */
void process_transfers(const struct process *process, uint64_t *read, uint64_t *written);
/* As in "4711 (python, state D)", for free(). */
char *process_describe(const struct process *process);

/* Now, in the unit of start_ticks. */
uint64_t process_ticks_now(void);

/* Parses the content of /proc/PID/stat. */
bool process_parse(const char *stat, struct process *out);
