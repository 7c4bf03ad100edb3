/* The checks of nodes and login hosts. */
#include "broker/runtime/clock.h"
#include "broker/runtime/install.h"
#include "cli/doctor/diagnosis.h"
#include "cli/doctor/knock.h"
#include "schemas/base/text.h"

#include <inttypes.h>
#include <sys/param.h>

enum { SKEW_WARNING_SECONDS = 2 };

#define FOR_EACH_HOST(host, checkup)                            \
    for (const struct examined_host *(host) = (checkup)->hosts; \
         (host) < (checkup)->hosts + (checkup)->hosts_count; (host)++)
#define FOR_EACH_REPORTING_HOST(host, checkup) \
    FOR_EACH_HOST (host, checkup)              \
        if ((host)->report)

static void conclude_silence(struct diagnosis *diagnosis, const char *host, bool is_node)
{
    if (is_node)
        CONCLUDE(diagnosis, host, FAULT, "no answer to the controller",
                 .advice = "if the host is up and can reach the controller, run there",
                 .command = "systemctl restart sluiced");
    else
        CONCLUDE(diagnosis, host, FAULT, "no answer to the controller from this login host",
                 .advice = "if it is up and can reach the controller, run there",
                 .command = "systemctl restart sluice-broker");
}

static struct hostlist list_hosts(struct arena *arena, const struct checkup *checkup,
                                  bool only_silent)
{
    struct hostlist list = { .names = ARENA_NEW(arena, const char *, checkup->hosts_count) };
    FOR_EACH_HOST (host, checkup)
        if (!only_silent || !host->report)
            list.names[list.count++] = host->name;
    hostlist_sort(&list);
    return list;
}

/* Silence is no news of a node that somebody has taken out of service. */
static void judge_node(struct diagnosis *diagnosis, const struct node *node, bool has_key,
                       bool is_silent)
{
    bool is_set_aside = (node->down || node->drain) && !text_equal(node->reason, "Not responding");
    if (!has_key)
        CONCLUDE(diagnosis, node->name, WARNING, "declared, but not joined",
                 .advice = "run sluice join there, with a token from", .command = "sluice token");
    else if (is_silent && !is_set_aside)
        conclude_silence(diagnosis, node->name, true);
    else if (node->down || node->drain)
        CONCLUDE(diagnosis, node->name, WARNING,
                 PHRASE(diagnosis, "%s%s: %.200s", node->down ? "down" : "drained",
                        is_silent ? " and silent" : "", node->reason ? node->reason : "no reason"),
                 .advice = "once that is mended",
                 .command = "scontrol update NodeName=HOSTS State=RESUME");
}

const char *check_nodes(struct diagnosis *diagnosis, const struct evidence *evidence)
{
    const struct node_page *page = evidence->nodes.reply;
    const struct checkup *checkup = evidence->checkup.reply;
    struct hostlist known = { 0 }, silent = { 0 };
    if (checkup) {
        known = list_hosts(diagnosis->arena, checkup, false);
        silent = list_hosts(diagnosis->arena, checkup, true);
        FOR_EACH_HOST (host, checkup)
            if (!host->report && (!host->is_node || !page))
                conclude_silence(diagnosis, host->name, host->is_node);
    }
    if (!page)
        return skip_for(diagnosis, &evidence->nodes.error);
    for (const struct node *node = page->nodes; node < page->nodes + page->nodes_count; node++)
        judge_node(diagnosis, node, !checkup || hostlist_sorted_has(&known, node->name),
                   checkup ? hostlist_sorted_has(&silent, node->name) : !node->responding);
    if (!page->nodes_count)
        CONCLUDE(diagnosis, NULL, WARNING, "there are no nodes",
                 .advice = "run sluice join on each, with a token from", .command = "sluice token");
    return PHRASE(diagnosis, "%s in touch and in service",
                  counted(diagnosis, page->nodes_count, "node"));
}

