/* One for each request. It answers or parks the request and returns 0, or returns -1 with nothing
 * changed, and then the error is the answer. */
#pragma once

#include "controller/core/state.h"

typedef int handler(struct core *core, const struct request *request, struct error *error);

handler handle_job_submit;
handler handle_job_await;
handler handle_job_release, handle_client_gone;
handler handle_job_signal;
handler handle_job_hold;
handler handle_job_start;
handler handle_job_update;
handler handle_job_requeue, handle_license_query;
handler handle_job_query, handle_step_query;
handler handle_step_create, handle_step_join, handle_session_admit;
handler handle_usage_query, handle_step_measured, handle_history_import, handle_history_amend;
handler handle_node_register, handle_node_heartbeat, handle_step_ended, handle_run_stopped,
    handle_run_prepared, handle_node_drain;
handler handle_node_query, handle_settings_query, handle_topology_query;
handler handle_node_update, handle_cluster_shutdown;
handler handle_reservation_change, handle_reservation_query;
handler handle_job_suspend, handle_job_notify, handle_job_top, handle_step_update;
handler handle_accounts_change, handle_accounts_query, handle_limit_use_query;
handler handle_federation_change, handle_chart_news;
handler handle_sibling_parcel, handle_sibling_query, handle_sibling_answer, handle_member_gone;
handler handle_weights_query, handle_share_query;
handler handle_link_change, handle_link_contacts, handle_link_farewell;
handler handle_trigger_set, handle_trigger_query, handle_trigger_clear;
handler handle_why_query;

/* Edits a copy of the run's record as the update would, from an owner who has no special rights. */
int job_update_rehearse(struct core *core, const struct job_update *update, struct run *run,
                        struct job *job, struct error *error);

/* The most that a page of a query holds, but for its last row. */
enum { PAGE_BYTES = 2 * 1024 * 1024 };
