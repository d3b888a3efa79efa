/* The forward sweep: values, with the partials that the reverse sweep needs. */
#include "vm/lane_ops.h"
#include "vm/sweeps.h"

enum { UNROLL = 4 };

ALWAYS_INLINE Lanes span_lanes(const double *x, int32_t stride, size_t i) {
    return stride ? lanes_load(x + i) : SPLAT(*x);
}

ALWAYS_INLINE Lanes gathered_lanes(const double *v, const Slot *s) {
#if LANE_COUNT == 8
    return (Lanes){v[s[0]], v[s[1]], v[s[2]], v[s[3]], v[s[4]], v[s[5]], v[s[6]], v[s[7]]};
#elif LANE_COUNT == 4
    return (Lanes){v[s[0]], v[s[1]], v[s[2]], v[s[3]]};
#else
    return (Lanes){v[s[0]], v[s[1]]};
#endif
}

ALWAYS_INLINE Lanes operand_lanes(const double *x, int32_t stride, size_t i, size_t count) {
    Lanes lanes = span_lanes(x, stride, i);
    /* Stray lanes could send libm down a slow path. */
    return count - i < LANE_COUNT ? CHOOSE(lanes_first((int64_t)(count - i)), lanes, lanes[0])
                                  : lanes;
}

ALWAYS_INLINE void map_op(Op op, int arity, const Step *step, double *v, unsigned wanted) {
    const size_t count = step->count;
    const double *in[MAX_OPERANDS];
    double *partials[MAX_OPERANDS], *out = v + step->out;
    int32_t strides[MAX_OPERANDS];
#pragma GCC unroll 3
    for (int k = 0; k < arity; k++) {
        in[k] = v + step->map.in[k].slot;
        strides[k] = step->map.in[k].stride;
        partials[k] = v + step->map.partials[k];
    }
    for (size_t i = 0; i < count; i += LANE_COUNT) {
        Lanes x[MAX_OPERANDS] = {{0}};
#pragma GCC unroll 3
        for (int k = 0; k < arity; k++)
            x[k] = operand_lanes(in[k], strides[k], i, count);
        OpResult r = op_apply(op, x[0], x[1], x[2], wanted);
        lanes_store(out + i, r.value);
#pragma GCC unroll 3
        for (int k = 0; k < arity; k++)
            if (wanted >> k & 1)
                lanes_store(partials[k] + i, r.partial[k]);
    }
}

/* Tails of the usual weight are multiplied together, and share one logarithm. */
ALWAYS_INLINE void sum_op(Op op, int arity, const Step *step, Machine *m, unsigned wanted) {
    enum { MOST_FACTORS = 512 }; /* each is at most 2 */
    const size_t count = step->count;
    const Span in[] = {step->map.in[0], step->map.in[1]};
    const Weights weights = step->map.weights;
    const Lanes usual = SPLAT(step->map.usual_weight);
    double *v = m->values, *adjoints = m->adjoints;
    Lanes total = {0}, product = SPLAT(1.0), pooled[2] = {{0}};
    for (size_t i = 0; i < count; i += LANE_COUNT) {
        Lanes x[2] = {{0}}, weight = span_lanes(weights.numbers, weights.stride, i);
        if (count - i < LANE_COUNT)
            weight = CHOOSE(lanes_first((int64_t)(count - i)), weight, 0.0);
#pragma GCC unroll 2
        for (int k = 0; k < arity; k++)
            x[k] = operand_lanes(v + in[k].slot, in[k].stride, i, count);
        OpResult r = op_apply(op, x[0], x[1], x[1], wanted);
        if (op_has_tail(op) && !lanes_differ(weight, usual)) {
            total += weight * r.base;
            product += product * r.tail;
        } else {
            total += weight * r.value;
        }
        if (op_has_tail(op) &&
            (i + LANE_COUNT >= count || i / LANE_COUNT % MOST_FACTORS == MOST_FACTORS - 1)) {
            total += usual * lanes_log(product);
            product = SPLAT(1.0);
        }
#pragma GCC unroll 2
        for (int k = 0; k < arity; k++) {
            double *to = adjoints + in[k].slot + i;
            if (wanted >> k & 1 && in[k].stride)
                lanes_store(to, lanes_load(to) + CHOOSE(weight != 0.0, weight * r.partial[k], 0.0));
            else if (wanted >> k & 1)
                pooled[k] += weight * r.partial[k];
        }
    }
    v[step->out] = lanes_sum(total);
#pragma GCC unroll 2
    for (int k = 0; k < arity; k++)
        if (wanted >> k & 1 && !in[k].stride)
            adjoints[in[k].slot] += lanes_sum(pooled[k]);
}

