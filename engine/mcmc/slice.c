#include "mcmc/slice.h"

#include "mcmc/directions.h"

#include <math.h>
#include <string.h>

#define MAX_STEPS_OUT 100
/* For a normal density, in standard deviations: the width that takes fewest evaluations, and the
 * mean logarithm of the distance moved. */
#define BEST_WIDTH 4
#define MEAN_LOG_DISTANCE (-0.3)
#define MAX_LOG_SCALE 300

typedef struct {
    double width;
    Directions directions;
    /* Scratch for a sweep. */
    double *current, *trial, *distances;
    double lp;
} Slice;

static void needs(const SamplerSettings *settings, SamplerNeeds *result) {
    (void)settings;
    result->space = SPACE_UNCONSTRAINED;
    result->gradient = false;
}

static bool create(Chain *chain, Error *error) {
    (void)error;
    Slice *slice = chain->kernel = ARENA_NEW(chain->arena, Slice, 1);
    slice->width = ((const SliceSettings *)chain->settings->sampler)->width;
    bool adapts = isnan(slice->width);
    directions_init(&slice->directions, chain->dim, adapts, chain->arena);
    slice->current = ARENA_NEW(chain->arena, double, chain->dim);
    slice->trial = ARENA_NEW(chain->arena, double, chain->dim);
    slice->distances = ARENA_NEW(chain->arena, double, chain->dim);
    chain->step_size = adapts ? BEST_WIDTH : slice->width;
    /* A sweep here mixes as well as several of a random walk. */
    if (adapts && chain->settings->warmup == WARMUP_AUTO)
        chain->warmup = MAX(100, directions_default_sweeps(chain->dim) / 2);
    return true;
}

static bool evaluate(Chain *chain, size_t j, double distance, double *lp, Error *error) {
    Slice *slice = chain->kernel;
    directions_move(&slice->directions, j, slice->current, distance, slice->trial);
    return chain_density(chain, slice->trial, lp, NULL, error) != EVAL_FAIL;
}

static bool step_out(Chain *chain, size_t j, double level, double step, int limit, double *end,
                     Error *error) {
    for (int k = 0; k < limit; k++) {
        double lp;
        if (!evaluate(chain, j, *end, &lp, error))
            return false;
        if (lp < level)
            break;
        *end += step;
    }
    return true;
}

static bool update(Chain *chain, size_t j, Error *error) {
    Slice *slice = chain->kernel;
    Rng *rng = &chain->rng;
    double width =
        isnan(slice->width) ? BEST_WIDTH * exp(slice->directions.log_scale[j]) : slice->width;
    double level = slice->lp + log(rng_uniform(rng));
    double low = -width * rng_uniform(rng), high = low + width;
    /* Sharing the limit out at random keeps the move reversible. */
    int down = (int)(MAX_STEPS_OUT * rng_uniform(rng)), up = MAX_STEPS_OUT - 1 - down;
    if (!step_out(chain, j, level, -width, down, &low, error) ||
        !step_out(chain, j, level, width, up, &high, error))
        return false;
    /* The interval closes in on the current point, which is in the slice; so this ends. */
    for (;;) {
        double distance = isfinite(high - low) ? low + (high - low) * rng_uniform(rng) : 0, lp;
        if (!evaluate(chain, j, distance, &lp, error))
            return false;
        if (lp >= level || distance == 0) {
            directions_copy(&slice->directions, j, slice->trial, slice->current);
            slice->distances[j] = distance;
            slice->lp = lp;
            return true;
        }
        *(distance < 0 ? &low : &high) = distance;
    }
}

static bool transition(Chain *chain, Transition *result, Error *error) {
    Slice *slice = chain->kernel;
    size_t bytes = chain->dim * sizeof(double);
    int64_t before = chain->densities;
    memcpy(slice->current, chain->point.x, bytes);
    memcpy(slice->trial, chain->point.x, bytes);
    slice->lp = chain->point.lp;
    for (size_t j = 0; j < chain->dim; j++)
        if (!update(chain, j, error))
            return false;
    memcpy(chain->point.x, slice->current, bytes);
    chain->point.lp = slice->lp;
    result->acceptance = 1;
    result->columns[0] = (double)(chain->densities - before);
    return true;
}

/* Each scale follows the logarithm of the distances moved, so it mends errors of many orders. */
static void adapt(Chain *chain, const Transition *last) {
    (void)last;
    Slice *slice = chain->kernel;
    Directions *directions = &slice->directions;
    if (!isnan(slice->width))
        return;
    double gain = pow(2 + (double)(directions->sweeps - directions->window_start), -0.8);
    for (size_t j = 0; j < chain->dim; j++) {
        if (slice->distances[j] == 0)
            continue;
        double seen = fmin(log(fabs(slice->distances[j])) - MEAN_LOG_DISTANCE, MAX_LOG_SCALE);
        directions->log_scale[j] += gain * (seen - directions->log_scale[j]);
    }
    directions_observe(directions, slice->distances, chain->warmup);
    chain->step_size = BEST_WIDTH * directions_typical_scale(directions);
}

static void visit(Chain *chain, Codec *codec) {
    directions_visit(&((Slice *)chain->kernel)->directions, codec);
}

static const Option options[] = {
    {.name = "width",
     .type = OPTION_REAL,
     .offset = offsetof(SliceSettings, width),
     .fallback = NAN,
     OPTION_POSITIVE,
     .help = "The length of a step out along each unconstrained axis. Default: warm-up learns "
             "directions, and a width for each."},
};

const OptionTable slice_options = {options, COUNT_OF(options), sizeof(SliceSettings), NULL};

static const SamplerColumn columns[] = {{"lp__", false}, {"n_evaluations__", true}};

const KernelType slice_kernel = {
    .columns = columns,
    .n_columns = COUNT_OF(columns),
    .default_warmup = 500,
    .needs = needs,
    .create = create,
    .transition = transition,
    .adapt = adapt,
    .visit = visit,
};
