#include "controller/store/workers.h"

#include "schemas/base/memory.h"

#include <assert.h>
#include <pthread.h>
#include <signal.h>
#include <time.h>
#include <utlist.h>

/* Owners share a lane only when their numbers collide. */
enum { LANE_COUNT = 61 };

struct workers {
    struct ev_loop *loop;
    ev_async wake;
    const char *name;
    pthread_t *threads;
    unsigned thread_count, max_threads;

    pthread_mutex_t lock; /* for all below */
    pthread_cond_t ready;
    struct task *lanes[LANE_COUNT], *finished;
    unsigned turn, waiting, working;
    bool stopping;
};

static struct task *take_next(struct workers *workers)
{
    while (!workers->lanes[workers->turn])
        workers->turn = (workers->turn + 1) % LANE_COUNT;
    struct task *task = workers->lanes[workers->turn];
    DL_DELETE(workers->lanes[workers->turn], task);
    workers->turn = (workers->turn + 1) % LANE_COUNT;
    workers->waiting--;
    return task;
}

static void *run_thread(void *argument)
{
    struct workers *workers = argument;
    pthread_setname_np(pthread_self(), workers->name);
    for (;;) {
        pthread_mutex_lock(&workers->lock);
        while (!workers->waiting && !workers->stopping)
            pthread_cond_wait(&workers->ready, &workers->lock);
        struct task *task = workers->stopping ? NULL : take_next(workers);
        workers->working += task != NULL;
        pthread_mutex_unlock(&workers->lock);
        if (!task)
            return NULL;

        task->work(task);

        pthread_mutex_lock(&workers->lock);
        DL_APPEND(workers->finished, task);
        workers->working--;
        pthread_mutex_unlock(&workers->lock);
        ev_async_send(workers->loop, &workers->wake);
    }
}

static void finish_all(struct task *tasks, bool done)
{
    for (struct task *task = tasks, *next; task; task = next) {
        next = task->next;
        if (done && task->done)
            task->done(task);
        if (task->release)
            task->release(task);
    }
}

static void on_wake(struct ev_loop *loop, ev_async *watcher, int events)
{
    struct workers *workers = CONTAINER_OF(watcher, struct workers, wake);
    pthread_mutex_lock(&workers->lock);
    struct task *finished = workers->finished;
    workers->finished = NULL;
    pthread_mutex_unlock(&workers->lock);
    finish_all(finished, true);
}

struct workers *workers_new(struct ev_loop *loop, const char *name, unsigned max_threads)
{
    struct workers *workers = xmalloc(sizeof *workers);
    *workers = (struct workers){
        .loop = loop,
        .name = name,
        .threads = xcalloc(max_threads, sizeof(pthread_t)),
        .max_threads = max_threads,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .ready = PTHREAD_COND_INITIALIZER,
    };
    ev_async_init(&workers->wake, on_wake);
    ev_async_start(loop, &workers->wake);
    return workers;
}

/* Signals are for the loop's thread. Without any thread at all, as without memory, we must stop. */
static void start_thread(struct workers *workers)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    if (pthread_create(&workers->threads[workers->thread_count], NULL, run_thread, workers) == 0)
        workers->thread_count++;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    assert(workers->thread_count > 0);
}

void workers_add(struct workers *workers, struct task *task)
{
    pthread_mutex_lock(&workers->lock);
    DL_APPEND(workers->lanes[task->owner % LANE_COUNT], task);
    unsigned wanted = ++workers->waiting + workers->working;
    pthread_mutex_unlock(&workers->lock);
    pthread_cond_signal(&workers->ready);
    if (wanted > workers->thread_count && workers->thread_count < workers->max_threads)
        start_thread(workers);
}

static void stop(struct workers *workers, const struct timespec *deadline)
{
    if (!workers)
        return;
    pthread_mutex_lock(&workers->lock);
    workers->stopping = true;
    pthread_mutex_unlock(&workers->lock);
    pthread_cond_broadcast(&workers->ready);
    ev_async_stop(workers->loop, &workers->wake);
    for (unsigned i = 0; i < workers->thread_count; i++) {
        if (deadline ? pthread_timedjoin_np(workers->threads[i], NULL, deadline)
                     : pthread_join(workers->threads[i], NULL))
            return;
    }
    finish_all(workers->finished, false);
    for (size_t i = 0; i < LANE_COUNT; i++)
        finish_all(workers->lanes[i], false);
    free(workers->threads);
    free(workers);
}

void workers_destroy(struct workers **workers)
{
    stop(*workers, NULL);
    *workers = NULL;
}

void workers_abandon(struct workers **workers)
{
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec++;
    stop(*workers, &deadline);
    *workers = NULL;
}
