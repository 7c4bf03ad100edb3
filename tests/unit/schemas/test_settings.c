#include "schemas/settings/keys.h"

#include "schemas/base/file.h"
#include "schemas/base/text.h"
#include "tests/unit/schemas/fixtures/expect.h"

#include <sys/stat.h>
#include <unistd.h>

#define SETTINGS(name, text) OWNED(settings_destroy) struct settings *name = parsed(text)

static struct settings *parsed(const char *text)
{
    struct error error;
    struct settings *settings = settings_parse(text, "conf", &error);
    if (!settings)
        fail_msg("%s", error.message);
    return settings;
}

static const char *shown(const struct settings *settings, const char *name, struct arena *arena)
{
    struct settings_list list;
    settings_describe(settings, arena, &list);
    for (size_t i = 0; i < list.settings_count; i++)
        if (text_equal(list.settings[i].name, name))
            return list.settings[i].value;
    return "not shown";
}

static void defaults_apply(void **state)
{
    SETTINGS(settings, "NodeName=n1\nPartitionName=p Nodes=n1");
    assert_int_equal(settings->max_array_size, 1001);
    assert_true(settings->job_requeue);
    assert_false(settings->whole_nodes || settings->whole_sockets || settings->count_memory);
    assert_int_equal(settings->nodes->hardware.memory, 1);
    assert_int_equal(settings->nodes->weight, 1);
    assert_string_equal(settings->nodes->address, "n1");
    assert_int_equal(settings->partitions->max_time, INFINITE32);
    assert_int_equal(settings->partitions->max_nodes, INFINITE32);
    assert_null(settings->partitions->allow_groups);
    assert_int_equal(settings->warning_count, 0);
}

static void cluster_settings_are_read_and_shown(void **state)
{
    SETTINGS(settings, "ClusterName=Alpha KillWait=2 MaxJobCount=10k\n"
                       "ControlMachine=head\nSlurmctldHost=head(10.0.0.1)\n"
                       "SelectTypeParameters=cr_socket_memory\nDefMemPerCPU=2G\n"
                       "AccountingStorageEnforce=qos\nEnforcePartLimits=YES\nJobRequeue=0\n"
                       "SchedulerType=sched/builtin\nMpiDefault=none\nSlurmdPort=6818\n"
                       "SchedulerParameters= sched_interval=2,defer\nAccountingStoragePass=hush\n");
    assert_true(settings->whole_sockets && settings->count_memory && settings->strict_fifo);
    assert_true((settings->accounting.enforce & ENFORCE_ASSOCIATIONS) &&
                (settings->accounting.enforce & ENFORCE_QOS));
    assert_int_equal(settings->warning_count, 0);
    static const char *const lines[][2] = {
        { "ClusterName", "alpha" },
        { "KillWait", "2 sec" },
        { "MinJobAge", "300 sec" },
        { "MaxJobCount", "10240" },
        { "SlurmctldHost", "head" },
        { "DefMemPerCPU", "2048" },
        { "DefMemPerNode", "not shown" },
        { "MaxMemPerNode", "UNLIMITED" },
        { "EnforcePartLimits", "ANY" },
        { "JobRequeue", "0" },
        { "SlurmdPort", "6818" },
        { "TaskProlog", "(null)" },
        { "SelectTypeParameters", "CR_SOCKET_MEMORY" },
        { "SchedulerParameters", "sched_interval=2,defer" },
        { "AccountingStoragePass", "not shown" },
    };
    SCOPED_ARENA(arena);
    for (size_t i = 0; i < COUNT_OF(lines); i++)
        assert_string_equal(shown(settings, lines[i][0], &arena), lines[i][1]);
}

