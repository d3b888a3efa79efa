/* What all plots share: a legend, then panels with axes, then notes. Colours that must change in
 * dark mode are `currentColor`. */
#pragma once

#include "plot/axis.h"
#include "plot/plot.h"

#include <math.h>

enum { N_COLOURS = 7 };
/* They repeat after N_COLOURS chains. */
const char *chain_colour(size_t chain);
#define ALERT_COLOUR "#d55e00"
#define BAR_COLOUR "#56b4e9"

typedef struct {
    Text body, notes;
    const char *title;
    double width;
    double key_x, key_y; /* where the legend goes on */
    double bottom;       /* of the lowest panel so far */
} Figure;

Figure figure_new(const char *title, size_t width);
/* The same, with notes on what the plot leaves out. */
Figure figure_of_draws(const char *title, const Plot *);
void figure_note(Figure *, const char *format, ...) PRINTF_LIKE(2, 3);
/* Writes the document, and frees the figure. */
void figure_finish(Figure *, Text *out);

typedef enum { KEY_LINE, KEY_DASHES, KEY_DOT, KEY_CROSS, KEY_BAR, KEY_SHADE } KeyShape;
/* The whole legend comes before the first panel. */
void figure_key(Figure *, KeyShape, const char *colour, const char *label);
void figure_chain_keys(Figure *, KeyShape, size_t n_chains);
/* Where panels may begin. */
double figure_top(const Figure *);

typedef struct {
    double left, top, right, bottom;
} Box;

typedef struct {
    Axis x, y;
} Panel;

typedef struct {
    const char *title, *x_title, *y_title; /* any may be NULL */
    Range x, y;
    bool x_is_whole, y_is_whole;
    bool hide_x_labels, hide_y_labels;
} PanelSettings;

/* Draws a frame at the box, with its ticks and titles around it. */
Panel figure_frame(Figure *, Box, const PanelSettings *);
/* The same, for one of `count` panels that are laid out in rows. */
Panel figure_panel(Figure *, size_t index, size_t count, const PanelSettings *);
/* The room that an upright axis needs for its labels and title. */
double figure_margin(Range);

/* A <path>, drawn in a panel's values. */
typedef struct {
    Text *out;
    Panel panel;
    bool is_down;
} Pen;

/* `style` is more attributes, or "". */
Pen pen_begin(Figure *, Panel, const char *colour, const char *style);
/* A point that is not finite leaves a gap. */
void pen_to(Pen *, double x, double y);
void pen_lift(Pen *);
/* Draws path commands from a point: MARK_DOT or MARK_CROSS. */
void pen_mark(Pen *, double x, double y, const char *mark);
void pen_end(Pen *);
#define MARK_DOT "h0"
#define MARK_CROSS "m-3-3l6 6m0-6l-6 6"
#define STYLE_DASHES "stroke-dasharray=\"5 4\""

/* A level line across the panel. */
void figure_rule(Figure *, Panel, double y, const char *style);
/* A faint patch behind what is drawn next. */
void figure_shade(Figure *, Panel, Range x, Range y);
/* Bars from 0, side by side over `x`. */
void figure_bars(Figure *, Panel, Range x, const double *heights, size_t count);
