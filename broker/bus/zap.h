/* Decides who may connect to this process's listeners (rfc.zeromq.org/spec/27), and says afterwards
 * whose key a message came under. */
#pragma once

#include "broker/bus/hosts.h"
#include "broker/bus/socket.h"

#define DOMAIN_REQUESTS "requests" /* any host, and at the hub the holders of tokens */
#define DOMAIN_EVENTS "events"     /* controller and login hosts: a PUB can hide nothing */
#define DOMAIN_USERS "users"       /* users' own keys, which are good nowhere else */

struct zap;

/* Borrows the hosts. Handshakes wait until zap_start, which is for when there is a directory. */
struct zap *zap_new(const struct bus *bus, const struct hosts *hosts);
void zap_start(struct zap *zap);
/* Borrows these too: the controllers of linked clusters, which are in no directory. */
void zap_admit_peers(struct zap *zap, const struct hosts *peers);
/* Copies the tokens, which are admitted until they expire. */
void zap_invite(struct zap *zap, const struct invitation *invitations, size_t count);
void zap_destroy(struct zap **zap);

/* The sender, or NULL. It is looked up for each message, so that a key that has left the directory
 * stops working at once. Later connections have higher numbers. */
const struct host *zap_sender(const struct zap *zap, const struct frames *frames,
                              uint64_t *connection);
/* The key that the frames came under, whoever has it. */
bool zap_key(const struct frames *frames, uint8_t key[KEY_SIZE]);
bool zap_is_invited(const struct zap *zap, struct bytes key);
