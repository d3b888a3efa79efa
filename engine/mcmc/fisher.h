/* Fits a metric by minimising the Fisher divergence between the whitened posterior and a standard
 * normal: the mean of |A^-1 x + A' g|^2 over centred draws x and their gradients g. A normal
 * posterior is recovered exactly from any dim + 1 points, typical or not. */
#pragma once

#include "mcmc/metric.h"
#include "mcmc/window.h"

/* scale^2 = sqrt(var x / var g), from variances within each chain. Where the gradient is constant
 * it is var x, and a coordinate that has not moved keeps its scale. */
void fisher_fit_scale(Metric *, const Windows *const *, size_t chains);

typedef struct {
    MetricKind kind;         /* auto, low rank or dense */
    double gradient_cost;    /* in floating-point operations */
    double budget;           /* the operations that the fit should stay near */
    const atomic_bool *stop; /* may be NULL */
} ShapeRequest;

/* Fits B, given the scale. Its rank is chosen by fitting some draws and scoring the rest. The
 * stop flag is heeded between LAPACK's calls, by a throw to the arena's trap. */
void fisher_fit_shape(Metric *, const Windows *const *, size_t chains, ShapeRequest,
                      Arena *scratch);
