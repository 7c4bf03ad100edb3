#include "cli/monitor/web/answer.h"

#include "cli/monitor/web/fields.h"

#define ZLIB_CONST
#include <zlib.h>

enum { SMALLEST_PACKED = 4096, GZIP_WINDOW = 16 + MAX_WBITS, GZIP_MEMORY = 8, REAL_DIGITS = 7 };

static const char *const headers[][2] = {
    /* Trusted types make the browser refuse any text as markup, even from the page's own script. */
    { "Content-Security-Policy", "default-src 'none'; script-src 'self'; style-src 'self'; img-src "
                                 "'self'; connect-src 'self'; "
                                 "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
                                 "require-trusted-types-for 'script'" },
    { "X-Content-Type-Options", "nosniff" },
    { "Cross-Origin-Resource-Policy", "same-origin" },
    { "Referrer-Policy", "no-referrer" },
    { "Cache-Control", "no-store" },
    { "Vary", "Accept-Encoding" },
    { "Allow", "GET, HEAD" },
};

static struct MHD_Response *response_of(const char *content_type, struct bytes body)
{
    struct MHD_Response *response =
        MHD_create_response_from_buffer(body.size, (void *)body.data, MHD_RESPMEM_MUST_COPY);
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, content_type);
    for (size_t i = 0; i < COUNT_OF(headers); i++)
        MHD_add_response_header(response, headers[i][0], headers[i][1]);
    return response;
}

static void add_packed(struct answer *answer, const char *content_type, struct bytes body)
{
    z_stream stream = { .next_in = body.data, .avail_in = (uInt)body.size };
    if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW, GZIP_MEMORY,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        return;
    stream.avail_out = (uInt)deflateBound(&stream, body.size);
    FREED unsigned char *packed = xmalloc(stream.avail_out);
    stream.next_out = packed;
    if (deflate(&stream, Z_FINISH) == Z_STREAM_END) {
        answer->packed = response_of(content_type, bytes_of(packed, stream.total_out));
        answer->size += stream.total_out;
        MHD_add_response_header(answer->packed, MHD_HTTP_HEADER_CONTENT_ENCODING, "gzip");
    }
    deflateEnd(&stream);
}

struct answer answer_of(unsigned status, const char *content_type, struct bytes body)
{
    struct answer answer = { .status = status,
                             .size = body.size,
                             .plain = response_of(content_type, body) };
    if (body.size >= SMALLEST_PACKED)
        add_packed(&answer, content_type, body);
    return answer;
}

static unsigned status_of(enum error_code code)
{
    switch (code) {
    case ERROR_CODE_INVALID:
        return MHD_HTTP_BAD_REQUEST;
    case ERROR_CODE_DENIED:
        return MHD_HTTP_FORBIDDEN;
    case ERROR_CODE_JOB_ID:
    case ERROR_CODE_NODE_NAME:
    case ERROR_CODE_PARTITION:
        return MHD_HTTP_NOT_FOUND;
    default:
        return MHD_HTTP_SERVICE_UNAVAILABLE;
    }
}

struct answer answer_of_json(json_t *value, const struct error *error)
{
    json_auto_t *document = value ? value : OBJECT(TEXT("error", error->message));
    FREED char *text = json_dumps(document, JSON_COMPACT | JSON_REAL_PRECISION(REAL_DIGITS));
    return answer_of(value ? MHD_HTTP_OK : status_of(error->code), "application/json",
                     bytes_of_text(text));
}

void answer_release(struct answer *answer)
{
    if (answer->plain)
        MHD_destroy_response(answer->plain);
    if (answer->packed)
        MHD_destroy_response(answer->packed);
    *answer = (struct answer){ 0 };
}

enum MHD_Result answer_give(const struct answer *answer, struct MHD_Connection *connection)
{
    const char *accepted =
        MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_ACCEPT_ENCODING);
    bool packs = answer->packed && accepted && strstr(accepted, "gzip");
    return MHD_queue_response(connection, answer->status, packs ? answer->packed : answer->plain);
}

enum MHD_Result answer_give_once(struct answer answer, struct MHD_Connection *connection)
{
    enum MHD_Result result = answer_give(&answer, connection);
    answer_release(&answer);
    return result;
}

enum MHD_Result answer_refuse(struct MHD_Connection *connection, unsigned status, const char *words)
{
    return answer_give_once(answer_of(status, "text/plain; charset=utf-8", bytes_of_text(words)),
                            connection);
}
