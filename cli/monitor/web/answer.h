/* An HTTP response that any number of visitors may be given. A zeroed one is none. */
#pragma once

#include "schemas/base/bytes.h"
#include "schemas/base/error.h"

#include <jansson.h>
#include <microhttpd.h>

struct answer {
    unsigned status;
    size_t size; /* of what it holds */
    struct MHD_Response *plain, *packed;
};

struct answer answer_of(unsigned status, const char *content_type, struct bytes body);
/* Takes the value. Without one, it tells of the error. */
struct answer answer_of_json(json_t *value, const struct error *error);
void answer_release(struct answer *answer); /* those who are being given it still get it all */

enum MHD_Result answer_give(const struct answer *answer, struct MHD_Connection *connection);
enum MHD_Result answer_give_once(struct answer answer,
                                 struct MHD_Connection *connection); /* takes it */
enum MHD_Result answer_refuse(struct MHD_Connection *connection, unsigned status,
                              const char *words);
