/* What --json and --yaml print: one list, written item by item, and Slurm's envelope around it. */
#pragma once

#include "cli/command/options.h"

#include <jansson.h>

enum notation { NOTATION_TEXT, NOTATION_JSON, NOTATION_YAML };

/* For an enum notation. The optional argument names a version of Slurm's schema. */
option_reader read_json, read_yaml;

// clang-format off
#define NOTATION_OPTIONS(at) \
    { "json", 0, true, .argument = "SCHEMA", .read = read_json, .offset = (at), "as JSON" }, \
    { "yaml", 0, true, .argument = "SCHEMA", .read = read_yaml, .offset = (at), "as YAML" }
// clang-format on

struct document {
    enum notation notation;
    const char *key; /* of the list, such as "jobs" */
    size_t count;
};

/* Nothing is printed before the first of these calls. */
void document_add(struct document *document, json_t *item); /* takes the item */
void document_end(struct document *document, const char *cluster);

/* A whole document, with an object or a finished list under the key. Takes that. */
void document_print(enum notation notation, const char *key, json_t *object, const char *cluster);
