#include "nodes/cgroups/device_filter.h"

#include "nodes/cgroups/cgroup.h"

#include <fcntl.h>
#include <linux/bpf.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

/* BPF's registers, as the program uses them. */
enum { VERDICT, REQUEST, KIND, MAJOR, MINOR };
enum { DENY, ALLOW };
enum { KIND_MASK = 0xffff /* of access_type, whose upper half says read, write or mknod */ };

#define LOAD(into, field)                                                         \
    {                                                                             \
        .code = BPF_LDX | BPF_MEM | BPF_W, .dst_reg = (into), .src_reg = REQUEST, \
        .off = offsetof(struct bpf_cgroup_dev_ctx, field)                         \
    }
#define COMPUTE(operation, target, value)                                    \
    {                                                                        \
        .code = BPF_ALU64 | (operation), .dst_reg = (target), .imm = (value) \
    }
#define SKIP_UNLESS(source, value, count)                                                       \
    {                                                                                           \
        .code = BPF_JMP | BPF_JNE, .dst_reg = (source), .imm = (int32_t)(value), .off = (count) \
    }
#define RETURN(verdict)                 \
    COMPUTE(BPF_MOV, VERDICT, verdict), \
    {                                   \
        .code = BPF_JMP | BPF_EXIT      \
    }

static void compile(const struct device_number *denied, size_t count, struct buffer *program)
{
    const struct bpf_insn start[] = {
        LOAD(KIND, access_type),
        COMPUTE(BPF_AND, KIND, KIND_MASK),
        LOAD(MAJOR, major),
        LOAD(MINOR, minor),
    };
    const struct bpf_insn end[] = { RETURN(ALLOW) };
    buffer_add(program, start, sizeof start);
    for (const struct device_number *device = denied; count > 0; device++, count--) {
        const struct bpf_insn rule[] = {
            SKIP_UNLESS(KIND, device->is_block ? BPF_DEVCG_DEV_BLOCK : BPF_DEVCG_DEV_CHAR, 4),
            SKIP_UNLESS(MAJOR, major(device->number), 3),
            SKIP_UNLESS(MINOR, minor(device->number), 2),
            RETURN(DENY),
        };
        buffer_add(program, rule, sizeof rule);
    }
    buffer_add(program, end, sizeof end);
}

int device_filter_attach(const char *group, const struct device_number *denied, size_t count,
                         struct error *error)
{
    SCOPED_BUFFER(program);
    compile(denied, count, &program);

    /* The kernel wants every other byte of the union to be zero. */
    union bpf_attr request;
    memset(&request, 0, sizeof request);
    request.prog_type = BPF_PROG_TYPE_CGROUP_DEVICE;
    request.insns = (uintptr_t)program.data;
    request.insn_cnt = (uint32_t)(program.size / sizeof(struct bpf_insn));
    request.license = (uintptr_t) "Apache-2.0";
    OWNED(close_fd) int filter = (int)syscall(SYS_bpf, BPF_PROG_LOAD, &request, sizeof request);
    if (filter < 0)
        return fail_errno(error, "cannot load a BPF filter for devices, which takes root");

    OWNED(close_fd) int folder = open(group, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    memset(&request, 0, sizeof request);
    request.target_fd = (uint32_t)folder;
    request.attach_bpf_fd = (uint32_t)filter;
    request.attach_type = BPF_CGROUP_DEVICE;
    request.attach_flags = BPF_F_ALLOW_MULTI;
    if (folder < 0 || syscall(SYS_bpf, BPF_PROG_ATTACH, &request, sizeof request) < 0)
        return fail_errno(error, "cannot attach a BPF filter for devices to %s", group);
    return 0;
}

int device_filter_try(const char *group, struct error *error)
{
    FREED char *trial = xasprintf("%s/trial", group);
    int result = cgroup_make(trial, error) < 0 ? -1 : device_filter_attach(trial, NULL, 0, error);
    cgroup_remove(trial);
    return result;
}