#define X(name, arity)                                                      \
    static void sum_##name(const Step *step, Machine *m, unsigned wanted) { \
        sum_op(OP_##name, arity, step, m, wanted);                          \
    }
SUMMED_OPS(X)
#undef X

static void (*const sums[])(const Step *, Machine *, unsigned wanted) = {
#define X(name, arity) [OP_##name] = sum_##name,
    SUMMED_OPS(X)
#undef X
};

static inline void primitive_at(const Step *step, Machine *m, unsigned wanted, Slot i) {
    const Primitive *primitive = step->map.primitive;
    double *v = m->values, x[MAX_OPERANDS] = {0}, partials[MAX_OPERANDS] = {0};
    for (int k = 0; k < primitive->arity; k++)
        x[k] = v[step->map.in[k].slot + i * step->map.in[k].stride];
    v[step->out + i] = primitive_apply(primitive, m->rng, x, wanted, partials);
    for (int k = 0; k < primitive->arity; k++)
        if (wanted >> k & 1)
            v[step->map.partials[k] + i] = partials[k];
}

static void map_wide(const Step *step, Machine *m, unsigned wanted, WideFunction *wide) {
    const int arity = step->map.primitive->arity;
    double *v = m->values;
    for (size_t i = 0, count = step->count; i < count; i += LANE_COUNT) {
        Lanes x[MAX_OPERANDS], results[1 + MAX_OPERANDS];
        for (int k = 0; k < arity; k++)
            x[k] = operand_lanes(v + step->map.in[k].slot, step->map.in[k].stride, i, count);
        wide((const double *)x, wanted, (double *)results);
        lanes_store(v + step->out + i, results[0]);
        for (int k = 0; k < arity; k++)
            if (wanted >> k & 1)
                lanes_store(v + step->map.partials[k] + i, results[1 + k]);
        if (lanes_differ(results[0], results[0]))
            for (size_t at = i; at < MIN(i + LANE_COUNT, count); at++)
                if (isnan(v[step->out + at]))
                    primitive_at(step, m, wanted, (Slot)at);
    }
}

static void map_primitive(const Step *step, Machine *m, unsigned wanted) {
    WideFunction *wide = step->map.primitive->wide.SIMD_NAME(on);
    if (wide)
        map_wide(step, m, wanted, wide);
    for (Slot i = 0; !wide && i < (Slot)step->count; i++)
        primitive_at(step, m, wanted, i);
}

