#include "plot/figure.h"

#include <stdio.h>
#include <string.h>
#include <utf8proc.h>

enum { EDGE = 10, LINE = 18, X_TICK_GAP = 80, Y_TICK_GAP = 28, TWO_COLUMNS_WIDTH = 700 };
/* Roughly, in the 12-pixel face. */
static const double letter_width = 6.8;

/* Okabe and Ito's colours, which people with any common colour blindness can tell apart. Their
 * vermilion is ALERT_COLOUR, and grey stands in for black. */
const char *chain_colour(size_t chain) {
    static const char *const colours[N_COLOURS] = {"#0072b2", "#e69f00", "#009e73", "#cc79a7",
                                                   "#56b4e9", "#8c8c8c", "#d6c720"};
    return colours[chain % N_COLOURS];
}

/* XML cannot hold control characters, U+FFFE or U+FFFF, nor what a cut has left of a character. */
static void add_markup_text(Text *out, const char *words, size_t length) {
    for (const char *at = words, *end = words + length; at < end;) {
        utf8proc_int32_t character;
        utf8proc_ssize_t size =
            utf8proc_iterate((const utf8proc_uint8_t *)at, end - at, &character);
        if (size > 0 && (character < ' ' || character == 0xFFFE || character == 0xFFFF))
            text_add_char(out, ' ');
        else if (size == 1 && strchr("<>&", *at))
            text_printf(out, "&#%d;", *at);
        else if (size > 0)
            text_add_bytes(out, at, (size_t)size);
        at += MAX(size, 1);
    }
}

/* Ends a <text> whose tag is open. What is too long loses its middle, as indexes are at the end. */
static void end_text(Text *out, const char *words, double room) {
    size_t length = strlen(words), most = (size_t)fmin(fmax(room / letter_width, 6), 1000);
    text_add_char(out, '>');
    if (length > most) {
        add_markup_text(out, words, most / 2 - 1);
        text_add(out, "&#8230;");
        words += length - most / 2;
    }
    add_markup_text(out, words, strlen(words));
    text_add(out, "</text>\n");
}

static void write_text(Text *out, double x, double y, const char *style, const char *words,
                       double room) {
    text_printf(out, "<text x=\"%.1f\" y=\"%.1f\" %s", x, y, style);
    end_text(out, words, room);
}

Figure figure_new(const char *title, size_t width) {
    return (Figure){.title = title, .width = (double)width, .key_x = EDGE, .key_y = LINE};
}

Figure figure_of_draws(const char *title, const Plot *plot) {
    Figure figure = figure_new(title, plot->width);
    figure_note(&figure, "%zu draw%s in %zu chain%s.", plot->n_draws, plot->n_draws == 1 ? "" : "s",
                plot->n_chains, plot->n_chains == 1 ? "" : "s");
    if (plot->n_asked > plot->n_variables)
        figure_note(&figure, "These are the first %zu of the %zu variables asked for.",
                    plot->n_variables, plot->n_asked);
    return figure;
}