const char *check_ports(struct diagnosis *diagnosis, const struct evidence *evidence)
{
    const struct checkup *checkup = evidence->checkup.reply;
    if (!checkup)
        return skip_for(diagnosis, &evidence->checkup.error);
    if (!evidence->knocks)
        return NULL;
    size_t count = 0;
    FOR_EACH_REPORTING_HOST (host, checkup) {
        const char *outcome = evidence->knocks[host - checkup->hosts];
        count += host->is_node;
        if (outcome == KNOCK_UNTRIED)
            CONCLUDE(diagnosis, host->name, SKIPPED, "not tried in time; raise --timeout");
        else if (outcome)
            CONCLUDE(
                diagnosis, host->name, FAULT,
                PHRASE(diagnosis, "srun cannot reach the tree's port from this host: %s", outcome),
                .advice = "open SlurmdPort to nodes and login hosts, and see to the address in",
                .command = "sluice keys");
    }
    return count ? PHRASE(diagnosis, "this host reaches %s", counted(diagnosis, count, "node"))
                 : NULL;
}

const char *check_clocks(struct diagnosis *diagnosis, const struct evidence *evidence)
{
    const struct checkup *checkup = evidence->checkup.reply;
    if (!checkup)
        return skip_for(diagnosis, &evidence->checkup.error);
    int64_t most[2] = { 0 }; /* seconds behind, and ahead */
    FOR_EACH_REPORTING_HOST (host, checkup)
        most[host->skew_us > 0] =
            MAX(most[host->skew_us > 0], imaxabs(host->skew_us / MICROSECONDS_PER_SECOND));
    FOR_EACH_REPORTING_HOST (host, checkup)
        if (imaxabs(host->skew_us / MICROSECONDS_PER_SECOND) >= SKEW_WARNING_SECONDS)
            CONCLUDE(diagnosis, host->name, WARNING,
                     PHRASE(diagnosis,
                            "up to %" PRId64 " s %s the controller, which upsets make and logs",
                            most[host->skew_us > 0], host->skew_us > 0 ? "ahead of" : "behind"),
                     .advice = "there, and on the controller",
                     .command = "timedatectl set-ntp true");
    return PHRASE(diagnosis, "none is seen to be %d s off the controller's", SKEW_WARNING_SECONDS);
}

static void judge_user(struct diagnosis *diagnosis, const char *host,
                       const struct expected_user *user, const struct user_difference *difference)
{
    static const char advice[] = "give each user the same ids on every host";
    switch (difference->how) {
    case USER_MISMATCH_UID:
        CONCLUDE(
            diagnosis, host, FAULT,
            PHRASE(diagnosis, "%s has uid %u, and not %u", user->name, difference->id, user->uid),
            .advice = advice);
        break;
    case USER_MISMATCH_NAME:
        CONCLUDE(diagnosis, host, FAULT,
                 PHRASE(diagnosis, "uid %u is %s, and not %s", user->uid,
                        difference->name ? difference->name : "", user->name),
                 .advice = advice);
        break;
    case USER_MISMATCH_GID:
        CONCLUDE(
            diagnosis, host, WARNING,
            PHRASE(diagnosis, "%s has gid %u, and not %u", user->name, difference->id, user->gid),
            .advice = advice);
        break;
    default:
        CONCLUDE(diagnosis, host, WARNING, PHRASE(diagnosis, "%s is unknown", user->name),
                 .advice = "add the user there, or see to nslcd or SSSD");
    }
}

const char *check_users(struct diagnosis *diagnosis, const struct evidence *evidence)
{
    const struct checkup *checkup = evidence->checkup.reply;
    const struct checkup_query *query = &evidence->query;
    if (!checkup)
        return skip_for(diagnosis, &evidence->checkup.error);
    FOR_EACH_REPORTING_HOST (host, checkup) {
        const struct host_report *report = host->report;
        if (report->users_unanswered)
            CONCLUDE(diagnosis, host->name, WARNING, "the name service does not answer in time",
                     .advice = "see to nslcd or SSSD there, and to their server");
        for (size_t i = 0; i < report->differences_count; i++)
            if (report->differences[i].user < query->users_count)
                judge_user(diagnosis, host->name, &query->users[report->differences[i].user],
                           &report->differences[i]);
    }
    return query->users_count ? PHRASE(diagnosis, "no conflict, in %s compared",
                                       counted(diagnosis, query->users_count, "user"))
                              : "none to compare yet; name some with --user";
}

