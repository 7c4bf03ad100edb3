/* What the verbs of scontrol share. */
#pragma once

#include "broker/local/client.h"
#include "cli/columns/document.h"
#include "cli/command/clusters.h"
#include "cli/control/keywords.h"
#include "cli/status/canvass.h"

struct scontrol {
    bool all, one_line, quiet;
    enum notation notation;
    uint32_t details, verbosity;
    struct word_list clusters;
    struct breadth breadth;
    struct client *client;
    struct arena *arena; /* of the command that is running */
};

/* These return an exit status, or -1 with the error. */
typedef int verb_runner(struct scontrol *self, struct words words, struct error *error);
verb_runner verb_show, verb_ping, verb_update, verb_hold, verb_user_hold, verb_release, verb_write,
    verb_wait_job;
verb_runner show_assoc_mgr;
verb_runner verb_takeover, verb_list_pids, verb_pid_info;
verb_runner verb_requeue, verb_requeue_hold;
verb_runner verb_suspend, verb_resume, verb_notify, verb_top, verb_completing;
verb_runner update_jobs, update_steps;
verb_runner verb_reconfigure, verb_create, verb_delete, update_partition;
verb_runner verb_reboot, verb_cancel_reboot, verb_shutdown, update_nodes;

/* Whether any key is ReservationName. */
bool names_reservation(const struct scontrol *self, struct words words);
int change_reservation(const struct scontrol *self, enum amendment_kind kind, struct words words,
                       struct error *error);
verb_runner update_reservation;

/* Each pair is Key=value. It shows the controller's warnings. */
int amend_settings(const struct scontrol *self, enum amendment_kind kind, const char **pairs,
                   size_t count, struct error *error);
int fail_no_value(struct error *error, const char *key);

/* After a job has shrunk, writes the scripts that bring its variables up to date. */
int write_resize_scripts(const struct scontrol *self, const struct job_filter *filter,
                         struct error *error);

/* `which` is what follows the entity, or NULL. */
typedef int entity_shower(struct scontrol *self, const char *which, struct error *error);
entity_shower show_federation, show_controllers, show_aliases, show_daemons;
entity_shower show_licenses, show_jobs, show_steps, show_nodes, show_partitions, show_reservations;

/* The names of the nodes on a host, with spaces; NULL with the error. */
const char *nodes_on_host(const struct scontrol *self, const char *host, struct error *error);
/* Whether a host that the settings name is that one. They may call this host localhost. */
bool is_same_host(const struct scontrol *self, const char *declared, const char *host);

/* With -M the client asks that cluster, and no other is read. */
#define SCONTROL_CANVASS(name, self, ...)                                                \
    SCOPED_CANVASS(name, .client = (self)->client,                                       \
                   .breadth = (self)->clusters.count ? (struct breadth){ .local = true } \
                                                     : (self)->breadth,                  \
                   __VA_ARGS__)

/* For --json and --yaml, where no reply has named the cluster. Takes the value. */
void scontrol_print_document(const struct scontrol *self, const char *key, json_t *value);
/* Prints words on one line, or as a list under the key. */
void say_words(const struct scontrol *self, const char *key, const char *with_spaces);

/* Says that there is no such thing, and returns the exit status for that. */
int say_not_found(const struct scontrol *self, const char *kind, const char *name);

/* Makes the filter choose the ids in the text, which has commas. The second refuses steps. */
int filter_choose_ids(struct job_filter *filter, const char *text, struct arena *arena,
                      struct error *error);
int filter_choose_jobs(struct job_filter *filter, const char *text, struct arena *arena,
                       struct error *error);

/* Sends a request whose reply is job_results, and reports each job that refused it. */
int ask_job_change(const struct scontrol *self, const struct wire_type *type, const void *request,
                   struct error *error);

/* For --help. */
void print_job_keys(void);
