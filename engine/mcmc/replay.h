/* Chains that sample nothing: they go through draws made earlier, and compute their outputs. */
#pragma once

#include "mcmc/kernel.h"

/* Turns a chain that is being made, and has no point yet, to its settings' `replay`. */
void replay_adopt(Chain *);
/* After Target.outputs has rejected the draw. With new data it may have done so before generated
 * quantities, so only the parameters are kept. */
void replay_mend_outputs(const Chain *, double *outputs);
