/* A client of PMIx. Each rank puts a value and checks everybody's.
 * Its argument says how: `collect` in the fence, `fetch` on demand, or `even`, where only the even
 * ranks meet. With `abort` or `die` the last rank does that, and the others wait. */
#include <pmix.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { VALUE_SIZE = 300000, MAX_RANKS = 64, CHOSEN_CODE = 7 };

static void check(pmix_status_t status, const char *what)
{
    if (status == PMIX_SUCCESS)
        return;
    fprintf(stderr, "%s: %s\n", what, PMIx_Error_string(status));
    exit(EXIT_FAILURE);
}

static pmix_value_t *get(pmix_proc_t process, pmix_rank_t rank, const char *key)
{
    pmix_value_t *value;
    process.rank = rank;
    check(PMIx_Get(&process, key, NULL, 0, &value), key);
    return value;
}

/* Noise, so that libpmix cannot compress it. */
static char *value_of(uint32_t rank)
{
    static char value[VALUE_SIZE];
    for (size_t i = 0; i < sizeof value; i++)
        value[i] = (char)rand_r(&rank);
    return value;
}

static void exchange(pmix_proc_t me, uint32_t size, uint32_t stride, bool collect)
{
    pmix_value_t mine = { .type = PMIX_BYTE_OBJECT, .data.bo = { value_of(me.rank), VALUE_SIZE } };
    check(PMIx_Put(PMIX_GLOBAL, "noise", &mine), "put");
    check(PMIx_Commit(), "commit");

    pmix_proc_t members[MAX_RANKS];
    size_t count = 0;
    for (uint32_t rank = 0; stride > 1 && rank < size; rank += stride) {
        members[count] = me;
        members[count++].rank = rank;
    }
    pmix_info_t wish = { 0 };
    PMIx_Info_load(&wish, PMIX_COLLECT_DATA, &collect, PMIX_BOOL);
    check(PMIx_Fence(count ? members : NULL, count, &wish, 1), "fence");
    for (uint32_t rank = 0; rank < size; rank += stride) {
        pmix_byte_object_t got = get(me, rank, "noise")->data.bo;
        bool is_right = got.size == VALUE_SIZE && memcmp(got.bytes, value_of(rank), got.size) == 0;
        check(is_right ? PMIX_SUCCESS : PMIX_ERROR, "a wrong value");
    }
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "collect";
    pmix_proc_t me;
    check(PMIx_Init(&me, NULL, 0), "init");
    uint32_t size = get(me, PMIX_RANK_WILDCARD, PMIX_JOB_SIZE)->data.uint32;
    if (strcmp(mode, "abort") == 0 || strcmp(mode, "die") == 0) {
        if (me.rank < size - 1)
            pause();
        if (strcmp(mode, "abort") == 0)
            PMIx_Abort(CHOSEN_CODE, "on purpose", NULL, 0);
        _exit(CHOSEN_CODE);
    }
    uint32_t stride = strcmp(mode, "even") == 0 ? 2 : 1;
    if (me.rank % stride == 0)
        exchange(me, size, stride, strcmp(mode, "fetch") != 0);
    printf("%u of %u on %s with %s\n", me.rank, size, get(me, me.rank, PMIX_HOSTNAME)->data.string,
           get(me, PMIX_RANK_WILDCARD, PMIX_LOCAL_PEERS)->data.string);
    check(PMIx_Fence(NULL, 0, NULL, 0), "last fence");
    check(PMIx_Finalize(NULL, 0), "finalize");
    return 0;
}
