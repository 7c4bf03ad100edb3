#include "tests/unit/schemas/fixtures/expect.h"

#include "schemas/base/file.h"
#include "schemas/settings/settings.h"
#include "schemas/values/gpu_bind.h"
#include "schemas/values/gres.h"

#include <inttypes.h>
#include <unistd.h>

static void check_list(const char *text, const char *name, const char *expected)
{
    SCOPED_ARENA(arena);
    SCOPED_BUFFER(got);
    struct gres_list list;
    struct error error;
    if (gres_list_parse(text, name, &arena, &list, &error) < 0) {
        assert_contains(error.message, expected);
        return;
    }
    for (const struct gres_item *item = list.items; item && item < list.items + list.count; item++)
        buffer_printf(&got, "[%s %s %" PRIu64 "]", item->name, item->type ? item->type : "-",
                      item->count);
    assert_string_equal(buffer_text(&got), expected);
}

static void lists_tell_types_from_counts(void **state)
{
    check_list("gpu,gpu:2,net:4k", NULL, "[gpu - 1][gpu - 2][net - 4096]");
    check_list("gpu:2080ti,gpu:1g.5gb:2,gres/gpu:3090:1", NULL,
               "[gpu 2080ti 1][gpu 1g.5gb 2][gpu 3090 1]");
    check_list("a100:2,v100:1(S:0)", "gpu", "[gpu a100 2][gpu v100 1]");
    check_list("none", NULL, "");
    check_list("gpu:-1", NULL, "is no count");
    check_list("1.5", "gpu", "is no count");
    check_list("gpu:65P", NULL, "is no count");
    check_list("gpu:a:b:1", NULL, "is not NAME[:TYPE][:COUNT]");
    check_list("gpu=2", NULL, "is not NAME[:TYPE][:COUNT]");
    check_list(":", NULL, "is not NAME[:TYPE][:COUNT]");
}

static void maps_repeat_and_begin_again(void **state)
{
    SCOPED_ARENA(arena);
    struct gpu_bind bind;
    struct error error;
    assert_int_equal(gpu_bind_parse("verbose,mask_gpu:0xf*2,f0", &arena, &bind, &error), 0);
    assert_true(bind.verbose);
    const uint64_t masks[] = { 0xf, 0xf, 0xf0, 0xf };
    for (uint32_t task = 0; task < COUNT_OF(masks); task++)
        assert_int_equal(gpu_bind_choice(&bind, task), masks[task]);
    const char *const bad[] = { "",          "near",        "closest:1",  "single:0",  "map_gpu:",
                                "map_gpu:a", "map_gpu:0*0", "mask_gpu:0", "map_gpu:-1" };
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_int_equal(gpu_bind_parse(bad[i], &arena, &bind, &error), -1);
}

static struct settings *load(const char *gres, const char *gres_conf, struct error *error)
{
    char folder[] = "/tmp/sluice-gres.XXXXXX";
    assert_non_null(mkdtemp(folder));
    FREED char *conf = xasprintf("%s/slurm.conf", folder);
    FREED char *beside = xasprintf("%s/gres.conf", folder);
    FREED char *text = xasprintf("GresTypes=gpu\nNodeName=n[1-2] Gres=%s\n", gres);
    assert_int_equal(file_replace(conf, bytes_of_text(text), 0600, error), 0);
    assert_int_equal(file_replace(beside, bytes_of_text(gres_conf), 0600, error), 0);
    struct settings *settings = settings_load(conf, error);
    assert_int_equal(unlink(conf) | unlink(beside) | rmdir(folder), 0);
    return settings;
}

/* The devices of n2, and then any warning; or the error. */
static void check_devices(const char *gres, const char *gres_conf, const char *expected)
{
    struct error error;
    OWNED(settings_destroy) struct settings *settings = load(gres, gres_conf, &error);
    if (!settings) {
        assert_contains(error.message, expected);
        return;
    }
    SCOPED_BUFFER(got);
    for (size_t i = 0; i < settings->nodes[1].device_count; i++) {
        const struct device *device = &settings->nodes[1].devices[i];
        buffer_printf(&got, "[%s%u:%s*%" PRIu64, device->name, device->index,
                      device->type ? device->type : "", device->count);
        for (size_t file = 0; file < device->files_count; file++)
            buffer_printf(&got, " %s", device->files[file]);
        buffer_printf(&got, "%s%s]", device->cores ? " near " : "",
                      device->cores ? device->cores : "");
    }
    if (settings->warning_count)
        buffer_add_text(&got, strstr(settings->warnings[0], "gres.conf"));
    assert_string_equal(buffer_text(&got), expected);
}

static void gres_conf_completes_what_gres_declares(void **state)
{
    check_devices("gpu:2,net:1K", "", "[gpu0:*1][gpu1:*1][net0:*1024]");
    check_devices("gpu:2",
                  "NodeName=n1,other Name=gpu File=/a[0-1]\n"
                  "NodeName=n2 Name=gpu Type=t File=/b[0,2-3] CPUs=0,1,\n",
                  "[gpu0:t*1 /b0 near 0-1][gpu1:t*1 /b2 near 0-1]");
    check_devices("gpu:x:1,gpu:y:1",
                  "Name=gpu Type=y File=/0\nName=gpu Type=x MultipleFiles=/1,/c[7-8]",
                  "[gpu0:y*1 /0][gpu1:x*1 /1 /c7 /c8]");
    check_devices("gpu:2,mps:300",
                  "Name=gpu File=/[0-1]\nName=mps Count=200 File=/1\nName=mps Count=100 File=/0",
                  "[gpu0:*1 /0][gpu1:*1 /1][mps1:*200 /1][mps0:*100 /0]");
    check_devices("gpu:t:2,shard:5", "", "[gpu0:t*1][gpu1:t*1][shard0:t*3][shard1:t*2]");
    check_devices("gpu:2", "Name=gpu File=/0",
                  "[gpu0:*1 /0][gpu1:*1]gres.conf:1: no File is given for 1 of the gpu that node "
                  "n1 has in Gres");
}

static void mistakes_in_it_are_named(void **state)
{
    check_devices("gpu:2", "\nName=gpu File=/[0-1] Count=3", "gres.conf:2: Count differs");
    check_devices("gpu:2", "Name=gpu File=/0\nName=gpu File=/0", "gres.conf:2: /0 is listed twice");
    check_devices("gpu:1", "Name=gpu File=nvidia0", "not an absolute path");
    check_devices("gpu:1", "File=/0", "needs a Name");
    check_devices("gpu:1", "Name=gpu Flags=no_gpu_env,amd_gpu_env", "cannot go with");
    check_devices("gpu:1", "Name=gpu Fiel=/0", "unknown setting Fiel");
    check_devices("shard:4", "", "shard divides GPUs");
    check_devices("gpu:1G", "", "at most 1024 devices");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lists_tell_types_from_counts),
        cmocka_unit_test(maps_repeat_and_begin_again),
        cmocka_unit_test(gres_conf_completes_what_gres_declares),
        cmocka_unit_test(mistakes_in_it_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
