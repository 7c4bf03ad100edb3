/* sluice federation gone: tells every linked cluster that one of them is lost. */
#include "cli/command/clusters.h"
#include "cli/command/commands.h"
#include "cli/command/report.h"
#include "schemas/base/text.h"

#include <stdio.h>

static const struct option_table table = {
    .usage = "gone CLUSTER\n"
             "Declares that a cluster which cannot be reached runs no federated job, and will\n"
             "start none. The jobs that it ran are requeued or fail, as after the loss of a node.\n"
             "If it is only cut off, those jobs run twice.",
};

/* Returns whether it was told. */
static bool tell(struct client *client, const char *cluster, const char *gone, struct arena *arena)
{
    struct error error;
    client_set_cluster(client, cluster);
    const struct job_results *results = client_call(
        client, &member_gone_type, &(struct member_gone){ .cluster = gone }, arena, &error);
    if (results)
        printf("%s: %u of its jobs no longer wait for %s\n", cluster, results->changed, gone);
    else
        report_error("%s was not told: %s", cluster, error.message);
    return results;
}

int federation_main(int argc, char **argv)
{
    SCOPED_ARENA(arena);
    struct error error;
    struct option_parser parser = { .table = &table, .arena = &arena };
    int first = options_parse(&parser, argc, argv, &error);
    if (first < 0)
        return report_failure(&error);
    if (argc - first != 2 || !text_equal(argv[first], "gone")) {
        report_error("say which cluster is lost, as in sluice federation gone NAME; sacctmgr "
                     "manages the members");
        return 1;
    }
    OWNED(client_destroy) struct client *client = client_new(NULL);
    const char *gone = argv[first + 1], *all = "all";
    struct cluster_choice choice;
    if (clusters_choose(client, &(struct word_list){ &all, 1 }, &arena, &choice, &error) < 0)
        return report_failure(&error);
    const struct link_status *lost = NULL;
    for (size_t i = 0; i < choice.count; i++)
        if (text_equal_nocase(choice.clusters[i].link->name, gone))
            lost = &choice.clusters[i];
    if (!lost) {
        report_error("no cluster %s is linked with this one; see sacctmgr show cluster", gone);
        return 1;
    }
    /* The others are not told of one that this cluster can reach. */
    if (!tell(client, choice.home, gone, &arena))
        return 1;
    bool has_told_all = true;
    for (const struct link_status *other = choice.clusters; other < choice.clusters + choice.count;
         other++)
        if (other != lost && !text_equal_nocase(other->link->name, choice.home))
            has_told_all &= tell(client, other->link->name, gone, &arena);
    return !has_told_all;
}
