/* A chain's saved form. To change it, raise the version and keep reading the older ones. */
#include "mcmc/kernel.h"

#include <limits.h>

enum { CHECKPOINT_VERSION = 2 };

static void visit_rng(Rng *rng, Codec *codec) {
    for (size_t i = 0; i < COUNT_OF(rng->state); i++)
        codec_u64(codec, &rng->state[i]);
}

static void visit_totals(Chain *chain, Codec *codec) {
    for (PhaseTotals *totals = chain->totals; totals < chain->totals + PHASE_COUNT; totals++) {
        codec_i64(codec, &totals->iterations);
        codec_i64(codec, &totals->divergences);
        codec_i64(codec, &totals->max_depth_hits);
        codec_double(codec, &totals->acceptance_sum);
    }
    codec_double(codec, &chain->energy.last);
    codec_double(codec, &chain->energy.mean);
    codec_double(codec, &chain->energy.squares);
    codec_double(codec, &chain->energy.jumps);
    codec_i64(codec, &chain->iteration);
    codec_i64(codec, &chain->meetings);
    codec_i64(codec, &chain->gradients);
    codec_i64(codec, &chain->densities);
}

static void visit_outputs(Chain *chain, Codec *codec) {
    codec_i64(codec, &chain->draws);
    codec_i64(codec, &chain->since_draw);
    if (chain->since_draw == chain->settings->thin)
        codec_doubles(codec, chain->last.columns, chain->type->n_columns - 1);
    visit_rng(&chain->output_rng, codec);
    codec_i64(codec, &chain->failed_outputs);
    if (chain->failed_outputs == 0)
        return;
    Error *failure = &chain->first_failure;
    failure->kind = ERROR_REJECTED;
    codec_int(codec, &failure->position.line, INT_MAX);
    codec_int(codec, &failure->position.column, INT_MAX);
    codec_text(codec, failure->message, sizeof failure->message);
}

static void visit_mode(Chain *chain, Codec *codec) {
    if (!chain->mode_values || chain->phase <= PHASE_OPTIMIZING)
        return;
    chain->mode.values = chain->mode_values;
    codec_doubles(codec, chain->mode_values, chain->target->declared_dim);
    codec_double(codec, &chain->mode.log_density);
    codec_i64(codec, &chain->mode.iterations);
    codec_bool(codec, &chain->mode.converged);
}

static void visit_chain(Chain *chain, Codec *codec) {
    codec_expect(codec, chain->index);
    codec_expect(codec, chain->dim);
    CODEC_ENUM(codec, &chain->phase, PHASE_COUNT);
    if (chain->phase == PHASE_STARTING)
        return;
    codec_doubles(codec, chain->point.x, chain->dim);
    if (chain->point.gradient)
        codec_doubles(codec, chain->point.gradient, chain->dim);
    codec_double(codec, &chain->point.lp);
    visit_rng(&chain->rng, codec);
    codec_i64(codec, &chain->warmup);
    codec_i64(codec, &chain->planned_tuning);
    codec_double(codec, &chain->step_size);
    codec_bool(codec, &chain->needs_setup);
    codec_bool(codec, &chain->parked);
    visit_totals(chain, codec);
    visit_outputs(chain, codec);
    visit_mode(chain, codec);
    if (chain->dim > 0 && chain->type->visit)
        chain->type->visit(chain, codec);
}

bool chain_save(Chain *chain, Codec *saved, Error *error) {
    *saved = codec_saver(CHECKPOINT_VERSION);
    visit_chain(chain, saved);
    return codec_finish(saved, "a chain's checkpoint", error);
}

bool chain_load(Chain *chain, const void *bytes, size_t size, Error *error) {
    Codec codec = codec_loader(bytes, size, CHECKPOINT_VERSION);
    visit_chain(chain, &codec);
    return codec_finish(&codec, "a chain's checkpoint", error);
}
