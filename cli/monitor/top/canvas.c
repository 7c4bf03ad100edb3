#include "cli/monitor/top/canvas.h"

#include "cli/monitor/harmless.h"
#include "schemas/base/text.h"

#define NCURSES_WIDECHAR 1
#include <curses.h>
#include <langinfo.h>
#include <locale.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>
#include <wchar.h>

enum { NO_COLOR = -1, ESCAPE_MS = 25, MAX_DRAWN_BYTES = 4096 };

static const struct style {
    short color;
    attr_t attributes;
} styles[] = {
    [INK_PLAIN] = { NO_COLOR, A_NORMAL },
    [INK_FAINT] = { NO_COLOR, A_DIM },
    [INK_BOLD] = { NO_COLOR, A_BOLD },
    [INK_BUSY] = { COLOR_BLUE, A_NORMAL },
    [INK_PARTLY] = { COLOR_CYAN, A_NORMAL },
    [INK_GOOD] = { COLOR_GREEN, A_NORMAL },
    [INK_WARNING] = { COLOR_YELLOW, A_NORMAL },
    [INK_BAD] = { COLOR_RED, A_BOLD },
    [INK_RESERVED] = { COLOR_MAGENTA, A_NORMAL },
    [INK_HEADING] = { NO_COLOR, A_BOLD | A_UNDERLINE },
    [INK_CHOSEN] = { NO_COLOR, A_REVERSE },
};

static SCREEN *screen;
static bool has_utf8;

int canvas_open(struct error *error)
{
    setlocale(LC_CTYPE, "");
    has_utf8 = text_equal(nl_langinfo(CODESET), "UTF-8");
    screen = newterm(NULL, stdout, stdin);
    if (!screen)
        return fail(error, ERROR_CODE_INVALID, "this terminal is unknown here; try TERM=xterm");
    cbreak();
    noecho();
    nodelay(stdscr, TRUE);
    keypad(stdscr, TRUE);
    set_escdelay(ESCAPE_MS);
    curs_set(0);
    if (text_is_empty(getenv("NO_COLOR")) && start_color() == OK && use_default_colors() == OK)
        for (size_t ink = 1; ink < COUNT_OF(styles); ink++)
            init_pair((short)ink, styles[ink].color, NO_COLOR);
    return 0;
}

void canvas_close(void)
{
    if (!screen)
        return;
    endwin();
    delscreen(screen);
    screen = NULL;
}

void canvas_resize(void)
{
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col)
        resizeterm(size.ws_row, size.ws_col);
    clearok(curscr, TRUE);
}

void canvas_clear(void)
{
    erase();
}

void canvas_show(void)
{
    refresh();
}

int canvas_rows(void)
{
    return LINES;
}

int canvas_columns(void)
{
    return COLS;
}

const char *canvas_glyph(const char *unicode, const char *ascii)
{
    return has_utf8 ? unicode : ascii;
}

/* For free(). Each character takes a column or two, or joins the one before. */
static wchar_t *widen(const char *text)
{
    SCOPED_BUFFER(harmless);
    add_harmless(&harmless, text, MAX_DRAWN_BYTES);
    wchar_t *wide = xcalloc(harmless.size + 1, sizeof *wide), *next = wide;
    for (const char *at = buffer_text(&harmless); *at; next++) {
        size_t length = text_character_length(at);
        if (mbtowc(next, at, length) != (int)length || wcwidth(*next) < (next == wide))
            *next = L'?';
        at += length;
    }
    return wide;
}

static void draw(struct pen *pen, enum ink ink, const wchar_t *text, size_t length)
{
    size_t count = 0;
    int column = pen->column;
    while (count < length && column + wcwidth(text[count]) <= MIN(pen->right, COLS))
        column += wcwidth(text[count++]);
    attr_set(styles[ink].attributes, (short)(COLOR_PAIRS > (int)ink ? ink : 0), NULL);
    if (count)
        mvaddnwstr(pen->row, pen->column, text, (int)count);
    pen->column = column;
}

void pen_text(struct pen *pen, enum ink ink, const char *text)
{
    FREED wchar_t *wide = widen(text);
    draw(pen, ink, wide, wcslen(wide));
}

void pen_printf(struct pen *pen, enum ink ink, const char *format, ...)
{
    SCOPED_BUFFER(text);
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    pen_text(pen, ink, buffer_text(&text));
}

void pen_repeat(struct pen *pen, enum ink ink, const char *glyph, int count)
{
    FREED wchar_t *wide = widen(glyph);
    for (int i = 0; i < count; i++)
        draw(pen, ink, wide, wcslen(wide));
}

void pen_cell(struct pen *pen, enum ink ink, int width, const char *text)
{
    FREED wchar_t *wide = widen(text);
    int needed = wcswidth(wide, wcslen(wide)), end = pen->column + abs(width);
    bool is_cut = needed > abs(width);
    struct pen inner = { pen->row, pen->column, MIN(end - is_cut, pen->right) };
    pen_repeat(&inner, ink, " ", -width - needed);
    draw(&inner, ink, wide, wcslen(wide));
    pen->column = inner.column;
    if (is_cut)
        pen_text(pen, ink, canvas_glyph("\u2026", "+"));
    pen_repeat(pen, ink, " ", end + 1 - pen->column);
}

void pen_paragraph(struct pen *pen, enum ink ink, const char *text)
{
    FREED wchar_t *wide = widen(text);
    int left = pen->column;
    for (const wchar_t *word = wide; *word; word += *word == L' ') {
        size_t length = wcscspn(word, L" ");
        if (pen->column > left && pen->column + wcswidth(word, length) > pen->right)
            *pen = (struct pen){ pen->row + 1, left, pen->right };
        draw(pen, ink, word, length);
        pen->column++;
        word += length;
    }
    *pen = (struct pen){ pen->row + 1, left, pen->right };
}