const char *check_cgroups(struct diagnosis *diagnosis, const struct evidence *evidence)
{
    const struct checkup *checkup = evidence->checkup.reply;
    if (!checkup)
        return skip_for(diagnosis, &evidence->checkup.error);
    size_t count = 0;
    FOR_EACH_REPORTING_HOST (host, checkup) {
        enum cgroup_standing standing = host->report->cgroups;
        bool is_needed = standing == CGROUP_STANDING_NEEDED;
        const char *why = host->report->cgroup_trouble;
        count += standing == CGROUP_STANDING_HELD;
        if (!is_needed && standing != CGROUP_STANDING_LACKING)
            continue;
        conclude(diagnosis, host->name,
                 (struct conclusion){
                     .gravity = is_needed ? GRAVITY_FAULT : GRAVITY_WARNING,
                     .text = PHRASE(diagnosis, "%s: %s",
                                    is_needed ? "cgroup.conf cannot be enforced"
                                              : "processes are tracked without cgroups",
                                    why ? why : "no cause is given"),
                     .advice = "with cgroup v2, the packaged units delegate one; run there",
                     .command = "systemctl restart sluiced" });
    }
    return count ? PHRASE(diagnosis, "delegated on %s", counted(diagnosis, count, "node"))
                 : "none are asked for";
}

const char *check_spools(struct diagnosis *diagnosis, const struct evidence *evidence)
{
    const struct checkup *checkup = evidence->checkup.reply;
    if (!checkup)
        return skip_for(diagnosis, &evidence->checkup.error);
    size_t count = 0;
    FOR_EACH_REPORTING_HOST (host, checkup) {
        const struct disk_room *spool = host->report->spool;
        if (!spool)
            continue;
        count++;
        judge_disk(diagnosis, host->name, spool,
                   (struct conclusion){
                       .text = "the spool's disk",
                       .advice = PHRASE(diagnosis, "make room; on %s the spool is %.200s",
                                        host->name, spool->path ? spool->path : "unnamed") });
    }
    return count ? PHRASE(diagnosis, "room on %s", counted(diagnosis, count, "node")) : NULL;
}

static void judge_version(struct diagnosis *diagnosis, const char *host, const char *program,
                          const char *version, const char *wanted)
{
    if (version && !text_equal(version, wanted))
        CONCLUDE(diagnosis, host, WARNING,
                 PHRASE(diagnosis, "%s is %.100s, and the controller %s", program, version, wanted),
                 .advice = "install one release everywhere; then, with jobs running on",
                 .command = PHRASE(diagnosis, "systemctl restart %s", program));
}

const char *check_versions(struct diagnosis *diagnosis, const struct evidence *evidence)
{
    const char *wanted = evidence->leader->version ? evidence->leader->version : "older";
    const struct node_page *page = evidence->nodes.reply;
    const struct checkup *checkup = evidence->checkup.reply;
    for (size_t i = 0; i < CONTROLLERS; i++) {
        const struct controller_status *status = evidence->controllers[i].reply;
        if (status)
            judge_version(diagnosis, status->host, "sluicectld", status->version, wanted);
    }
    for (size_t i = 0; page && i < page->nodes_count; i++)
        if (page->nodes[i].responding)
            judge_version(diagnosis, page->nodes[i].name, "sluiced", page->nodes[i].version,
                          wanted);
    if (checkup)
        FOR_EACH_REPORTING_HOST (host, checkup)
            judge_version(diagnosis, host->name, host->is_node ? "sluiced" : "sluice-broker",
                          host->report->version, wanted);
    if (!text_equal(sluice_version, wanted))
        CONCLUDE(
            diagnosis, NULL, WARNING,
            PHRASE(diagnosis, "this command is %s, and the controller %s", sluice_version, wanted),
            .advice = "install one release everywhere, and restart the daemons");
    return PHRASE(diagnosis, "%s%s", wanted,
                  page || checkup ? " everywhere" : " on the controllers");
}
