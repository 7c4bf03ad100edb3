#include "cli/status/side_by_side.h"

#include <pthread.h>

static pthread_mutex_t floor_lock = PTHREAD_MUTEX_INITIALIZER;

struct speaker {
    conversation *hold;
    void *item;
    pthread_t thread;
    bool has_thread;
};

static void give_floor(struct ev_loop *loop)
{
    pthread_mutex_unlock(&floor_lock);
}

static void take_floor(struct ev_loop *loop)
{
    pthread_mutex_lock(&floor_lock);
}

static void *speak(void *context)
{
    const struct speaker *speaker = context;
    take_floor(NULL);
    struct ev_loop *loop = ev_loop_new(EVBACKEND_POLL | EVFLAG_NOENV);
    ev_set_loop_release_cb(loop, give_floor, take_floor);
    struct client *client = client_new(loop);
    speaker->hold(client, speaker->item);
    client_destroy(&client);
    ev_loop_destroy(loop);
    give_floor(NULL);
    return NULL;
}

/* A user who may start no more threads is served one conversation after another. */
void side_by_side(conversation *hold, void *const *items, size_t count)
{
    FREED struct speaker *speakers = xcalloc(count + 1, sizeof *speakers);
    for (size_t i = 0; i < count; i++) {
        speakers[i] = (struct speaker){ .hold = hold, .item = items[i] };
        speakers[i].has_thread =
            i + 1 < count && pthread_create(&speakers[i].thread, NULL, speak, &speakers[i]) == 0;
        if (!speakers[i].has_thread)
            speak(&speakers[i]);
    }
    for (size_t i = 0; i < count; i++)
        if (speakers[i].has_thread)
            pthread_join(speakers[i].thread, NULL);
}
