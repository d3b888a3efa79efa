#include "mcmc/step_size.h"

#include <math.h>

/* Keeps a chain that can go nowhere from reaching a step of zero. */
#define MIN_STEP 1e-100

enum { MAX_SEARCH_STEPS = 100, STABILISING_COUNT = 10 };

DualAveraging dual_averaging_new(double centre_step, double gain, double max_step) {
    return (DualAveraging){.centre = log(centre_step),
                           .gain = gain,
                           .max_log_step = log(max_step),
                           .log_average = log(MIN(centre_step, max_step))};
}

double dual_averaging_update(DualAveraging *state, double target, double acceptance) {
    double count = ++state->count, root = sqrt(count), slope = state->gain * root;
    state->shortfall += (target - acceptance - state->shortfall) / (count + STABILISING_COUNT);
    /* Bounding the shortfall, not just the step, lets the step leave a bound at once. */
    state->shortfall = MAX(state->shortfall, (state->centre - state->max_log_step) / slope);
    state->shortfall = MIN(state->shortfall, (state->centre - log(MIN_STEP)) / slope);
    double log_step = state->centre - slope * state->shortfall;
    state->log_average += (log_step - state->log_average) / (root * sqrt(root));
    return exp(log_step);
}

double dual_averaging_result(const DualAveraging *state) {
    return exp(state->log_average);
}

void dual_averaging_visit(DualAveraging *state, Codec *codec) {
    codec_double(codec, &state->centre);
    codec_double(codec, &state->gain);
    codec_double(codec, &state->max_log_step);
    codec_double(codec, &state->count);
    codec_double(codec, &state->shortfall);
    codec_double(codec, &state->log_average);
}

bool step_size_search(Chain *chain, const StepSearch *search, double *step_size, Error *error) {
    Particle *origin = search->scratch, *moved = origin + 1;
    particle_launch(origin, chain, search->metric);
    double step = MIN(*step_size, search->max_step), good = 0;
    bool growing = false;
    for (int i = 0; i < MAX_SEARCH_STEPS; i++) {
        if (!leapfrog(chain, search->metric, search->stride(step), origin, moved, error))
            return false;
        bool accepted = origin->energy - moved->energy > log(0.8);
        if (i == 0)
            growing = accepted;
        if (accepted)
            good = step;
        if (accepted != growing || (growing && step == search->max_step))
            break;
        step = growing ? MIN(2 * step, search->max_step) : MAX(step / 2, MIN_STEP);
    }
    *step_size = good > 0 ? good : step;
    return true;
}
