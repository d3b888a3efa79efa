/* Predicates: Reals that are 1 at the points that reach some code, and 0 elsewhere. */
#pragma once

#include "trace/evaluator.h"

/* Whether x is nonzero. In an eager graph this is a constant. */
Real predicate_of(Graph *, Real x);
Real predicate_not(Graph *, Real p);
Real predicate_and(Graph *, Real p, Real q);
Real predicate_or(Graph *, Real p, Real q);

/* Raises the signal at the points that reach here with x below `low` or above `high`. */
void predicate_signal_outside(Graph *, Signal, Real x, int low, int high);

/* What x is at the points that reach here: assignments that they are known to have passed are
 * looked through, so that a loop's counter stays a number. */
Real predicate_narrow_symbol(const Graph *, Real x);

static inline Real predicate_narrow(const Graph *g, Real x) {
    return real_is_constant(g->predicate) || real_is_constant(x) ? x
                                                                 : predicate_narrow_symbol(g, x);
}

/* Runs `work` under the graph's predicate. If that is a symbol and the work fails, the failure is
 * recorded for those points alone, and the predicate becomes 0. */
void predicate_run(Evaluator *, Work *, void *context);
