#include "cli/monitor/web/clerk.h"

#include "broker/runtime/clock.h"
#include "broker/runtime/log.h"

#include <pthread.h>
#include <sys/param.h>
#include <unistd.h>
#include <utlist.h>

enum {
    MAX_ERRANDS = 64,
    SHORTEST_REST_US = 50000,
    LONGEST_REST_US = 500000, /* between the two, a rest is as long as the work before it */
};

struct clerk {
    struct ev_loop *loop;
    ev_async bell;
    struct client *client; /* the thread's */
    size_t open;           /* the loop's */
    pthread_t thread;
    pthread_mutex_t lock; /* for the rest */
    pthread_cond_t stirred;
    struct errand *waiting, *finished;
    bool is_leaving;
};

static struct errand *await_errand(struct clerk *clerk)
{
    pthread_mutex_lock(&clerk->lock);
    while (!clerk->waiting && !clerk->is_leaving)
        pthread_cond_wait(&clerk->stirred, &clerk->lock);
    struct errand *errand = clerk->is_leaving ? NULL : clerk->waiting;
    if (errand)
        DL_DELETE(clerk->waiting, errand);
    pthread_mutex_unlock(&clerk->lock);
    return errand;
}

static void *work(void *context)
{
    struct clerk *clerk = context;
    for (struct errand *errand; (errand = await_errand(clerk));) {
        int64_t began_us = clock_monotonic_us();
        errand->result = errand->look_up(clerk->client, &errand->given, &errand->error);
        int64_t took_us = clock_monotonic_us() - began_us;
        pthread_mutex_lock(&clerk->lock);
        DL_APPEND(clerk->finished, errand);
        pthread_mutex_unlock(&clerk->lock);
        ev_async_send(clerk->loop, &clerk->bell);
        usleep((useconds_t)MIN(MAX(took_us, SHORTEST_REST_US), LONGEST_REST_US));
    }
    return NULL;
}

static void hand_back(struct ev_loop *loop, ev_async *bell, int events)
{
    struct clerk *clerk = CONTAINER_OF(bell, struct clerk, bell);
    struct errand *errand, *next;
    pthread_mutex_lock(&clerk->lock);
    struct errand *finished = clerk->finished;
    clerk->finished = NULL;
    pthread_mutex_unlock(&clerk->lock);
    DL_FOREACH_SAFE (finished, errand, next) {
        clerk->open--;
        errand->done(errand);
    }
}

int clerk_add(struct clerk *clerk, struct errand *errand, struct error *error)
{
    if (clerk->open == MAX_ERRANDS)
        return fail(error, ERROR_CODE_OVERLOADED, "%d other questions are waiting", MAX_ERRANDS);
    clerk->open++;
    pthread_mutex_lock(&clerk->lock);
    DL_APPEND(clerk->waiting, errand);
    pthread_cond_signal(&clerk->stirred);
    pthread_mutex_unlock(&clerk->lock);
    return 0;
}

struct clerk *clerk_new(struct ev_loop *loop, bool is_anonymous)
{
    struct clerk *clerk = xmalloc(sizeof *clerk);
    *clerk = (struct clerk){ .loop = loop,
                             .client = monitor_client_new(NULL, is_anonymous),
                             .lock = PTHREAD_MUTEX_INITIALIZER,
                             .stirred = PTHREAD_COND_INITIALIZER };
    ev_async_init(&clerk->bell, hand_back);
    ev_async_start(loop, &clerk->bell);
    int failure = pthread_create(&clerk->thread, NULL, work, clerk);
    if (failure) {
        log_error("cannot start a thread: %s", strerror(failure));
        exit(1);
    }
    return clerk;
}

void clerk_destroy(struct clerk **pointer)
{
    struct clerk *clerk = *pointer;
    struct errand *errand;
    if (!clerk)
        return;
    *pointer = NULL;
    pthread_mutex_lock(&clerk->lock);
    clerk->is_leaving = true;
    pthread_cond_signal(&clerk->stirred);
    pthread_mutex_unlock(&clerk->lock);
    pthread_join(clerk->thread, NULL);
    DL_FOREACH (clerk->waiting, errand)
        error_set(&errand->error, ERROR_CODE_OVERLOADED, "the server is stopping");
    DL_CONCAT(clerk->finished, clerk->waiting);
    hand_back(clerk->loop, &clerk->bell, 0);
    ev_async_stop(clerk->loop, &clerk->bell);
    client_destroy(&clerk->client);
    free(clerk);
}
