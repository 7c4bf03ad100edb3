/* The checks of the controllers, and of what they hold. */
#include "broker/runtime/site_conf.h"
#include "cli/doctor/diagnosis.h"
#include "schemas/base/text.h"
#include "schemas/settings/settings.h"

#include <inttypes.h>
#include <unistd.h>

/* A standby in step is always a little behind the commit that is under way. */
enum { LAG_WARNING_MS = 2000 };

static const char *const roles[CONTROLLERS] = { "primary", "standby" };

static const char *host_of(const struct controller_status *status)
{
    return status->host ? status->host : "the controller";
}

const char *check_controllers(struct diagnosis *diagnosis, const struct evidence *evidence)
{
    if (evidence->leader)
        return PHRASE(diagnosis, "%s is in control", host_of(evidence->leader));
    if (!evidence->has_door) {
        CONCLUDE(diagnosis, NULL, FAULT, evidence->controllers[0].error.message,
                 .advice = "start this host's daemon, which is sluiced on a node",
                 .command = "systemctl start sluice-broker");
        return NULL;
    }
    for (size_t i = 0; i < CONTROLLERS; i++) {
        const struct controller_status *status = evidence->controllers[i].reply;
        const struct error *error = &evidence->controllers[i].error;
        if (status)
            CONCLUDE(diagnosis, status->host, FAULT,
                     PHRASE(diagnosis, "the %s is not in control%s%s", roles[i],
                            status->trouble ? ": " : "", status->trouble ? status->trouble : ""),
                     .advice = "a takeover lasts some seconds; if this stays, see",
                     .command = "scontrol show controllers");
        else if (error->code != ERROR_CODE_UNSUPPORTED)
            CONCLUDE(diagnosis, NULL, FAULT, PHRASE(diagnosis, "%s: %s", roles[i], error->message),
                     .advice = "on its host", .command = "systemctl restart sluicectld");
    }
    return NULL;
}

static void check_witness(struct diagnosis *diagnosis, const struct controller_status *status)
{
    if (!status->witness)
        CONCLUDE(diagnosis, NULL, WARNING, "there is no witness, so no takeover is automatic",
                 .advice = "join a third host", .command = "sluice token --login");
    else if (!status->hears_witness)
        CONCLUDE(diagnosis, status->witness, WARNING,
                 "the witness is not heard by both controllers, so no takeover is automatic",
                 .advice = "start its daemon, and let it reach their replication port");
}

const char *check_standby(struct diagnosis *diagnosis, const struct evidence *evidence)
{
    const struct controller_status *leader = evidence->leader;
    if (!leader->paired)
        return NULL;
    size_t index = evidence->controllers[0].reply == leader;
    const struct controller_status *other = evidence->controllers[index].reply;
    const char *host = other ? other->host : NULL;
    const char *lag =
        leader->lag_commits
            ? PHRASE(diagnosis, " by %s, since %" PRIu64 " s",
                     counted(diagnosis, leader->lag_commits, "commit"), leader->lag_ms / 1000)
            : "";
    if (!leader->hears_other && !other)
        CONCLUDE(diagnosis, NULL, FAULT,
                 PHRASE(diagnosis, "the %s does not answer, so %s has the only store", roles[index],
                        host_of(leader)),
                 .advice = "on its host", .command = "systemctl restart sluicectld");
    else if (!leader->hears_other)
        CONCLUDE(diagnosis, host, FAULT,
                 PHRASE(diagnosis, "is behind%s: %s does not hear it", lag, host_of(leader)),
                 .advice = "open the replication port between the two: 6820 by default");
    else if (!leader->in_step)
        CONCLUDE(diagnosis, host, FAULT,
                 PHRASE(diagnosis, "is behind%s, and cannot take over", lag),
                 .advice = "it catches up by itself; if not, its log says why",
                 .command = "journalctl -u sluicectld");
    else if (leader->lag_ms >= LAG_WARNING_MS)
        CONCLUDE(diagnosis, host, WARNING,
                 PHRASE(diagnosis, "is behind%s, and every change waits for it", lag),
                 .advice = "look at the load on its disk and its network");
    else if (!other)
        CONCLUDE(diagnosis, NULL, FAULT,
                 PHRASE(diagnosis, "the %s is in step, but this host cannot reach it: %s",
                        roles[index], evidence->controllers[index].error.message),
                 .advice = "open its SlurmctldPort to this host");
    check_witness(diagnosis, leader);
    if (other && leader->in_step && leader->witness)
        check_witness(diagnosis, other->witness ? other : leader);
    return other ? PHRASE(diagnosis, "%s is in step, and %s is the witness", host_of(other),
                          leader->witness ? leader->witness : "nobody")
                 : NULL;
}

