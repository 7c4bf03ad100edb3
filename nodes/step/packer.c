#include "nodes/step/packer.h"

#include <lz4.h>
#include <sys/param.h>

enum {
    MIN_PACKED_BYTES = 16 << 10,
    LEAST_RATIO = 2, /* below which the hops save less than the packing costs */
    LONGEST_REST = 64,
};

struct step_report packer_pack(struct packer *packer, const struct step_report *report)
{
    static char block[MAX_CHUNK / LEAST_RATIO];
    int size = (int)report->data.size;
    if (size < MIN_PACKED_BYTES)
        return *report;
    if (packer->rest > 0) {
        packer->rest--;
        return *report;
    }
    int packed_size =
        LZ4_compress_default((const char *)report->data.data, block, size, size / LEAST_RATIO);
    if (packed_size <= 0) {
        packer->rest = packer->last_rest = MIN(2 * packer->last_rest + 1, LONGEST_REST);
        return *report;
    }
    packer->last_rest = 0;
    struct step_report packed = *report;
    packed.data = bytes_of(block, (size_t)packed_size);
    packed.plain_size = (uint32_t)size;
    return packed;
}
