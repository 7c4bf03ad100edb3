#include "cli/launch/exits.h"

#include "schemas/messages.h"

#include <sys/wait.h>

void task_failures_add(struct task_failures *failures, struct task_failure failure)
{
    APPEND(failures->items, failures->count, failure);
}

static int compare(uint32_t a, uint32_t b)
{
    return (a > b) - (a < b);
}

static int compare_failures(const void *left, const void *right)
{
    const struct task_failure *a = left, *b = right;
    if (a->node != b->node)
        return compare(a->node, b->node);
    return a->wait_status != b->wait_status ? compare(a->wait_status, b->wait_status)
                                            : compare(a->task, b->task);
}

static void describe(const struct task_failure *group, size_t count, struct buffer *out)
{
    buffer_add_text(out, count > 1 ? "tasks " : "task ");
    for (size_t first = 0, last; first < count; first = last + 1) {
        for (last = first; last + 1 < count && group[last + 1].task == group[last].task + 1;)
            last++;
        buffer_printf(out, "%s%u", first ? "," : "", group[first].task);
        if (last > first)
            buffer_printf(out, "-%u", group[last].task);
    }
    int status = (int)group->wait_status;
    if (status == WAIT_OUT_OF_MEMORY)
        buffer_add_text(out, ": Out Of Memory");
    else if (WIFSIGNALED(status))
        buffer_printf(out, ": %s%s", strsignal(WTERMSIG(status)),
                      WCOREDUMP(status) ? " (core dumped)" : "");
    else
        buffer_printf(out, ": Exited with exit code %d", WEXITSTATUS(status));
}

void task_failures_tell(struct task_failures *failures, failure_teller *tell, void *context)
{
    FREED struct task_failure *items = failures->items;
    size_t count = failures->count;
    *failures = (struct task_failures){ 0 };
    if (count > 0)
        qsort(items, count, sizeof *items, compare_failures);
    for (size_t first = 0, end; first < count; first = end) {
        for (end = first; end < count && items[end].node == items[first].node &&
                          items[end].wait_status == items[first].wait_status;)
            end++;
        SCOPED_BUFFER(text);
        describe(items + first, end - first, &text);
        tell(context, items[first].node, buffer_text(&text));
    }
}