static void what_has_no_effect_draws_one_warning(void **state)
{
    static const char *const cases[][2] = {
        { "\nCompleteWait=9", "conf:2: CompleteWait=9 is not supported" },
        { "SchedulerParameters=defer,pack_serial_at_end",
          "pack_serial_at_end is not supported. Nodes" },
        { "SchedulerParameters=max_script_size=5000000", "max_script_size" },
        { "SelectTypeParameters=CR_Core,NHC_NO", "SelectTypeParameters=NHC_NO" },
        { "NodeName=n[1-9] \\\n TRESWeights=CPU", "conf:2: TRESWeights=CPU" },
        { "NodeName=n CPUs=6 Sockets=2 CoresPerSocket=2", "whose 4 CPUs" },
        { "NodeName=n Weight=1 weight=2", "twice" },
        { "PartitionName=p MaxTime=5 DefaultTime=6", "above MaxTime" },
        { "PartitionName=a Default=YES\nPartitionName=b Default=YES", "b replaces a" },
        { "KillWait=1\nKillWait=2", "conf:1: KillWait has no effect here: conf:2" },
        { "SlurmctldHost=a\nSlurmctldHost=ab\nSlurmctldHost=c", "second standby" },
        { "DefMemPerCPU=1\nDefMemPerNode=2", "conf:1: DefMemPerCPU has no effect" },
        { "MaxJobId=4294901760", "lowered" },
        { "PreemptExemptTime=300", "means minutes (05:00:00); for 300 seconds write 00:05:00" },
        { "PreemptMode=CANCEL", "conf:1: nothing can trigger PreemptMode=CANCEL: set PreemptType" },
        { "PreemptType=preempt/partition_prio", "no job can be preempted" },
        { "PreemptType=preempt/qos\nPartitionName=p PreemptMode=REQUEUE", "only a job's QOS" },
        { "PreemptType=preempt/qos\nPartitionName=p GraceTime=5", "conf:2: GraceTime" },
        { "PreemptType=preempt/partition_prio\nNodeName=n[1-3]\n"
          "PartitionName=a Nodes=n1 PreemptMode=CANCEL\nPartitionName=b Nodes=n2 "
          "PreemptMode=CANCEL\n"
          "PartitionName=c Nodes=n[2-3] PriorityTier=2",
          "CANCEL of partition a: no partition" },
        { "PartitionName=p QOS=q", "nothing enforces the limits of QOS=q" },
        { "FrontendName=f FrontendAddr=g", "FrontendName" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SETTINGS(settings, cases[i][0]);
        assert_int_equal(settings->warning_count, 1);
        assert_contains(settings->warnings[0], cases[i][1]);
    }
    SETTINGS(settings, cases[0][0]);
    SCOPED_ARENA(arena);
    assert_string_equal(shown(settings, "PreemptMode", &arena), "OFF");
}

static void mistakes_are_named_with_their_line(void **state)
{
    static const char *const cases[][2] = {
        { "# one\r\n\r\nKilWait=3",
          "conf:3: unknown setting KilWait; the nearest known one is KillWait" },
        { "PartitionName=p TRESBillingWeights=CPU=much", "\"much\" is not a weight" },
        { "PartitionName=p TRESBillingWeights=GRES/fpga=1", "add it to AccountingStorageTRES" },
        { "NodeNmae=n1", "nearest known one is NodeName" },
        { "NodeName=n \\\n RealMemroy=1",
          "conf:2: unknown setting RealMemroy; the nearest known one is RealMemory" },
        { "CPUs=4", "belongs on a NodeName line" },
        { "KillWait", "expected Key=value" },
        { "KillWait=99999999999999999999", "conf:1: KillWait: \"99999999999999999999\" is not" },
        { "SelectType=select/best", "not one of select/cons_tres" },
        { "SelectTypeParameters=CR_Cores", "\"CR_Cores\" is unknown" },
        { "FirstJobId=9\nMaxJobId=8", "conf:1: FirstJobId=9 is above" },
        { "\n\x7f"
          "ELF",
          "conf:2: control character 0x7f" },
        { "NodeName=n Reason=\"open", "closing quote" },
        { "NodeName=", "needs a name" },
        { "NodeName=../x", "cannot name a node" },
        { "NodeName=..", "cannot name a node" },
        { "NodeName=\"n1 CPUs=4\"", "cannot name a node" },
        { "NodeName=n[1-1000000000]", "more than 131072" },
        { "NodeName=n[1-131072]\nNodeName=m", "conf:2: a cluster has at most" },
        { "NodeName=n[1-2]\nNodeName=n2", "conf:2: node n2 is declared already, at conf:1" },
        { "NodeName=n[1-3] NodeAddr=a[1-2]", "NodeAddr lists 2 names for 3 nodes" },
        { "NodeName=n Boards=65536 Sockets=65536 CoresPerSocket=65536 ThreadsPerCore=65536",
          "at most 65536 CPUs" },
        { "PartitionName=p Nodes=n1",
          "conf:1: partition p: no NodeName or NodeSet line declares n1" },
        { "PartitionName=p\nPartitionName=p", "declared already" },
        { "PartitionName=p MaxTime=soon", "MaxTime: \"soon\"" },
        { "PartitionName=p MinNodes=3 MaxNodes=2", "above MaxNodes" },
        { "NodeSet=s Nodes=s", "conf:1: no NodeName line declares s" },
        { "DownNodes=n1", "declares n1" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error error;
        assert_null(settings_parse(cases[i][0], "conf", &error));
        assert_contains(error.message, cases[i][1]);
    }
}

static void hardware_is_completed(void **state)
{
    static const char *const cases[][2] = {
        { "NodeName=n", "1=1x1x1" },
        { "NodeName=n Procs=4", "4=4x1x1" },
        { "NodeName=n CPUs=8 Sockets=2", "8=2x4x1" },
        { "NodeName=n CPUs=16 CoresPerSocket=4 ThreadsPerCore=2", "16=2x4x2" },
        { "NodeName=n Boards=2 SocketsPerBoard=2 CoresPerSocket=3 ThreadsPerCore=2", "24=4x3x2" },
        { "NodeName=n CPUs=8 Sockets=2 CoresPerSocket=4 ThreadsPerCore=2", "8=2x4x1" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SETTINGS(settings, cases[i][0]);
        struct hardware has = settings->nodes->hardware;
        assert_writes(cases[i][1], buffer_printf(&out, "%u=%ux%ux%u", has.cpus, has.sockets,
                                                 has.cores_per_socket, has.threads_per_core));
        assert_int_equal(settings->warning_count, 0);
    }
}

static const char site[] = "PartitionName=DEFAULT MaxTime=1-0 DefMemPerNode=100 # a comment \\\n"
                           "PartitionName=all Nodes=ALL Priority=7 AllowAccounts=Physics\n"
                           "PartitionName=fast Nodes=r2n2,\\\n"
                           "    quick,r2n1 DefMemPerCPU=50 Shared=EXCLUSIVE Default=YES\n"
                           "PartitionName=none Nodes= State=DOWN\n"
                           "NodeSet=quick Feature=ssd\n"
                           "DownNodes=r1n2 State=DRAIN Reason=\"ticket #12\"\n"
                           "NodeName=DEFAULT CPUs=2 RealMemory=1000\n"
                           "NodeName=r[1-2]n[1-2] NodeAddr=10.0.[1-2].[1-2] \\ # the racks\n"
                           "    Weight=5\n"
                           "NodeName=big CPUs=8 Features=ib,ssd NodeHostname=host\\#1\n";

static void assert_is_the_site(const struct settings *settings)
{
    assert_int_equal(settings->warning_count, 0);
    assert_int_equal(settings->node_count, 5);
    assert_int_equal(settings->partition_count, 3);
    const struct node_declaration *drained = &settings->nodes[1], *big = &settings->nodes[4];
    assert_string_equal(drained->address, "10.0.1.2");
    assert_string_equal(drained->reason, "ticket #12");
    assert_true(drained->drain && !drained->down && drained->weight == 5);
    assert_string_equal(big->address, "host#1");
    const struct partition *all = settings->partitions, *fast = all + 1, *none = all + 2;
    assert_string_equal(all->nodes, "r1n[1-2],r2n[1-2],big");
    assert_string_equal(all->allow_accounts, "physics");
    assert_true(all->total_nodes == 5 && all->total_cpus == 16 && all->total_memory == 5000);
    assert_true(all->priority_tier == 7 && all->priority_factor == 7 && all->max_time == 1440);
    assert_string_equal(fast->nodes, "r2n[1-2],big");
    assert_true(fast->default_memory_per_cpu == 50 && !fast->default_memory_per_node);
    assert_true(fast->is_default && fast->oversubscribe == OVERSUBSCRIBE_EXCLUSIVE);
    assert_true(!none->nodes && none->state == PARTITION_STATE_DOWN);
}

static void a_site_reads_the_same_however_it_was_saved(void **state)
{
    static const struct {
        char from;
        const char *to;
    } edits[] = {
        { '\n', "\n" }, { '\n', "\r\n" },       { '\n', "\r" }, { '\n', " \t\n" },
        { '=', " = " }, { '=', "\xc2\xa0=\t" }, { 'N', "n" },
    };
    for (size_t i = 0; i < COUNT_OF(edits); i++) {
        SCOPED_BUFFER(text);
        buffer_add_text(&text, i % 2 ? "\xef\xbb\xbf" : "");
        for (const char *at = site; at[1]; at++)
            if (*at == edits[i].from)
                buffer_add_text(&text, edits[i].to);
            else
                buffer_add_char(&text, *at);
        SETTINGS(settings, buffer_text(&text));
        assert_is_the_site(settings);
    }
}

static void write_file(const char *path, struct bytes content)
{
    struct error error;
    assert_int_equal(file_replace(path, content, 0600, &error), 0);
}

static void assert_refused(const char *path, struct bytes content, const char *words)
{
    struct error error;
    write_file(path, content);
    assert_null(settings_load(path, &error));
    assert_contains(error.message, words);
}

static void files_include_those_beside_them(void **state)
{
    char folder[] = "/tmp/sluice-settings-XXXXXX";
    assert_non_null(mkdtemp(folder));
    FREED char *top = xasprintf("%s/slurm.conf", folder),
               *part = xasprintf("%s/alpha.conf", folder);
    write_file(top, bytes_of_text("ClusterName=alpha\ninclude \"%c.conf\" # the rest\n"));
    write_file(part, bytes_of_text(site));
    struct error error;
    OWNED(settings_destroy) struct settings *settings = settings_load(top, &error);
    assert_non_null(settings);
    assert_is_the_site(settings);

    write_file(part, bytes_of_text("\nKillWait=x"));
    assert_refused(top, bytes_of_text("Include alpha.conf"), "alpha.conf:2: KillWait");
    assert_refused(top, bytes_of_text("Include slurm.conf"), "include itself");
    assert_refused(top, bytes_of_text("\nInclude missing"), "slurm.conf:2: cannot include");
    assert_refused(top, bytes_of("A\0=\0", 4), "binary file or UTF-16");
    assert_refused(top, bytes_of_text(""), "is empty");
    assert_true(unlink(part) == 0 && mkfifo(part, 0600) == 0);
    assert_refused(top, bytes_of_text("Include alpha.conf"), "not a regular file");
    assert_true(unlink(part) == 0 && unlink(top) == 0 && rmdir(folder) == 0);
}

static void any_text_is_read_or_refused_with_its_place(void **state)
{
    static const char *const pieces[] = {
        "\nNodeName=n",
        "\nPartitionName=p",
        "\nNodeSet=n",
        "\nDownNodes=n",
        "\nKillWait",
        " Nodes=",
        " CPUs=",
        " State=",
        " Shared=",
        "[1-3]",
        "n",
        "ALL",
        "2",
        "=",
        " ",
        ",",
        ":",
        "\"",
        "#",
        "\\",
        "\r",
        "\\\n",
        NULL,
    };
    uint64_t seed = 4;
    int accepted = 0;
    for (int round = 0; round < 5000; round++) {
        SCOPED_BUFFER(text);
        add_random_pieces(&seed, pieces, 8, &text);
        struct error error;
        struct settings *settings = settings_parse(buffer_text(&text), "conf", &error);
        if (!settings)
            assert_non_null(text_after(error.message, "conf:"));
        accepted += settings != NULL;
        settings_destroy(&settings);
    }
    assert_in_range(accepted, 100, 4900);
}

/* Returns how many keys the manual must list. */
static size_t assert_documented(const struct key_table *table, const char *manual)
{
    size_t honoured = 0;
    for (const struct key *key = table->keys; key < table->keys + table->count; key++) {
        assert_ptr_equal(key_find(table, key->name), key);
        if (key->standing != KEY_HONOURED)
            continue;
        honoured++;
        SCOPED_BUFFER(row);
        buffer_printf(&row, "\n| `%s`", key->name);
        if (key->aliases)
            buffer_printf(&row, ", `%s`", key->aliases);
        buffer_printf(&row, " | %s |", key->fallback ? key->fallback : "-");
        if (!strstr(manual, buffer_text(&row)))
            print_error("docs/settings.md lacks:%s\n", buffer_text(&row));
        assert_contains(manual, buffer_text(&row));
    }
    return honoured;
}

static void the_manual_lists_just_the_honoured_keys_with_their_defaults(void **state)
{
    int root_length = (int)(strlen(__FILE__) - strlen("tests/unit/schemas/test_settings.c"));
    FREED char *path = xasprintf("%.*sdocs/settings.md", root_length, __FILE__);
    SCOPED_BUFFER(text);
    struct error error;
    assert_int_equal(file_read(path, 1 << 20, &text, &error), 0);
    const char *manual = buffer_text(&text);
    size_t rows = 0;
    for (const char *at = manual; (at = strstr(at, "\n| `")); at++)
        rows++;
    assert_int_equal(rows, assert_documented(&cluster_keys, manual) +
                               assert_documented(&node_keys, manual) +
                               assert_documented(&partition_keys, manual));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(defaults_apply),
        cmocka_unit_test(cluster_settings_are_read_and_shown),
        cmocka_unit_test(what_has_no_effect_draws_one_warning),
        cmocka_unit_test(mistakes_are_named_with_their_line),
        cmocka_unit_test(hardware_is_completed),
        cmocka_unit_test(a_site_reads_the_same_however_it_was_saved),
        cmocka_unit_test(files_include_those_beside_them),
        cmocka_unit_test(any_text_is_read_or_refused_with_its_place),
        cmocka_unit_test(the_manual_lists_just_the_honoured_keys_with_their_defaults),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
