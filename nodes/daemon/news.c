#include "nodes/daemon/news.h"

#include "broker/runtime/log.h"

#include <utlist.h>

enum { RETRY_SECONDS = 2 };

struct news {
    struct daemon *node;
    const struct wire_type *type;
    void *message;
    void (*stored)(void *context);
    void *context;
    uint64_t request;
    ev_timer retry;
    struct news *prev, *next;
};

static void news_destroy(struct daemon *node, struct news *news)
{
    DL_DELETE(node->news, news);
    if (news->request)
        broker_forget(node->broker, news->request);
    ev_timer_stop(node->loop, &news->retry);
    free(news->message);
    free(news);
}

static void on_reply(void *context, const void *reply, const struct error *error)
{
    struct news *news = context;
    news->request = 0;
    if (!reply) {
        if (news->retry.repeat == 0)
            log_warning("the controller did not take %s, so it will be repeated: %s",
                        news->type->name, error->message);
        news->retry.repeat = RETRY_SECONDS;
        ev_timer_again(news->node->loop, &news->retry);
        return;
    }
    if (news->stored)
        news->stored(news->context);
    news_destroy(news->node, news);
}

static void ask(struct news *news)
{
    news->request = broker_ask(news->node->broker, news->type, news->message, on_reply, news);
}

static void on_retry(struct ev_loop *loop, ev_timer *timer, int events)
{
    ev_timer_stop(loop, timer);
    ask(CONTAINER_OF(timer, struct news, retry));
}

void news_send(struct daemon *node, const struct wire_type *type, const void *message,
               void (*stored)(void *context), void *context)
{
    struct news *news = xmalloc(sizeof *news);
    *news = (struct news){ .node = node,
                           .type = type,
                           .message = wire_clone(type, message),
                           .stored = stored,
                           .context = context };
    ev_timer_init(&news->retry, on_retry, 0, 0);
    DL_APPEND(node->news, news);
    ask(news);
}

bool news_has_end_of(const struct daemon *node, uint64_t step)
{
    for (const struct news *news = node->news; news; news = news->next)
        if (news->type == &step_ended_type &&
            ((const struct step_ended *)news->message)->step == step)
            return true;
    return false;
}

void news_release(struct daemon *node)
{
    while (node->news)
        news_destroy(node, node->news);
}
