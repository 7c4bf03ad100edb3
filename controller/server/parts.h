/* What the server's own files share. */
#pragma once

#include "controller/server/checkups.h"
#include "controller/server/herald.h"
#include "controller/server/keeper.h"
#include "controller/server/links/liaison.h"
#include "controller/server/mailer.h"
#include "controller/server/outbox.h"
#include "controller/server/quota.h"
#include "controller/server/replies.h"
#include "controller/server/server.h"
#include "controller/server/statistics.h"
#include "controller/server/turns.h"
#include "controller/server/users.h"
#include "controller/server/vetting.h"

/* Beyond this many bytes of writes and messages that wait for a commit, no request is read. */
enum { MAX_BACKLOG = 64 << 20 };

struct server {
    struct ev_loop *loop;
    struct server_options options;
    struct configuration configuration;
    struct server_host host;
    struct effects effects;

    struct core *core;
    struct store *store;
    struct hub *hub;
    struct outbox *outbox;
    struct archive *archive;
    struct keeper *keeper;
    struct herald *herald;
    struct mailer *mailer;
    struct liaison *liaison;
    struct replies *replies;
    struct users *users;
    int64_t groups_updated_us;
    struct turns *turns;
    struct vetter *vetter; /* NULL until there are plugins */
    struct quota awaiting_users;
    struct statistics statistics;
    struct {
        struct site_task *by_serial, *queue;
        unsigned running;
    } programs;
    struct trigger_programs *trigger_programs;
    struct ward_round *checkups;

    struct {
        struct guest_reply *replies;
        size_t size;
        struct buffer new_nodes; /* names that the settings are yet to have, with commas */
    } guests;
    struct {
        int64_t reviewed_us, due_us; /* by the steady clock */
    } keys;

    struct workers *settings_reader;
    struct reconfiguration *reconfigurations; /* the first is under way */
    bool settling;                            /* it is read, and waits for all to be durable */

    const struct incoming *handling; /* the request that the core has now */
    const char *notice;              /* what plugins tell its user */
    ev_prepare round;
    ev_timer deadline;
    int64_t deadline_us;
    int64_t commit_due_us;   /* of one that is put off; else zero */
    uint64_t admitted_links; /* their version */
    uint64_t newest_event;   /* when it was loaded */
    struct position loaded;  /* likewise */
    struct unfollowed *unfollowed;
    size_t unfollowed_size;
    bool paused, troubled, finishing, is_shut_down;
    uint32_t shut_down_by; /* the host */
};

struct instant instant_now(void);
/* After giving the core something: sees to it that a round follows, and that the backlog is
 * bounded. */
void server_stir(struct server *server);

/* For how long the core keeps a job that has ended. A MinJobAge of zero means for ever. */
int64_t seconds_in_queue(const struct settings *settings);
/* Stores the configuration's settings, and hands it to the host. */
void server_apply_configuration(struct server *server);

/* loading.c */
/* For new settings: a core that has yet to be started, with all that is durable. */
struct core *server_restore_core(struct server *server, const struct configuration *configuration,
                                 struct error *error);
void loading_release(struct server *server);

/* reconfiguration.c */
bool reconfiguration_takes(const struct wire_type *type);
int reconfiguration_ask(struct server *server, const struct incoming *request, const void *body,
                        struct error *error);
int reconfiguration_amend(struct server *server, const struct amendment *amendment,
                          struct error *error);      /* of the controller's own accord */
void reconfiguration_advance(struct server *server); /* in each round */
void reconfigurations_release(struct server *server);

/* effects.c */
struct effects effects_for(struct server *server);
void recall_reply(void *server, const struct stored_reply *reply);

/* requests.c */
/* Tells the core that a node or a holder is alive, or that something has ended. The core must hear
 * these even while the store fails. */
bool is_report(const struct wire_type *type);
/* With what PrivateData leaves the asker. Replies later, unless it fails now. */
int ask_archive(void *server, const struct incoming *request, struct error *error);
struct asker asker_of(const struct incoming *request);
/* For one that the plugins have passed. */
void requests_resume(struct server *server, const struct incoming *request);
/* In each round: serves a slice of the requests that wait. Returns whether more are ready. */
bool requests_advance(struct server *server);
