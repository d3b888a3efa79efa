/* The reverse sweep. An adjoint of zero carries nothing, which hides the NaN of a branch not taken.
 */
#include "vm/lane_ops.h"
#include "vm/sweeps.h"

ALWAYS_INLINE Lanes contribution(const double *users, bool many_users, const double *partials,
                                 bool many_partials, size_t i) {
    Lanes adjoint = many_users ? lanes_load(users + i) : SPLAT(*users);
    return CHOOSE(adjoint != 0.0,
                  adjoint * (many_partials ? lanes_load(partials + i) : SPLAT(*partials)), 0.0);
}

static void product(const Flow *flow, const double *v, double *adjoints) {
    Weights weights = flow->product.weights;
    const double *users = adjoints + flow->user.slot;
    const double *partials = weights.numbers ? weights.numbers : v + flow->product.partials;
    double *to = adjoints + flow->product.operand.slot;
    const bool many_users = flow->user.stride, many_partials = weights.stride;
    const size_t whole = (flow->count - 1) / LANE_COUNT * (size_t)LANE_COUNT;
    Lanes last = CHOOSE(lanes_first((int64_t)(flow->count - whole)),
                        contribution(users, many_users, partials, many_partials, whole), 0.0);
    if (!flow->product.operand.stride) {
        for (size_t i = 0; i < whole; i += LANE_COUNT)
            last += contribution(users, many_users, partials, many_partials, i);
        *to += lanes_sum(last);
        return;
    }
    for (size_t i = 0; i < whole; i += LANE_COUNT)
        lanes_store(to + i, lanes_load(to + i) +
                                contribution(users, many_users, partials, many_partials, i));
    lanes_store(to + whole, lanes_load(to + whole) + last);
}

/* The padding of both the matrix and the users' adjoints is zero. */
ALWAYS_INLINE void dense_columns(const Flow *flow, double *adjoints, uint32_t first, int columns) {
    const Dense *dense = &flow->dense;
    const double *users = adjoints + flow->user.slot,
                 *entries = dense->matrix + (size_t)first * dense->height;
    Lanes sums[4] = {{0}};
    for (size_t i = 0; i < flow->count; i += LANE_COUNT) {
        Lanes adjoint = lanes_load(users + i);
#pragma GCC unroll 4
        for (int c = 0; c < columns; c++)
            sums[c] += adjoint * lanes_load(entries + (size_t)c * dense->height + i);
    }
#pragma GCC unroll 4
    for (int c = 0; c < columns; c++)
        adjoints[dense->slots[first + c]] += lanes_sum(sums[c]);
}

static void dense(const Flow *flow, double *adjoints) {
    uint32_t c = 0;
    for (; c + 4 <= flow->dense.width; c += 4)
        dense_columns(flow, adjoints, c, 4);
    if (c + 2 <= flow->dense.width) {
        dense_columns(flow, adjoints, c, 2);
        c += 2;
    }
    if (c < flow->dense.width)
        dense_columns(flow, adjoints, c, 1);
}

/* Walking several stretches side by side keeps a sorted index from making each add wait for the
 * last. */
ALWAYS_INLINE void scatter_weighted(const Flow *flow, double *adjoints, bool many_weights) {
    enum { STREAMS = 8 };
    const double *users = adjoints + flow->user.slot;
    const Slot *slots = flow->scatter.gather;
    const double *weights = flow->scatter.weights.numbers, weight = *weights;
    const size_t stretch = flow->count / STREAMS;
    for (size_t i = 0; i < stretch; i++)
#pragma GCC unroll 8
        for (size_t k = 0, at = i; k < STREAMS; k++, at += stretch)
            adjoints[slots[at]] += (many_weights ? weights[at] : weight) * users[at];
    for (size_t i = stretch * STREAMS; i < flow->count; i++)
        adjoints[slots[i]] += (many_weights ? weights[i] : weight) * users[i];
}

static void scatter(const Flow *flow, double *adjoints) {
    if (flow->scatter.weights.stride)
        scatter_weighted(flow, adjoints, true);
    else
        scatter_weighted(flow, adjoints, false);
}

/* Completes the adjoints of the values and products. Other flows take them to the operands. */
static void scan(const Step *step, const double *v, double *adjoints) {
    const Scan *s = &step->scan;
    double *values = adjoints + s->values, *products = adjoints + s->products, carried = 0;
    for (ptrdiff_t i = step->count; i-- > 0;) {
        double factor = v[s->factors.slot + i * s->factors.stride], c = s->coefficients[i];
        double direct = products[i] + c * values[i + 1];
        values[i + 1] += carried;
        products[i] = direct + c * carried;
        carried = factor * direct + (factor * c) * carried;
        if (__builtin_expect(isnan(carried), false) && products[i] == 0)
            carried = 0;
    }
    adjoints[s->head] += values[0] + carried;
}

void SIMD_NAME(flows_backward)(Machine *m, Range range) {
    const Flow *first = m->program->flows + range.first;
    for (const Flow *flow = m->program->flows + range.end; flow-- > first;) {
        switch (flow->kind) {
        case FLOW_EDGES:
            SIMD_NAME(tape_backward)(m, flow->edges);
            break;
        case FLOW_PRODUCT:
            product(flow, m->values, m->adjoints);
            break;
        case FLOW_DENSE:
            dense(flow, m->adjoints);
            break;
        case FLOW_SCATTER:
            scatter(flow, m->adjoints);
            break;
        case FLOW_SCAN:
            scan(m->program->steps + flow->step, m->values, m->adjoints);
            break;
        case FLOW_BLOCK:
            machine_block_backward(m, flow->block);
            break;
        }
    }
}
