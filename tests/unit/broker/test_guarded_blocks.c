/* What libzmq gets when it asks libsodium for a buffer for secrets. */
#include "broker/bus/guarded_blocks.h"
#include "tests/unit/schemas/fixtures/expect.h"

#include <dlfcn.h>
#include <signal.h>
#include <sodium.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

/* A linker option that hid them would undo the saving, and break nothing else. */
static void shared_libraries_find_the_stand_ins(void **state)
{
    Dl_info ours, found;
    assert_true(dladdr((void *)guarded_blocks_start, &ours));
    static const char *const names[] = { "sodium_allocarray", "sodium_free" };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        assert_true(dladdr(dlsym(RTLD_DEFAULT, names[i]), &found));
        assert_ptr_equal(found.dli_fbase, ours.dli_fbase);
    }
}

static void a_block_is_wiped_and_lent_again(void **state)
{
    uint8_t *first = sodium_allocarray(96, 1);
    memset(first, 's', 96);
    sodium_free(first);
    uint8_t *second = sodium_allocarray(12, 8);
    assert_ptr_equal(second, first);
    assert_true(sodium_is_zero(second, 96));
    sodium_free(second);
}

static void blocks_in_use_never_overlap(void **state)
{
    enum { COUNT = 3 * GUARDED_BLOCKS_KEPT };
    static const size_t sizes[] = { 0, 96, 160, LARGEST_GUARDED_BLOCK_KEPT, 100000 };
    uint8_t *blocks[COUNT];
    for (size_t round = 0; round < COUNT_OF(sizes); round++) {
        for (size_t i = 0; i < COUNT; i++) {
            size_t size = sizes[(round + i) % COUNT_OF(sizes)];
            blocks[i] = sodium_allocarray(size, 1);
            assert_non_null(blocks[i]);
            memset(blocks[i], (int)i, size);
        }
        for (size_t i = 0; i < COUNT; i++) {
            for (size_t at = 0; at < sizes[(round + i) % COUNT_OF(sizes)]; at++)
                assert_int_equal(blocks[i][at], i);
            sodium_free(blocks[i]);
        }
    }
}

static void a_kept_block_ends_at_a_guard(void **state)
{
    sodium_free(sodium_allocarray(160, 1));
    sodium_free(sodium_allocarray(96, 1));
    pid_t child = fork();
    if (child == 0) {
        signal(SIGSEGV, SIG_DFL);
        setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
        volatile size_t size = 96;
        volatile uint8_t *block = sodium_allocarray(size, 1);
        block[size] = 1;
        _exit(0);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(WTERMSIG(status), SIGSEGV);
}

static void the_rest_is_as_in_libsodium(void **state)
{
    volatile size_t huge = SIZE_MAX / 2 + 1;
    assert_null(sodium_allocarray(huge, 2));
    sodium_free(NULL);
    sodium_free(sodium_malloc(96));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shared_libraries_find_the_stand_ins),
        cmocka_unit_test(a_block_is_wiped_and_lent_again),
        cmocka_unit_test(blocks_in_use_never_overlap),
        cmocka_unit_test(a_kept_block_ends_at_a_guard),
        cmocka_unit_test(the_rest_is_as_in_libsodium),
    };
    guarded_blocks_start();
    return sodium_init() < 0 || cmocka_run_group_tests(tests, NULL, NULL);
}
