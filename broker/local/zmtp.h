/* The bytes of ZMTP 3.0 with the NULL mechanism (rfc.zeromq.org/spec/23): greeting, frames,
 * commands. */
#pragma once

#include "schemas/base/buffer.h"

enum { ZMTP_GREETING_SIZE = 64 };
enum zmtp_flag { ZMTP_MORE = 1, ZMTP_LONG = 2, ZMTP_COMMAND = 4 };

struct zmtp_frame {
    unsigned flags;
    size_t header_size;
    uint64_t size; /* as claimed; the content may not all be here */
};

void zmtp_add_greeting(struct buffer *out);
void zmtp_add_ready(struct buffer *out, const char *socket_type);
void zmtp_add_command(struct buffer *out, const char *name, struct bytes data);
void zmtp_add_frame(struct buffer *out, unsigned flags, struct bytes content);

/* For content that is encoded in place: begin, add it to the buffer, and end with what begin gave.
 */
size_t zmtp_begin_frame(struct buffer *out, unsigned flags);
void zmtp_end_frame(struct buffer *out, size_t begun);

/* Whether these bytes, however few, can begin a greeting that we accept. */
bool zmtp_greeting_fits(struct bytes input);
/* False until the whole header is there. */
bool zmtp_read_header(struct bytes input, struct zmtp_frame *out);
/* If the content is that command, gives what follows its name. */
bool zmtp_read_command(struct bytes content, const char *name, struct bytes *data);
/* The Socket-Type among a READY's properties; empty if there is none. */
struct bytes zmtp_socket_type(struct bytes properties);
