/* What a chain remembers of its last two windows of warm-up. */
#pragma once

#include "mcmc/kernel.h"

/* Means, and sums of squared deviations from them. */
typedef struct {
    double count;
    double *mean, *squares;
    double *jumps; /* for x alone: sums of squared differences from the draw before */
} Moments;

/* Where each quantity stands in a Moments: x, then its gradient, then the log density. */
#define MOMENTS_SIZE(dim) (2 * (dim) + 1)

typedef struct {
    size_t dim;
    Moments previous, current;
    double *last; /* the newest draw */
    /* The newest `kept` draws of both windows, in a ring: rows of x and its gradient. */
    double *draws;
    size_t capacity, kept, next;
} Windows;

/* `capacity` is 0 if only moments are needed. */
Windows windows_new(Arena *, size_t dim, size_t capacity);
/* Leaves out a point that has not moved. */
void windows_add(Windows *, const Point *);
/* Forgets the previous window, and starts a new one. */
void windows_turn(Windows *);
/* The draws in both windows. */
static inline double windows_count(const Windows *windows) {
    return windows->previous.count + windows->current.count;
}

/* The mean of quantity `i` over both windows, and its squared deviations from that. */
double windows_mean(const Windows *, size_t i);
double windows_squares(const Windows *, size_t i);
/* A kept draw, counted back from the newest. */
double *windows_draw(const Windows *, size_t age);
void windows_visit(Windows *, Codec *);
