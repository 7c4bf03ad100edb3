#include "nodes/step/mpi/pmi_wire.h"

#include "schemas/base/text.h"

enum { LENGTH_DIGITS = 6 };

static void add_text(struct pmi_request *request, const char *text, size_t length)
{
    buffer_add(&request->fields, text, length);
    buffer_add_char(&request->fields, '\0');
}

/* Takes `name=` from the front. */
static int read_name(const char **cursor, struct pmi_request *out, struct error *error)
{
    size_t length = strcspn(*cursor, "= ;\n");
    if (length == 0 || (*cursor)[length] != '=')
        return fail(error, ERROR_CODE_INVALID, "\"%.40s\" is not NAME=VALUE", *cursor);
    add_text(out, *cursor, length);
    *cursor += length + 1;
    return 0;
}

/* A spawn has a line for each field. Elsewhere only these two may hold spaces, and they come last.
 */
static int read_pmi1_fields(const char *text, struct pmi_request *out, struct error *error)
{
    bool by_lines = text_after(text, "mcmd=");
    while (*(text += strspn(text, " \n"))) {
        bool takes_rest = by_lines || text_after(text, "value=") || text_after(text, "message=");
        if (read_name(&text, out, error) < 0)
            return -1;
        size_t length = strcspn(text, takes_rest ? "\n" : " ");
        add_text(out, text, length);
        text += length;
    }
    return 0;
}

static int read_pmi2_fields(const char *text, struct pmi_request *out, struct error *error)
{
    while (*text) {
        if (read_name(&text, out, error) < 0)
            return -1;
        for (; text[0] != ';' || text[1] == ';'; text += *text == ';' ? 2 : 1) {
            if (!*text)
                return fail(error, ERROR_CODE_INVALID, "its last field has no semicolon");
            buffer_add_char(&out->fields, *text);
        }
        buffer_add_char(&out->fields, '\0');
        text++;
    }
    return 0;
}

static int too_long(struct error *error)
{
    return fail(error, ERROR_CODE_INVALID, "it has more than %d bytes", MAX_PMI_REQUEST);
}

static int frame_pmi1(struct bytes input, struct bytes *body, size_t *size, struct error *error)
{
    static const char spawn[] = "mcmd=";
    bool is_spawn = input.size >= strlen(spawn) && memcmp(input.data, spawn, strlen(spawn)) == 0;
    const char *mark = is_spawn ? "\nendcmd\n" : "\n";
    size_t searched = input.size < MAX_PMI_REQUEST ? input.size : MAX_PMI_REQUEST;
    const uint8_t *end = memmem(input.data, searched, mark, strlen(mark));
    if (!end)
        return searched == MAX_PMI_REQUEST ? too_long(error) : 0;
    *body = bytes_of(input.data, (size_t)(end - input.data));
    *size = body->size + strlen(mark);
    return 0;
}

static int frame_pmi2(struct bytes input, struct bytes *body, size_t *size, struct error *error)
{
    if (input.size < LENGTH_DIGITS)
        return 0;
    char digits[LENGTH_DIGITS + 1] = { 0 };
    memcpy(digits, input.data, LENGTH_DIGITS);
    const char *cursor = digits + strspn(digits, " ");
    uint64_t length;
    if (!text_scan_u64(&cursor, &length) || cursor + strspn(cursor, " ") != digits + LENGTH_DIGITS)
        return fail(error, ERROR_CODE_INVALID, "\"%s\" is not a length", digits);
    if (length > MAX_PMI_REQUEST)
        return too_long(error);
    if (input.size < LENGTH_DIGITS + length)
        return 0;
    *body = bytes_of(input.data + LENGTH_DIGITS, length);
    *size = LENGTH_DIGITS + length;
    return 0;
}

int pmi_request_read(enum pmi_version version, struct bytes input, struct pmi_request *out,
                     size_t *size, struct error *error)
{
    struct bytes body = { 0 };
    *size = 0;
    if (input.size == 0)
        return 0;
    if ((version == PMI_1 ? frame_pmi1 : frame_pmi2)(input, &body, size, error) < 0)
        return -1;
    if (!body.data)
        return 0;
    if (memchr(body.data, '\0', body.size))
        return fail(error, ERROR_CODE_INVALID, "it holds a NUL");
    FREED char *text = xstrndup((const char *)body.data, body.size);
    if (!text_after(text, "cmd=") && !text_after(text, "mcmd="))
        return fail(error, ERROR_CODE_INVALID, "\"%.40s\" does not begin with cmd=", text);
    return (version == PMI_1 ? read_pmi1_fields : read_pmi2_fields)(text, out, error);
}

void pmi_request_release(struct pmi_request *request)
{
    buffer_release(&request->fields);
}

static const char *next_text(const char *text)
{
    return text + strlen(text) + 1;
}

const char *pmi_request_command(const struct pmi_request *request)
{
    return next_text(request->fields.data);
}

const char *pmi_request_field(const struct pmi_request *request, const char *name)
{
    const char *end = request->fields.data + request->fields.size;
    for (const char *at = request->fields.data; at < end; at = next_text(next_text(at)))
        if (strcmp(at, name) == 0)
            return next_text(at);
    return NULL;
}

void pmi_reply_add(struct pmi_reply *reply, const char *name, const char *format, ...)
{
    SCOPED_BUFFER(value);
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&value, format, arguments);
    va_end(arguments);

    struct buffer *out = &reply->text;
    buffer_printf(out, "%s%s=", reply->version == PMI_1 && out->size ? " " : "", name);
    for (const char *at = buffer_text(&value); *at; at++) {
        if (reply->version == PMI_2)
            buffer_add_repeated(out, *at, *at == ';' ? 2 : 1);
        else if (*at != '\n') /* which a PMI-2 client may have stored */
            buffer_add_char(out, *at);
    }
    if (reply->version == PMI_2)
        buffer_add_char(out, ';');
}

void pmi_reply_append(struct pmi_reply *reply, const struct pmi_reply *more)
{
    if (reply->version == PMI_1 && more->text.size > 0)
        buffer_add_char(&reply->text, ' ');
    buffer_add(&reply->text, more->text.data, more->text.size);
}

void pmi_reply_finish(struct pmi_reply *reply, struct buffer *out)
{
    if (reply->version == PMI_1)
        buffer_printf(out, "%s\n", buffer_text(&reply->text));
    else
        buffer_printf(out, "%-*zu%s", LENGTH_DIGITS, reply->text.size, buffer_text(&reply->text));
    buffer_release(&reply->text);
}
