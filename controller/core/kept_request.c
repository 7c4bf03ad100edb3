#include "controller/core/kept_request.h"

#include "schemas/wire/wire.h"

void request_keep(struct kept_request *kept, const struct request *request)
{
    *kept = (struct kept_request){ .request = *request };
    kept->request.body = wire_clone(request->type, request->body);
    kept->request.group_name = arena_strdup(&kept->arena, request->group_name);
    if (request->identity)
        kept->request.identity = wire_clone(&identity_type, request->identity);
    if (request->recall) {
        kept->recall.fates = ARENA_NEW(&kept->arena, struct fate, request->recall->count);
        for (; kept->recall.count < request->recall->count; kept->recall.count++)
            kept->recall.fates[kept->recall.count] = request->recall->fates[kept->recall.count];
        kept->request.recall = &kept->recall;
    }
    if (request->sender.host) {
        kept->host = *request->sender.host;
        kept->host.name = arena_strdup(&kept->arena, kept->host.name);
        kept->request.sender.host = &kept->host;
    }
}

void kept_request_release(struct kept_request *kept)
{
    free((void *)kept->request.body);
    free((void *)kept->request.identity);
    arena_release(&kept->arena);
}

bool kept_request_is_repeated(struct kept_request *kept, const struct request *request)
{
    struct asker *earlier = &kept->request.asker;
    const struct asker *asker = &request->asker;
    if (!asker->token || earlier->token != asker->token || earlier->uid != asker->uid)
        return false;
    *earlier = *asker;
    return true;
}
