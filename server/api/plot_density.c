/* The exact density of a model with one parameter. Its constant comes from quadrature over the
 * whole support, not from the draws, so a sampler that has missed a mode shows as a mismatch. */
#include "api/plot_density.h"

#include <math.h>

enum { FEWEST_NODES = 400, MOST_NODES = 8000 };
static const double operations_allowed = 4e9;
/* Nodes lie at centre + scale sinh(t): close in the bulk, and out to 10^7 scales in the tails. */
static const double reach = 17;

typedef struct {
    Target *target;
    double centre, scale; /* of the draws, unconstrained */
    bool failed;          /* with `error` */
    Error *error;
} Curve;

static double log_density_at(Curve *curve, double u) {
    double lp = -INFINITY;
    curve->failed =
        curve->failed || curve->target->log_density(curve->target, SPACE_UNCONSTRAINED, &u, &lp,
                                                    NULL, curve->error) == EVAL_FAIL;
    return lp;
}

/* NaN outside the bounds. */
static double unconstrain(const Curve *curve, double x) {
    double u = 0;
    Error ignored;
    return curve->target->unconstrain(curve->target, &x, &u, &ignored) == EVAL_OK && isfinite(u)
               ? u
               : NAN;
}

static double constrain(const Curve *curve, double u) {
    double x;
    Error ignored;
    return curve->target->constrain(curve->target, &u, &x, &ignored) == EVAL_OK ? x : NAN;
}

static double log_add(double a, double b) {
    return a == -INFINITY ? b : fmax(a, b) + log1p(exp(-fabs(a - b)));
}

/* By the trapezoid rule. NaN if its even and odd nodes disagree, or the tails hold too much. */
static double log_constant(Curve *curve) {
    int nodes = (int)fmin(
        fmax(operations_allowed / (curve->target->gradient_cost + 1), FEWEST_NODES), MOST_NODES);
    double step = 2 * reach / nodes, sums[2] = {-INFINITY, -INFINITY}, tails = -INFINITY;
    for (int i = 0; i <= nodes; i++) {
        double t = i * step - reach;
        double term = log_density_at(curve, curve->centre + curve->scale * sinh(t)) +
                      log(curve->scale * cosh(t) * step);
        sums[i % 2] = log_add(sums[i % 2], term);
        tails = fabs(t) > reach - 1 ? log_add(tails, term) : tails;
    }
    double total = log_add(sums[0], sums[1]);
    return fabs(sums[0] - sums[1]) < 0.05 && tails - total < log(0.002) ? total : NAN;
}

static void fill_curve(Curve *curve, const double bulk[2], const double *x, size_t count,
                       double *density) {
    double low = unconstrain(curve, bulk[0]), high = unconstrain(curve, bulk[1]);
    curve->centre = isnan(low + high) ? 0 : low / 2 + high / 2;
    curve->scale = fabs(high - low) > 0 ? fabs(high - low) / 2 : 1;
    double constant = log_constant(curve), h = 1e-4 * curve->scale;
    for (size_t i = 0; i < count; i++) {
        double u = unconstrain(curve, x[i]);
        if (isnan(u + constant))
            continue;
        double slope = fabs(constrain(curve, u + h) - constrain(curve, u - h)) / (2 * h);
        double value = exp(log_density_at(curve, u) - constant) / slope;
        density[i] = curve->failed ? NAN : value;
    }
}

bool plot_has_density(const JobLayout *layout, size_t column) {
    size_t cells = 0;
    for (size_t v = 0; v < layout->n_variables; v++)
        cells += layout->variables[v].kind == VARIABLE_PARAMETER ? layout->variables[v].count : 0;
    return layout->dim == 1 && cells == 1 && column == layout->n_stats;
}

bool plot_read_density(const Plot *plot, const double bulk[2], const double *x, size_t count,
                       double *density, Error *error) {
    const PlotJob *source = plot->context;
    const App *app = source->request->app;
    JobSpec *spec = spec_load(app->store, source->job.key, error);
    if (!spec)
        return false;
    /* A prediction's draws belong to its parent's data, not to its own. */
    if (spec->parent.id) {
        spec_free(spec);
        return true;
    }
    ModelSettings settings = {.limits = source->limits->model,
                              .seed = (uint64_t)spec->seed,
                              .spaces[SPACE_UNCONSTRAINED] = true};
    Model *model = model_new(spec->program, &spec->data, &settings, error);
    Curve curve = {.target = model ? model_target_new(model, error) : NULL, .error = error};
    if (curve.target) {
        /* A program that fails far from its draws has no curve, but still has its histogram. */
        fill_curve(&curve, bulk, x, count, density);
        curve.target->destroy(curve.target);
    }
    model_free(model);
    spec_free(spec);
    return curve.target && api_check_stop(source->limits, error);
}
