#include "cli/cluster/ask.h"

#include "broker/local/client.h"
#include "broker/local/unix_socket.h"
#include "cli/status/node_pages.h"

const void *member_ask(const struct member *member, const struct wire_type *type,
                       const void *request, uint32_t ttl_ms, struct arena *arena,
                       struct error *error)
{
    OWNED(close_fd) int probe = unix_connect(member->passport.door);
    if (probe < 0) {
        error_set_errno(error, "cannot connect to %s", member->passport.door);
        return NULL;
    }
    setenv("SLUICE_DOOR", member->passport.door, true);
    OWNED(client_destroy) struct client *client = client_new(NULL);
    client_set_ttl(client, ttl_ms);
    return client_call(client, type, request, arena, error);
}

const struct controller_status *member_ask_controller(const struct member *member,
                                                      uint32_t controller, uint32_t ttl_ms,
                                                      struct arena *arena)
{
    struct error ignored;
    setenv("SLUICE_DOOR", member->passport.door, true);
    OWNED(client_destroy) struct client *client = client_new(NULL);
    client_set_ttl(client, ttl_ms);
    client_set_controller(client, controller);
    return client_call(client, &controller_query_type, &(struct controller_query){ 0 }, arena,
                       &ignored);
}

const struct node_page *member_list_nodes(const struct member *member, struct arena *arena,
                                          struct error *error)
{
    setenv("SLUICE_DOOR", member->passport.door, true);
    OWNED(client_destroy) struct client *client = client_new(NULL);
    return node_pages_fetch(client, (struct node_query){ .hidden = true }, arena, error);
}
