/* What a task may write to its supervisor's PMI socket. */
#include "nodes/step/mpi/keys.h"
#include "nodes/step/mpi/pmi_wire.h"
#include "tests/fuzz/fuzz.h"

static void read_requests(enum pmi_version version, struct bytes input)
{
    for (;;) {
        OWNED(pmi_request_release) struct pmi_request request = { 0 };
        struct error error = { 0 };
        size_t size;
        if (!accepted(pmi_request_read(version, input, &request, &size, &error), &error) || !size)
            return;
        assert(size <= input.size && strlen(pmi_request_command(&request)) < size);
        const char *value = pmi_request_field(&request, "value");
        SCOPED_BUFFER(framed);
        struct pmi_reply reply = { .version = version };
        pmi_reply_add(&reply, "value", "%s", value ? value : "");
        pmi_reply_finish(&reply, &framed);
        input = bytes_of(input.data + size, input.size - size);
    }
}

void fuzz(struct bytes input, const char *text, struct arena *arena)
{
    OWNED(keys_release) struct keys keys = { 0 };
    read_requests(PMI_1, input);
    read_requests(PMI_2, input);
    if (keys_put_all(&keys, input) && input.size)
        assert(keys_get(&keys, text));
}
