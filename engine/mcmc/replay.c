#include "mcmc/replay.h"

#include <math.h>
#include <string.h>

static bool create(Chain *chain, Error *error) {
    (void)error;
    chain->kernel = ARENA_NEW(chain->arena, double, chain->type->n_columns + chain->dim);
    return true;
}

static bool transition(Chain *chain, Transition *step, Error *error) {
    const ChainReplay *replay = &chain->settings->replay;
    size_t n_columns = chain->type->n_columns;
    double *row = chain->kernel;
    if (!replay->read(replay->context, chain->index, chain->draws, row, error))
        return false;
    chain->point.lp = row[0];
    memcpy(step->columns, row + 1, (n_columns - 1) * sizeof *row);
    memcpy(chain->point.x, row + n_columns, chain->dim * sizeof *row);
    step->acceptance = NAN;
    return true;
}

void replay_adopt(Chain *chain) {
    KernelType type = {.columns = chain->type->columns,
                       .n_columns = chain->type->n_columns,
                       .create = create,
                       .transition = transition};
    chain->type = arena_copy(chain->arena, &type, sizeof type);
    chain->space = SPACE_DECLARED;
    chain->dim = chain->target->declared_dim;
    chain->warmup = 0;
    /* With no parameters there is nothing to read, and the usual start finds the density. */
    if (chain->dim > 0)
        chain->phase = PHASE_SAMPLING;
}

void replay_mend_outputs(const Chain *chain, double *outputs) {
    for (size_t i = 0; i < chain->target->n_outputs; i++)
        outputs[i] = i < chain->dim ? chain->point.x[i] : NAN;
}