void figure_note(Figure *figure, const char *format, ...) {
    char note[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(note, sizeof note, format, arguments);
    va_end(arguments);
    text_printf(&figure->notes, "%s ", note);
}

static void write_notes(Figure *figure) {
    size_t most = (size_t)((figure->width - 2 * EDGE) / (0.9 * letter_width));
    for (const char *line = figure->notes.bytes; line && *line;) {
        const char *space = memrchr(line, ' ', strnlen(line, most));
        size_t length = space ? (size_t)(space - line) : most;
        figure->bottom += LINE - 2;
        text_printf(&figure->body, "<text x=\"%d\" y=\"%.1f\" opacity=\".75\">", EDGE,
                    figure->bottom);
        add_markup_text(&figure->body, line, length);
        text_add(&figure->body, "</text>\n");
        line += length + (space != NULL);
    }
}

void figure_finish(Figure *figure, Text *out) {
    write_notes(figure);
    double height = ceil(figure->bottom + EDGE);
    text_printf(out,
                "<svg xmlns=\"http://www.w3.org/2000/svg\" role=\"img\" width=\"%.0f\" "
                "height=\"%.0f\" viewBox=\"0 0 %.0f %.0f\" color=\"#1f2630\" "
                "fill=\"currentColor\" font-family=\"Helvetica,Arial,sans-serif\" "
                "font-size=\"12\" stroke-linecap=\"round\" stroke-linejoin=\"round\">\n"
                "<title>%s</title>\n"
                "<style>@media(prefers-color-scheme:dark){svg{color:#dde3ea}#paper{fill:#1a2028}"
                "[stroke=\"#0072b2\"]{stroke:#3d9be0}}</style>\n"
                "<rect id=\"paper\" width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n",
                figure->width, height, figure->width, height, figure->title);
    if (figure->body.failed || figure->notes.failed)
        out->failed = true;
    else
        text_add_bytes(out, figure->body.bytes, figure->body.length);
    text_add(out, "</svg>\n");
    text_free(&figure->body);
    text_free(&figure->notes);
}

void plot_message(Text *out, size_t width, const char *message) {
    Figure figure = figure_new("Nothing to plot yet", width);
    write_text(&figure.body, figure.width / 2, 64, "text-anchor=\"middle\" opacity=\".75\"",
               message, INFINITY);
    figure.bottom = 110;
    figure_finish(&figure, out);
}

void figure_key(Figure *figure, KeyShape shape, const char *colour, const char *label) {
    static const char *const shapes[] = {
        [KEY_LINE] = "m-8 0h16\" stroke-width=\"2.5\"",
        [KEY_DASHES] = "m-8 0h16\" stroke-width=\"1.5\" " STYLE_DASHES,
        [KEY_DOT] = MARK_DOT "\" stroke-width=\"8\"",
        [KEY_CROSS] = MARK_CROSS "\" stroke-width=\"1.8\"",
        [KEY_BAR] = "m-7 0h14\" stroke-width=\"10\" stroke-linecap=\"butt\" opacity=\".7\"",
        [KEY_SHADE] = "m-7 0h14\" stroke-width=\"10\" stroke-linecap=\"butt\" opacity=\".14\"",
    };
    double width = 30 + 0.9 * letter_width * (double)strlen(label);
    if (figure->key_x > EDGE && figure->key_x + width > figure->width) {
        figure->key_x = EDGE;
        figure->key_y += LINE;
    }
    text_printf(&figure->body, "<path class=\"key\" stroke=\"%s\" d=\"M%.1f %.1f%s/>", colour,
                figure->key_x + 8, figure->key_y - 4, shapes[shape]);
    write_text(&figure->body, figure->key_x + 21, figure->key_y, "", label, INFINITY);
    figure->key_x += width;
}

void figure_chain_keys(Figure *figure, KeyShape shape, size_t n_chains) {
    for (size_t c = 0; c < MIN(n_chains, N_COLOURS); c++) {
        char label[64];
        if (c + N_COLOURS < n_chains)
            snprintf(label, sizeof label, "Chains %zu, %zu%s", c + 1, c + 1 + N_COLOURS,
                     c + 2 * N_COLOURS < n_chains ? ", ..." : "");
        else
            snprintf(label, sizeof label, "Chain %zu", c + 1);
        figure_key(figure, shape, chain_colour(c), label);
    }
}

double figure_top(const Figure *figure) {
    return figure->key_y + EDGE;
}

static void write_x_axis(Figure *figure, Box box, Axis axis, const PanelSettings *settings) {
    Text *out = &figure->body;
    Ticks ticks = axis_ticks(axis, X_TICK_GAP);
    double free_from = 0;
    for (size_t i = 0; i < ticks.count; i++) {
        double x = axis_pixel(axis, ticks.values[i]);
        double half_label = letter_width * (double)strlen(ticks.labels[i]) / 2;
        text_printf(out, "<path stroke=\"currentColor\" opacity=\".5\" d=\"M%.1f %.1fv4\"/>", x,
                    box.bottom);
        if (settings->hide_x_labels || x - half_label < fmax(free_from, box.left - 2 * EDGE) ||
            x + half_label > fmin(box.right + 2 * EDGE, figure->width))
            continue;
        write_text(out, x, box.bottom + 17, "class=\"x\" text-anchor=\"middle\"", ticks.labels[i],
                   INFINITY);
        free_from = x + half_label + 8;
    }
    if (settings->x_title)
        write_text(out, (box.left + box.right) / 2, box.bottom + 33, "text-anchor=\"middle\"",
                   settings->x_title, box.right - box.left);
}

static double margin_of(const Ticks *ticks) {
    return 30 + letter_width * (double)MAX(ticks->longest_label, 4);
}

double figure_margin(Range range) {
    Ticks finest = axis_ticks(axis_new(range, 0, 1, false), 0.1);
    return margin_of(&finest);
}

static void write_y_axis(Figure *figure, Box box, Axis axis, const PanelSettings *settings) {
    Text *out = &figure->body;
    Ticks ticks = axis_ticks(axis, Y_TICK_GAP);
    for (size_t i = 0; i < ticks.count && !settings->hide_y_labels; i++)
        write_text(out, box.left - 6, axis_pixel(axis, ticks.values[i]) + 4,
                   "class=\"y\" text-anchor=\"end\"", ticks.labels[i], INFINITY);
    text_add(out, "<path stroke=\"currentColor\" opacity=\".1\" d=\"");
    for (size_t i = 0; i < ticks.count; i++)
        text_printf(out, "M%.1f %.1fH%.1f", box.left, axis_pixel(axis, ticks.values[i]), box.right);
    text_add(out, "\"/>\n");
    if (!settings->y_title)
        return;
    text_printf(out, "<text transform=\"translate(%.1f %.1f)rotate(-90)\" text-anchor=\"middle\"",
                box.left - margin_of(&ticks) + LINE, (box.top + box.bottom) / 2);
    end_text(out, settings->y_title, box.bottom - box.top);
}

Panel figure_frame(Figure *figure, Box box, const PanelSettings *settings) {
    Panel panel = {axis_new(settings->x, box.left, box.right, settings->x_is_whole),
                   axis_new(settings->y, box.bottom, box.top, settings->y_is_whole)};
    if (settings->title)
        write_text(&figure->body, box.left, box.top - 7, "font-weight=\"bold\"", settings->title,
                   box.right - box.left);
    text_printf(&figure->body,
                "<rect class=\"frame\" x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\" "
                "fill=\"none\" stroke=\"currentColor\" opacity=\".35\"/>\n",
                box.left, box.top, box.right - box.left, box.bottom - box.top);
    write_x_axis(figure, box, panel.x, settings);
    write_y_axis(figure, box, panel.y, settings);
    figure->bottom = fmax(figure->bottom, box.bottom + 38);
    return panel;
}

Panel figure_panel(Figure *figure, size_t index, size_t count, const PanelSettings *settings) {
    size_t columns = count > 1 && figure->width >= TWO_COLUMNS_WIDTH ? 2 : 1;
    size_t row = index / columns, column = index % columns;
    double width = figure->width / (double)columns;
    double height = count > 2 ? 184 : fmin(fmax(0.55 * width, 210), 360);
    double left = (double)column * width, top = figure_top(figure) + (double)row * height;
    Box box = {left + fmax(figure_margin(settings->y), 64), top + 22, left + width - 2 * EDGE,
               top + height - 38};
    return figure_frame(figure, box, settings);
}

Pen pen_begin(Figure *figure, Panel panel, const char *colour, const char *style) {
    text_printf(&figure->body, "<path fill=\"none\" stroke=\"%s\" %s d=\"", colour, style);
    return (Pen){.out = &figure->body, .panel = panel};
}

static void add_point(Pen *pen, char command, double x, double y) {
    char text[2 * NUMBER_BYTES + 2] = {command};
    size_t length = 1 + number_format_fixed(text + 1, axis_pixel(pen->panel.x, x), 1);
    text[length++] = ' ';
    length += number_format_fixed(text + length, axis_pixel(pen->panel.y, y), 1);
    text_add_bytes(pen->out, text, length);
}

void pen_mark(Pen *pen, double x, double y, const char *mark) {
    if (!isfinite(x) || !isfinite(y))
        return;
    add_point(pen, 'M', x, y);
    text_add(pen->out, mark);
}

void pen_to(Pen *pen, double x, double y) {
    bool is_finite = isfinite(x) && isfinite(y);
    if (pen->is_down && is_finite)
        add_point(pen, 'L', x, y);
    else
        pen_mark(pen, x, y, MARK_DOT); /* so that a lone point shows */
    pen->is_down = is_finite;
}

void pen_lift(Pen *pen) {
    pen->is_down = false;
}

void pen_end(Pen *pen) {
    text_add(pen->out, "\"/>\n");
}

void figure_rule(Figure *figure, Panel panel, double y, const char *style) {
    Pen pen = pen_begin(figure, panel, "currentColor", style);
    pen_to(&pen, panel.x.range.low, y);
    pen_to(&pen, panel.x.range.high, y);
    pen_end(&pen);
}

void figure_shade(Figure *figure, Panel panel, Range x, Range y) {
    double left = axis_pixel(panel.x, x.low);
    text_printf(&figure->body, "<path opacity=\".09\" d=\"M%.1f %.1fH%.1fV%.1fH%.1fz\"/>\n", left,
                axis_pixel(panel.y, y.low), axis_pixel(panel.x, x.high),
                axis_pixel(panel.y, y.high), left);
}

void figure_bars(Figure *figure, Panel panel, Range x, const double *heights, size_t count) {
    double left = axis_pixel(panel.x, x.low), base = axis_pixel(panel.y, 0);
    double step = (axis_pixel(panel.x, x.high) - left) / (double)count;
    double width = step > 3 ? step - 1 : fmax(step, 1);
    text_add(&figure->body, "<path class=\"bars\" fill=\"" BAR_COLOUR "\" opacity=\".7\" d=\"");
    for (size_t i = 0; i < count; i++) {
        if (heights[i] == 0 || isnan(heights[i]))
            continue;
        /* At least a pixel, so that one draw in a million shows. */
        double height =
            copysign(fmax(fabs(axis_pixel(panel.y, heights[i]) - base), 1), -heights[i]);
        text_printf(&figure->body, "M%.1f %.1fv%.1fh%.1fV%.1fz",
                    left + ((double)i + 0.5) * step - width / 2, base, height, width, base);
    }
    text_add(&figure->body, "\"/>\n");
}
