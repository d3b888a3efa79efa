#include "mcmc/window.h"

#include <string.h>

static Moments moments_new(Arena *arena, size_t dim) {
    return (Moments){.mean = ARENA_NEW(arena, double, MOMENTS_SIZE(dim)),
                     .squares = ARENA_NEW(arena, double, MOMENTS_SIZE(dim)),
                     .jumps = ARENA_NEW(arena, double, dim)};
}

Windows windows_new(Arena *arena, size_t dim, size_t capacity) {
    Windows windows = {.dim = dim, .last = ARENA_NEW(arena, double, dim), .capacity = capacity};
    windows.previous = moments_new(arena, dim);
    windows.current = moments_new(arena, dim);
    if (capacity)
        windows.draws = arena_alloc(arena, capacity, 2 * dim * sizeof(double));
    return windows;
}

/* Welford's update of `count` quantities from `first`. */
static void accumulate(Moments *moments, size_t first, const double *values, size_t count) {
    double *mean = moments->mean + first, *squares = moments->squares + first;
    double weight = 1 / moments->count;
#pragma omp simd
    for (size_t i = 0; i < count; i++) {
        double offset = values[i] - mean[i];
        mean[i] += weight * offset;
        squares[i] += offset * (values[i] - mean[i]);
    }
}

void windows_add(Windows *windows, const Point *point) {
    size_t dim = windows->dim;
    bool has_last = windows_count(windows) > 0;
    if (has_last && memcmp(point->x, windows->last, dim * sizeof(double)) == 0)
        return;
    for (size_t i = 0; has_last && i < dim; i++)
        windows->current.jumps[i] +=
            (point->x[i] - windows->last[i]) * (point->x[i] - windows->last[i]);
    memcpy(windows->last, point->x, dim * sizeof(double));
    windows->current.count++;
    accumulate(&windows->current, 0, point->x, dim);
    accumulate(&windows->current, dim, point->gradient, dim);
    accumulate(&windows->current, 2 * dim, &point->lp, 1);
    if (windows->capacity == 0)
        return;
    windows->next = (windows->next + 1) % windows->capacity;
    windows->kept = MIN(windows->kept + 1, windows->capacity);
    double *row = windows_draw(windows, 0);
    memcpy(row, point->x, dim * sizeof *row);
    memcpy(row + dim, point->gradient, dim * sizeof *row);
}

void windows_turn(Windows *windows) {
    Moments spare = windows->previous;
    windows->previous = windows->current;
    if (windows->previous.count < (double)windows->kept)
        windows->kept = (size_t)windows->previous.count;
    spare.count = 0;
    memset(spare.mean, 0, MOMENTS_SIZE(windows->dim) * sizeof(double));
    memset(spare.squares, 0, MOMENTS_SIZE(windows->dim) * sizeof(double));
    memset(spare.jumps, 0, windows->dim * sizeof(double));
    windows->current = spare;
}

double windows_mean(const Windows *windows, size_t i) {
    const Moments *a = &windows->previous, *b = &windows->current;
    return (a->count * a->mean[i] + b->count * b->mean[i]) / MAX(a->count + b->count, 1);
}

double windows_squares(const Windows *windows, size_t i) {
    const Moments *a = &windows->previous, *b = &windows->current;
    double gap = a->mean[i] - b->mean[i];
    return a->squares[i] + b->squares[i] +
           a->count * b->count / MAX(a->count + b->count, 1) * gap * gap;
}

double *windows_draw(const Windows *windows, size_t age) {
    size_t row = (windows->next + windows->capacity - 1 - age) % windows->capacity;
    return windows->draws + row * 2 * windows->dim;
}

static void visit_moments(Moments *moments, size_t dim, Codec *codec) {
    codec_double(codec, &moments->count);
    codec_doubles(codec, moments->mean, MOMENTS_SIZE(dim));
    codec_doubles(codec, moments->squares, MOMENTS_SIZE(dim));
    codec_doubles(codec, moments->jumps, dim);
}

void windows_visit(Windows *windows, Codec *codec) {
    visit_moments(&windows->previous, windows->dim, codec);
    visit_moments(&windows->current, windows->dim, codec);
    codec_doubles(codec, windows->last, windows->dim);
    codec_size(codec, &windows->kept, windows->capacity);
    for (size_t age = 0; age < windows->kept; age++)
        codec_doubles(codec, windows_draw(windows, age), 2 * windows->dim);
}