#define X(name, arity, smooth)                                              \
    static void map_##name(const Step *step, Machine *m, unsigned wanted) { \
        map_op(OP_##name, arity, step, m->values,                           \
               (smooth) && !op_reuses_values(OP_##name) ? wanted : 0);      \
    }
KERNEL_OPS(X)
#undef X

static void (*const maps[])(const Step *, Machine *, unsigned wanted) = {
#define X(name, arity, smooth) map_##name,
    KERNEL_OPS(X)
#undef X
        [OP_PRIMITIVE] = map_primitive};

/* `vectors` of rows, from row i. The dense matrix has a 0 where a row lacks a term, which must
 * hide a scalar that is not finite. */
ALWAYS_INLINE void rows_block(const Step *step, double *v, size_t i, int vectors, bool finite) {
    const Dense *dense = &step->rows.dense;
    Lanes totals[UNROLL] = {{0}};
    const double *entries = dense->matrix + i;
    for (uint32_t c = 0; c < dense->width; c++, entries += dense->height) {
        Lanes x = SPLAT(v[dense->slots[c]]);
#pragma GCC unroll 4
        for (int k = 0; k < vectors; k++) {
            Lanes weight = lanes_load(entries + (size_t)k * LANE_COUNT);
            totals[k] += weight * (finite ? x : CHOOSE(weight == 0.0, 0.0, x));
        }
    }
    for (uint32_t c = 0; c < step->rows.n_columns; c++) {
        const Column *column = &step->rows.columns[c];
#pragma GCC unroll 4
        for (int k = 0; k < vectors; k++) {
            size_t at = i + (size_t)k * LANE_COUNT;
            totals[k] += span_lanes(column->weights.numbers, column->weights.stride, at) *
                         (column->gather ? gathered_lanes(v, column->gather + at)
                                         : span_lanes(v + column->x.slot, column->x.stride, at));
        }
    }
#pragma GCC unroll 4
    for (int k = 0; k < vectors; k++)
        lanes_store(v + step->out + i + (size_t)k * LANE_COUNT, totals[k]);
}

static void rows(const Step *step, double *v) {
    bool finite = true;
    for (uint32_t c = 0; c < step->rows.dense.width; c++)
        finite &= fabs(v[step->rows.dense.slots[c]]) < INFINITY;
    size_t i = 0;
    for (; finite && i + (size_t)(UNROLL - 1) * LANE_COUNT < step->count;
         i += (size_t)UNROLL * LANE_COUNT)
        rows_block(step, v, i, UNROLL, true);
    for (; finite && i < step->count; i += LANE_COUNT)
        rows_block(step, v, i, 1, true);
    for (; i < step->count; i += LANE_COUNT)
        rows_block(step, v, i, 1, false);
}

/* A weight of 0 marks a gap, which may hold anything. */
ALWAYS_INLINE Lanes weighted_lanes(const double *x, Weights weights, size_t i) {
    Lanes weight = span_lanes(weights.numbers, weights.stride, i);
    return CHOOSE(weight != 0.0, weight * lanes_load(x + i), 0.0);
}

static double dot(const double *x, Weights weights, size_t count) {
    Lanes even = {0}, odd = {0};
    size_t i = 0;
    for (; i + 2 * (size_t)LANE_COUNT <= count; i += 2 * (size_t)LANE_COUNT) {
        even += weighted_lanes(x, weights, i);
        odd += weighted_lanes(x, weights, i + LANE_COUNT);
    }
    for (; i < count; i += LANE_COUNT)
        even += CHOOSE(lanes_first((int64_t)(count - i)), weighted_lanes(x, weights, i), 0.0);
    return lanes_sum(even + odd);
}

/* Multiplying the factors first leaves one operation for each link to wait on. */
static void scan(const Step *step, double *v) {
    const Scan *s = &step->scan;
    const double *factor = v + s->factors.slot, *rest = v + s->rests.slot;
    double *values = v + s->values, *products = v + s->products, x = values[0] = v[s->head];
    for (size_t i = 0; i < step->count; i++, factor += s->factors.stride, rest += s->rests.stride) {
        products[i] = *factor * x;
        values[i + 1] = x = (s->coefficients[i] * *factor) * x + *rest;
    }
}

static void forward(Machine *m, Range range, bool differentiate) {
    double *v = m->values;
    const Step *end = m->program->steps + range.end;
    for (const Step *step = m->program->steps + range.first; step < end; step++) {
        switch (step->kind) {
        case STEP_TAPE:
            SIMD_NAME(tape_forward)(m, step->tape, differentiate);
            break;
        case STEP_MAP:
            maps[step->map.op](step, m, differentiate ? step->map.wanted : 0);
            break;
        case STEP_SUM:
            sums[step->map.op](step, m, differentiate ? step->map.wanted : 0);
            break;
        case STEP_ROWS:
            rows(step, v);
            break;
        case STEP_DOT:
            v[step->out] += dot(v + step->column.x.slot, step->column.weights, step->count);
            break;
        case STEP_COPY:
            for (size_t i = 0, count = step->count; i < count; i += LANE_COUNT)
                lanes_store(v + step->out + i,
                            span_lanes(v + step->column.x.slot, step->column.x.stride, i));
            break;
        case STEP_GATHER: /* whole vectors, so that the next step's loads are forwarded from them */
            for (size_t i = 0, count = step->count; i < count; i += LANE_COUNT)
                lanes_store(v + step->out + i, gathered_lanes(v, step->gather + i));
            break;
        case STEP_SCAN:
            scan(step, v);
            break;
        case STEP_BLOCK:
            machine_block_forward(m, step->block, differentiate);
            break;
        }
    }
}

static bool check(const Machine *m, Range range) {
    LaneMask failures = {0}; /* the bits of 0.0 or 1.0 */
    bool passed = true;
    const CheckRun *end = m->program->checks + range.end;
    for (const CheckRun *run = m->program->checks + range.first; run < end; run++) {
        const double *x = m->values + run->slot;
        size_t i = 0;
        for (; i + LANE_COUNT <= run->count; i += LANE_COUNT)
            failures |= (LaneMask)CHOOSE(lanes_load(x + i) >= run->low,
                                         CHOOSE(lanes_load(x + i) <= run->high, 0.0, 1.0), 1.0);
        for (; i < run->count; i++)
            passed &= (x[i] >= run->low) & (x[i] <= run->high);
    }
    return passed && !lanes_differ((Lanes)failures, (Lanes){0});
}

const Kernels SIMD_NAME(vm_kernels) = {forward, SIMD_NAME(flows_backward), check,
                                       SIMD_NAME(push_tangents)};
