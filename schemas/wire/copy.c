#include "schemas/wire/layout.h"
#include "schemas/wire/wire.h"

/* One walk serves twice: without a block it only measures, and with one it copies. Records and
 * lists fill the block from the front and text from the back, so that neither needs padding. */
struct copier {
    char *block;
    size_t front, back, size;
};

static void *place_aligned(struct copier *copier, const void *from, size_t size)
{
    char *to = copier->block ? memcpy(copier->block + copier->front, from, size) : NULL;
    copier->front += (size + 7) & ~(size_t)7;
    return to;
}

static void *place_text(struct copier *copier, const void *from, size_t size)
{
    copier->back += size;
    return copier->block ? memcpy(copier->block + copier->size - copier->back, from, size) : NULL;
}

static void copy_children(struct copier *copier, const struct wire_type *type, const char *from,
                          char *to);

static void copy_item(struct copier *copier, const struct wire_field *field, const char *from,
                      char *to)
{
    if (field->kind == WIRE_RECORD) {
        copy_children(copier, field->record, from, to);
    } else if (field->kind == WIRE_STRING && wire_pointer_at(from)) {
        const char *text = wire_pointer_at(from);
        text = place_text(copier, text, strlen(text) + 1);
        if (to)
            wire_set_pointer(to, text);
    } else if (field->kind == WIRE_BYTES) {
        const struct bytes *bytes = (const void *)from;
        const void *data = bytes->size ? place_text(copier, bytes->data, bytes->size) : NULL;
        if (to)
            wire_set_pointer(to, data);
    }
}

static void copy_children(struct copier *copier, const struct wire_type *type, const char *from,
                          char *to)
{
    for (size_t i = 0; i < type->field_count; i++) {
        const struct wire_field *field = &type->fields[i];
        const char *slot = from + field->offset;
        if (!field->max_count && field->kind != WIRE_RECORD) {
            copy_item(copier, field, slot, to ? to + field->offset : NULL);
            continue;
        }
        const char *items = wire_pointer_at(slot);
        size_t count = field->max_count ? wire_list_at(slot).count : items != NULL;
        size_t size = wire_item_size(field);
        char *copies = count ? place_aligned(copier, items, count * size) : NULL;
        if (to)
            wire_set_pointer(to + field->offset, copies);
        for (size_t j = 0; field->kind >= WIRE_STRING && j < count; j++)
            copy_item(copier, field, items + j * size, copies ? copies + j * size : NULL);
    }
}

size_t wire_footprint(const struct wire_type *type, const void *value)
{
    struct copier measure = { 0 };
    copy_children(&measure, type, value, place_aligned(&measure, value, type->size));
    return measure.front + measure.back;
}

static void *fill(struct copier copier, const struct wire_type *type, const void *value)
{
    copy_children(&copier, type, value, place_aligned(&copier, value, type->size));
    return copier.block;
}

void *wire_clone(const struct wire_type *type, const void *value)
{
    size_t size = wire_footprint(type, value);
    return fill((struct copier){ .block = xmalloc(size), .size = size }, type, value);
}

void *wire_clone_into(const struct wire_type *type, const void *value, struct arena *arena)
{
    size_t size = wire_footprint(type, value);
    return fill((struct copier){ .block = arena_alloc(arena, 1, size), .size = size }, type, value);
}

void wire_copy_field(const struct wire_field *field, void *to, const void *from)
{
    size_t size = field->kind == WIRE_RECORD ? sizeof(void *) : wire_item_size(field);
    memcpy((char *)to + field->offset, (const char *)from + field->offset,
           field->max_count ? sizeof(struct wire_list) : size);
}