const char *check_store(struct diagnosis *diagnosis, const struct evidence *evidence)
{
    const struct metrics *metrics = evidence->metrics.reply;
    if (!metrics)
        CONCLUDE(diagnosis, evidence->leader->host, FAULT,
                 PHRASE(diagnosis, "has stopped answering: %s", evidence->metrics.error.message),
                 .advice = "its log says why", .command = "journalctl -u sluicectld");
    else if (metrics->store_failing)
        CONCLUDE(diagnosis, evidence->leader->host, FAULT,
                 "commits fail, so no job is taken or started",
                 .advice = "it goes on by itself once the cause is gone, which is in its log",
                 .command = "journalctl -u sluicectld");
    for (size_t i = 0; i < CONTROLLERS; i++) {
        const struct controller_status *status = evidence->controllers[i].reply;
        if (status && status->disk)
            judge_disk(diagnosis, status->host, status->disk,
                       (struct conclusion){
                           .text = PHRASE(diagnosis, "the disk of %s", status->disk->path),
                           .advice = "make room there; PurgeJobAfter keeps the history short" });
    }
    const struct disk_room *disk = evidence->leader->disk;
    return disk && disk->size ? PHRASE(diagnosis, "takes changes, and %.0f%% of its disk is free",
                                       100.0 * (double)disk->free / (double)disk->size)
                              : "takes changes";
}

/* A file that has been spoilt since it was read would be refused at the next reconfigure. */
static void check_own_file(struct diagnosis *diagnosis)
{
    const char *path = site_conf_find();
    struct error error;
    if (!path || access(path, R_OK) < 0)
        return;
    OWNED(settings_destroy) struct settings *settings = settings_load(path, &error);
    if (!settings)
        CONCLUDE(diagnosis, NULL, WARNING,
                 PHRASE(diagnosis, "the file on this host would be refused: %s", error.message),
                 .advice = "list its mistakes", .command = "sluice check");
}

const char *check_settings(struct diagnosis *diagnosis, const struct evidence *evidence)
{
    const struct checkup *checkup = evidence->checkup.reply;
    if (!checkup)
        return skip_for(diagnosis, &evidence->checkup.error);
    check_own_file(diagnosis);
    if (checkup->warnings_count)
        CONCLUDE(diagnosis, NULL, WARNING,
                 checkup->warnings_count == 1
                     ? checkup->warnings[0]
                     : PHRASE(diagnosis, "%zu warnings, the first of them: %s",
                              checkup->warnings_count, checkup->warnings[0]),
                 .advice = "on the primary", .command = "sluice check --quiet");
    return "no warnings";
}

const char *check_links(struct diagnosis *diagnosis, const struct evidence *evidence)
{
    const struct link_list *list = evidence->links.reply;
    if (!list)
        return skip_for(diagnosis, &evidence->links.error);
    size_t count = 0;
    for (size_t i = 0; i < list->clusters_count; i++) {
        const struct link_status *status = &list->clusters[i];
        if (text_equal_nocase(status->link->name, list->cluster))
            continue;
        count++;
        if (!status->is_up)
            CONCLUDE(diagnosis, status->link->name, FAULT, "the linked cluster does not answer",
                     .advice = "run sluice doctor there; for the address that is tried",
                     .command = "sluice link");
    }
    return count ? PHRASE(diagnosis, "%s up", counted(diagnosis, count, "linked cluster")) : NULL;
}
