/* Drawing on the terminal, by column and within bounds. Text is made harmless on its way. */
#pragma once

#include "schemas/base/buffer.h"
#include "schemas/base/error.h"

enum ink {
    INK_PLAIN,
    INK_FAINT,
    INK_BOLD,
    INK_BUSY,
    INK_PARTLY,
    INK_GOOD,
    INK_WARNING,
    INK_BAD,
    INK_RESERVED,
    INK_HEADING,
    INK_CHOSEN
};

/* Where the next text goes. Nothing is drawn at or beyond `right`, or outside the screen. */
struct pen {
    int row, column, right;
};

int canvas_open(struct error *error);
void canvas_close(void);
void canvas_resize(void); /* to the terminal's size */
void canvas_clear(void);
void canvas_show(void);
int canvas_rows(void);
int canvas_columns(void);

/* A glyph, or its stand-in where the terminal has no UTF-8. */
const char *canvas_glyph(const char *unicode, const char *ascii);

void pen_text(struct pen *pen, enum ink ink, const char *text);
void pen_printf(struct pen *pen, enum ink ink, const char *format, ...) PRINTF_LIKE(3, 4);
void pen_repeat(struct pen *pen, enum ink ink, const char *glyph, int count);
/* Takes exactly so many columns, and then one of space. A negative width aligns to the right. */
void pen_cell(struct pen *pen, enum ink ink, int width, const char *text);
/* Breaks lines between words, and leaves the pen at the start of the next. */
void pen_paragraph(struct pen *pen, enum ink ink, const char *text);
