#include "mcmc/mh_adaptive.h"

#include "mcmc/mh_rule.h"

#include <string.h>

/* For a normal target (Gelman, Roberts and Gilks 1996): steps of 2.38 / sqrt(d) standard
 * deviations are best, and accept 44% in one dimension and 23.4% in many. */
#define BEST_STEP 2.38
#define BEST_SINGLE_ACCEPTANCE 0.44
#define BEST_JOINT_ACCEPTANCE 0.234

/* A gain in log density that a chain in equilibrium almost never makes in one move. */
#define STEEP_CLIMB 5
#define MAX_LOG_SCALE 300
#define DEFAULT_JOINT_STEPS 400

void adaptive_walk_init(AdaptiveWalk *walk, Chain *chain) {
    size_t dim = chain->dim;
    directions_init(&walk->directions, dim, true, chain->arena);
    double **arrays[] = {&walk->reversals, &walk->last_push, &walk->scales,    &walk->current,
                         &walk->trial,     &walk->distances, &walk->log_ratios};
    for (size_t k = 0; k < COUNT_OF(arrays); k++)
        *arrays[k] = ARENA_NEW(chain->arena, double, dim + 1);
    walk->scales[0] = NAN;
    walk->log_step = log(BEST_STEP / sqrt((double)MAX(dim, 1)));
    chain->step_size = exp(walk->log_step);

    int64_t sweeps = directions_default_sweeps(dim);
    if (chain->settings->warmup == WARMUP_AUTO) {
        chain->warmup = sweeps + DEFAULT_JOINT_STEPS;
        walk->planned_sweeps = sweeps;
    } else {
        /* A long warm-up is a burn-in: it must not cost `dim` evaluations an iteration. */
        walk->planned_sweeps = MIN(chain->warmup - chain->warmup / 4, 10 * sweeps);
    }
}

void adaptive_walk_visit(AdaptiveWalk *walk, Codec *codec) {
    directions_visit(&walk->directions, codec);
    codec_i64(codec, &walk->planned_sweeps);
    codec_doubles(codec, walk->reversals, walk->directions.dim);
    codec_doubles(codec, walk->last_push, walk->directions.dim);
    codec_double(codec, &walk->log_step);
}

bool adaptive_walk_sweep(AdaptiveWalk *walk, Chain *chain, Transition *transition, Error *error) {
    const Directions *directions = &walk->directions;
    size_t dim = chain->dim, n_accepted = 0;
    double lp = chain->point.lp;
    memcpy(walk->current, chain->point.x, dim * sizeof(double));
    memcpy(walk->trial, chain->point.x, dim * sizeof(double));
    for (size_t j = 0; j < dim; j++) {
        double distance = BEST_STEP * exp(directions->log_scale[j]) * rng_normal(&chain->rng);
        double trial_lp;
        directions_move(directions, j, walk->current, distance, walk->trial);
        if (chain_density(chain, walk->trial, &trial_lp, NULL, error) == EVAL_FAIL)
            return false;
        walk->log_ratios[j] = trial_lp - lp;
        if (mh_accepts(mh_probability(trial_lp - lp), &chain->rng)) {
            directions_copy(directions, j, walk->trial, walk->current);
            walk->distances[j] = distance;
            lp = trial_lp;
            n_accepted++;
        } else {
            directions_copy(directions, j, walk->current, walk->trial);
            walk->distances[j] = 0;
        }
    }
    memcpy(chain->point.x, walk->current, dim * sizeof(double));
    chain->point.lp = lp;
    transition->acceptance = transition->columns[0] = (double)n_accepted / (double)MAX(dim, 1);
    return true;
}

void adaptive_walk_propose(AdaptiveWalk *walk, Chain *chain, double *to) {
    const Directions *directions = &walk->directions;
    if (isnan(walk->scales[0]))
        for (size_t j = 0; j < chain->dim; j++)
            walk->scales[j] = exp(directions->log_scale[j]);
    double step = exp(walk->log_step);
    memcpy(to, chain->point.x, chain->dim * sizeof *to);
    for (size_t j = 0; j < chain->dim; j++)
        directions_move(directions, j, to, step * walk->scales[j] * rng_normal(&chain->rng), to);
}

/* Robbins-Monro with Kesten's (1958) rule: the gain falls only when the push changes sign, so a
 * scale that is wrong by many orders is soon mended. On a slope half of all moves are accepted,
 * whatever their size, so a steep climb asks for longer steps by itself. */
static void adapt_scales(AdaptiveWalk *walk) {
    Directions *directions = &walk->directions;
    bool is_final = directions_are_final(directions, walk->planned_sweeps);
    for (size_t j = 0; j < directions->dim; j++) {
        double push = mh_probability(walk->log_ratios[j]) - BEST_SINGLE_ACCEPTANCE;
        walk->reversals[j] += push * walk->last_push[j] < 0;
        walk->last_push[j] = push;
        if (walk->log_ratios[j] > STEEP_CLIMB && !is_final) {
            walk->reversals[j] = 0;
            push = 1;
        }
        double log_scale = directions->log_scale[j] + push * 4 / (2 + walk->reversals[j]);
        directions->log_scale[j] = fmax(-MAX_LOG_SCALE, fmin(log_scale, MAX_LOG_SCALE));
    }
    if (directions_observe(directions, walk->distances, walk->planned_sweeps))
        for (size_t j = 0; j < directions->dim; j++)
            walk->reversals[j] = fmin(walk->reversals[j], 2);
}

void adaptive_walk_adapt(AdaptiveWalk *walk, Chain *chain, double probability) {
    if (adaptive_walk_is_sweeping(walk)) {
        adapt_scales(walk);
        chain->step_size = exp(walk->log_step) * directions_typical_scale(&walk->directions);
        return;
    }
    double extra = (BEST_SINGLE_ACCEPTANCE - BEST_JOINT_ACCEPTANCE) / (double)MAX(chain->dim, 1);
    double count = (double)(chain->totals[PHASE_WARMUP].iterations - walk->planned_sweeps);
    double change = (probability - BEST_JOINT_ACCEPTANCE - extra) * 3 / (10 + count);
    walk->log_step += change;
    chain->step_size *= exp(change);
}
