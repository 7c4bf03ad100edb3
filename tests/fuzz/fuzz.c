#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    SCOPED_ARENA(arena);
    /* In a block of its own, so that reading past its end is seen. */
    FREED char *text = strndup((const char *)data, size);
    fuzz(bytes_of(data, size), text, &arena);
    return 0;
}

bool accepted(int result, const struct error *error)
{
    assert(result == 0 || (result == -1 && error->message[0]));
    return result == 0;
}
