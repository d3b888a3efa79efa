/* Chains that sample nothing: they go through draws made earlier, and compute their outputs. */
#pragma once

#include "mcmc/kernel.h"

/* Turns a chain that is being made, and has no point yet, to its settings' `replay`. */
void replay_adopt(Chain *);
