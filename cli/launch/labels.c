#include "cli/launch/labels.h"

#include <stdio.h>

struct labeller labeller_for(uint32_t task_count)
{
    return (struct labeller){ .width = snprintf(NULL, 0, "%u", task_count ? task_count - 1 : 0) };
}

void labeller_end_line(struct labeller *labeller, struct buffer *out)
{
    if (labeller->mid_line)
        buffer_add_char(out, '\n');
    labeller->mid_line = false;
}

void labeller_add(struct labeller *labeller, uint32_t task, struct bytes data, struct buffer *out)
{
    char label[16];
    size_t label_size = (size_t)snprintf(label, sizeof label, "%*u: ", labeller->width, task);
    if (task != labeller->task)
        labeller_end_line(labeller, out);
    labeller->task = task;
    while (data.size > 0) {
        const uint8_t *newline = memchr(data.data, '\n', data.size);
        size_t size = newline ? (size_t)(newline - data.data) + 1 : data.size;
        if (!labeller->mid_line)
            buffer_add(out, label, label_size);
        buffer_add(out, data.data, size);
        labeller->mid_line = !newline;
        data = bytes_of(data.data + size, data.size - size);
    }
}
