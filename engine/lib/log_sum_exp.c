/* Sums of exponentials, shifted by the largest term so that none overflows. */
#include "lib/each.h"
#include "lib/formula.h"
#include "lib/matrix.h"

#include <math.h>

Real reals_reduce(Graph *g, Arena *arena, Real (*combine)(Graph *, Real, Real), const Real *x,
                  size_t count) {
    ArenaMark mark = arena_mark(arena);
    Real *level = arena_copy(arena, x, count * sizeof *x);
    for (size_t done = 0, total = count - 1; count > 1; count -= count / 2) {
        for (size_t i = 0; i < count / 2; i++) {
            each_element(g, done++, total);
            level[i] = combine(g, level[i], level[count - count / 2 + i]);
        }
    }
    each_done(g);
    Real result = level[0];
    arena_release(arena, mark);
    return result;
}

static Real larger(Graph *g, Real a, Real b) {
    return BINARY(SHIFT, a, b);
}

static Real log_sum_exp_pair(Graph *g, Real a, Real b) {
    return LOG_SUM_EXP(a, b);
}

/* Fills `terms` with exp(x - shift), and returns the shift. It is finite, so that infinite terms
 * give infinite results and not NaN. */
static Real shifted_exponentials(Graph *g, Arena *arena, const Real *x, size_t count, Real *terms) {
    for (size_t i = 0; i < count; i++) {
        each_element(g, i, count);
        terms[i] = real_settle(g, x[i]);
    }
    Real shift =
        count > 1 ? reals_reduce(g, arena, larger, terms, count) : larger(g, terms[0], terms[0]);
    for (size_t i = 0; i < count; i++) {
        each_element(g, i, count);
        terms[i] = real_is(terms[i], -INFINITY) ? REAL(0) : EXP(SUB(terms[i], shift));
    }
    each_done(g);
    return shift;
}

Real reals_log_sum_exp(Graph *g, Arena *arena, const Real *x, size_t count) {
    enum { MOST_IN_PAIRS = 4 };
    if (count <= MOST_IN_PAIRS)
        return count ? reals_reduce(g, arena, log_sum_exp_pair, x, count) : REAL(-INFINITY);
    ArenaMark mark = arena_mark(arena);
    Real *terms = ARENA_NEW(arena, Real, count);
    Real shift = shifted_exponentials(g, arena, x, count, terms);
    /* The sum is 0 only if every term is -infinity, and the gradient is then 0, not 0 / 0. */
    Real total = real_sum(g, terms, count);
    arena_release(arena, mark);
    return ADD(SELECT(total, LOG(total), -INFINITY), shift);
}

void reals_softmax(Graph *g, Arena *arena, const Real *x, size_t count, Real *out) {
    if (count == 0)
        return;
    shifted_exponentials(g, arena, x, count, out);
    Real scale = INV(real_sum(g, out, count));
    for (size_t i = 0; i < count; i++) {
        each_element(g, i, count);
        out[i] = MUL(out[i], scale);
    }
    each_done(g);
}

void reals_log_softmax(Graph *g, Arena *arena, const Real *x, size_t count, Real *out) {
    Real total = reals_log_sum_exp(g, arena, x, count);
    for (size_t i = 0; i < count; i++)
        out[i] = SUB(x[i], total);
}
