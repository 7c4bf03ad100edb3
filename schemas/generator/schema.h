/* The parsed form of the .schema files, shared by the generator's reader and its writers. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

enum { MAX_DECLARATIONS = 1024, MAX_MEMBERS = 255, MAX_ROLES = 8 };

enum declaration_kind { CONSTANT, ENUM, RECORD, MESSAGE };

struct place {
    const char *file;
    int line;
};

/* A field of a record or message, or a value of an enum. */
struct member {
    struct place place;
    uint64_t tag;
    const char *name, *doc;
    const char *type;
    bool list, required;
    const char *max, *each; /* a number or a constant's name, as written */
    const char *label, *short_label;
};

struct declaration {
    struct place place;
    enum declaration_kind kind;
    const char *name, *doc;
    uint64_t number; /* a constant's value or a message's tag */
    const char *from[MAX_ROLES], *to[MAX_ROLES], *reply;
    bool changes, waits, open;
    struct member *members;
    size_t member_count;
};

struct schema {
    struct declaration declarations[MAX_DECLARATIONS];
    size_t count;
};

/* A type that the language has built in. */
struct primitive {
    const char *name, *c_type, *wire_kind;
    uint64_t default_max;
    size_t alignment;
};

/* These two report a mistake by file and line, and exit. */
void schema_read(struct schema *schema, const char *path);
void schema_check(const struct schema *schema);

_Noreturn void mistake(struct place place, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
const struct declaration *schema_find(const struct schema *schema, const char *name);
const struct primitive *primitive_find(const char *name);

/* The largest value or length of one item, and the most items of a list. */
uint64_t member_max(const struct schema *schema, const struct member *member);
uint64_t member_max_count(const struct schema *schema, const struct member *member);

void write_header(const struct schema *schema, FILE *out);
void write_tables(const struct schema *schema, FILE *out);
void write_reference(const struct schema *schema, FILE *out);
void write_python(const struct schema *schema, FILE *out);
