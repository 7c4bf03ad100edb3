/* The clients of a step: the srun or sbcast that launched it, and any that have attached. */
#pragma once

#include "nodes/step/supervisor.h"

struct client {
    uint64_t channel;
    uint32_t node; /* this node's index in its tree */
    bool connected;
    struct report_queue reports;
    uint64_t controls_taken, controls_reported;
    uint64_t bytes_missed; /* by an attached client that is behind */
    ev_timer late_rejoin;
    struct client *prev, *next;
};

void clients_add_launcher(struct supervisor *supervisor);
void clients_remove(struct supervisor *supervisor, struct client *client);
bool clients_any_connected(const struct supervisor *supervisor);

void clients_open(struct supervisor *supervisor, const struct supervisor_open *open);
void clients_control(struct supervisor *supervisor, const struct supervisor_control *message);
void clients_close(struct supervisor *supervisor, const struct supervisor_close *close);
void clients_disconnect_all(struct supervisor *supervisor);

void clients_report_to_launcher(struct supervisor *supervisor, const struct step_report *report);
/* These go to every client. */
void clients_report(struct supervisor *supervisor, const struct step_report *report);
void clients_report_exit(const struct task *task);
void clients_report_finished(struct supervisor *supervisor);
/* Tells those whose controls_done has moved. */
void clients_report_progress(struct supervisor *supervisor);
