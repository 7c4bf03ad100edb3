#include "nodes/pmix/questions.h"

#include "nodes/processes/pmix_helper.h"
#include "schemas/values/mpi.h"

#include <pthread.h>
#include <utlist.h>

struct question {
    struct mpi_note *note; /* NULL once it is sent */
    uint64_t key;
    struct answer_handler handler;
    struct buffer answer;
    struct question *prev, *next;
};

/* libpmix's calls carry no context. */
static struct {
    struct ev_loop *loop;
    struct link *supervisor;
    ev_async wake;
    pthread_mutex_t lock; /* for unsent */
    struct question *unsent, *waiting;
} questions = { .lock = PTHREAD_MUTEX_INITIALIZER };

static void destroy(void *context)
{
    struct question *question = context;
    buffer_release(&question->answer);
    free(question->note);
    free(question);
}

static void send_piece(void *context, const struct mpi_note *note)
{
    link_send(questions.supervisor, &mpi_note_type, note);
}

static void on_wake(struct ev_loop *loop, ev_async *watcher, int events)
{
    pthread_mutex_lock(&questions.lock);
    struct question *question = questions.unsent, *next;
    questions.unsent = NULL;
    pthread_mutex_unlock(&questions.lock);
    for (; question; question = next) {
        next = question->next;
        mpi_note_split(question->note, send_piece, NULL);
        free(question->note);
        question->note = NULL;
        if (question->handler.done || question->handler.with_data)
            DL_APPEND(questions.waiting, question);
        else
            destroy(question);
    }
}

void questions_start(struct ev_loop *loop, struct link *supervisor)
{
    questions.loop = loop;
    questions.supervisor = supervisor;
    ev_async_init(&questions.wake, on_wake);
    ev_async_start(loop, &questions.wake);
}

void questions_ask(const struct mpi_note *note, struct answer_handler handler)
{
    struct question *question = xmalloc(sizeof *question);
    *question = (struct question){ .note = wire_clone(&mpi_note_type, note),
                                   .key = note->key,
                                   .handler = handler };
    pthread_mutex_lock(&questions.lock);
    DL_APPEND(questions.unsent, question);
    pthread_mutex_unlock(&questions.lock);
    ev_async_send(questions.loop, &questions.wake);
}

void questions_tell(const struct mpi_note *note)
{
    questions_ask(note, (struct answer_handler){ 0 });
}

void questions_tell_failure(const char *format, ...)
{
    SCOPED_BUFFER(text);
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    questions_tell(&(struct mpi_note){
        .subject = MPI_SUBJECT_ABORT, .key = PMIX_HELPER_FAILURE, .text = buffer_text(&text) });
}

/* Every node gets every answer, so most are to no question of ours. */
void questions_take_answer(const struct mpi_note *note)
{
    struct question *question;
    DL_SEARCH_SCALAR(questions.waiting, question, key, note->key);
    if (!question)
        return;
    buffer_add(&question->answer, note->data.data, note->data.size);
    if (note->more)
        return;
    DL_DELETE(questions.waiting, question);
    const struct answer_handler *handler = &question->handler;
    if (handler->with_data) {
        handler->with_data(note->status ? PMIX_ERR_NOT_FOUND : PMIX_SUCCESS, question->answer.data,
                           question->answer.size, handler->context, destroy, question);
    } else {
        handler->done(PMIX_SUCCESS, handler->context);
        destroy(question);
    }
}
