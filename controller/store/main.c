/* sluice-store: what sluice backup and sluice restore run, as VERB FILE FOLDER [STANDBY_FOLDER]. */
#include "controller/store/backup.h"
#include "schemas/base/text.h"

#include <signal.h>
#include <stdio.h>

static int back_up(struct state_folders folders, const char *file, struct error *error)
{
    bool is_standby;
    if (backup_write(folders, file, &is_standby, error) < 0)
        return -1;
    if (is_standby)
        fputs(
            "sluice backup: warning: this store is not the one in control, and may be behind; see "
            "scontrol show controllers\n",
            stderr);
    printf(
        "The store is copied to %s. It holds users' scripts and environments: keep it private.\n",
        file);
    return 0;
}

static int restore_from(struct state_folders folders, const char *file, struct error *error)
{
    struct restored restored;
    int result = backup_restore(folders, file, &restored, error);
    if (result == 0) {
        printf("Restored %s. Job ids go on from %u.\n", file, restored.next_job_id);
        printf("Pending jobs, now held until scontrol release: %zu.\n", restored.held);
        printf("Running jobs, which fail unless their nodes still have them: %zu.\n",
               restored.running);
        if (restored.old_store)
            printf("The store that was there is now %s.\n", restored.old_store);
    }
    free(restored.old_store);
    return result;
}

int main(int argc, char **argv)
{
    bool restores = argc > 1 && text_equal(argv[1], "restore");
    if (argc < 4 || argc > 5 || (!restores && !text_equal(argv[1], "backup"))) {
        fputs("This is a part of sluice backup and sluice restore; run one of those.\n", stderr);
        return 1;
    }
    signal(SIGXFSZ, SIG_IGN); /* so that a limit on the size of files is an error */
    struct error error;
    struct state_folders folders = { argv + 3, (size_t)argc - 3 };
    if ((restores ? restore_from : back_up)(folders, argv[2], &error) == 0)
        return 0;
    fprintf(stderr, "sluice %s: error: %s\n", argv[1], error.message);
    return 1;
}
