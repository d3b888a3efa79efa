/* Sorting, ranks and quantiles. The order is found anew at each point, by a block. */
#include "diag/order.h"
#include "lib/dense.h"
#include "lib/func/rows.h"

#include <math.h>

enum { DESCENDING = 1, INDICES = 2 };

typedef struct {
    double *keys;
    Order order;
} Sorting;

static void *sort_start(const void *settings, Arena *arena) {
    int n = ((const DenseShape *)settings)->n;
    Sorting sorting = {ARENA_NEW(arena, double, n),
                       {ARENA_NEW(arena, double, n), ARENA_NEW(arena, uint64_t, n),
                        ARENA_NEW(arena, uint64_t, n)}};
    return arena_copy(arena, &sorting, sizeof sorting);
}

static void sort_forward(const void *settings, void *work, const double *in, double *out,
                         bool differentiate) {
    (void)differentiate;
    const DenseShape *s = settings;
    const Sorting *sorting = work;
    double low = INFINITY, high = -INFINITY, sign = s->variant & DESCENDING ? -1 : 1;
    for (int i = 0; i < s->n; i++) {
        double key = sorting->keys[i] = isnan(in[i]) ? INFINITY : sign * in[i] + 0.0; /* no -0 */
        low = MIN(low, key);
        high = MAX(high, key);
    }
    order_sort(sorting->keys, s->n, low, high, sorting->order);
    for (int i = 0; i < s->n; i++) {
        size_t origin = order_origin(sorting->order.items[i]);
        out[i] = s->variant & INDICES ? (double)origin + 1 : in[origin];
    }
}

static void sort_backward(const void *settings, void *work, const double *in, const double *out,
                          double *out_adjoint, double *in_adjoint) {
    (void)in, (void)out;
    const DenseShape *s = settings;
    const Sorting *sorting = work;
    for (int i = 0; i < s->n && !(s->variant & INDICES); i++)
        in_adjoint[order_origin(sorting->order.items[i])] = out_adjoint[i];
}

static const BlockType sort_block = {sort_start, sort_forward, sort_backward};

static Value sorted(const Call *call, int variant) {
    const Value *x = &call->args[0];
    if (!(variant & INDICES))
        check_cells(call->g, call->arena, "x", x, DOMAIN_NOT_NAN);
    Value result = value_copy(call->arena, x);
    DenseShape shape = {.n = x->size, .variant = variant};
    Block block = {&sort_block, &shape, sizeof shape, .cost = 10 * log2(x->size + 1.0) * x->size};
    matrix_block(call->g, call->arena, block, matrix_of(x), (Matrix){0}, matrix_of(&result));
    return result;
}

static Value sort(const Call *call) {
    return sorted(call, call_variant(call));
}

/* How many elements are less than element s. */
static Value rank(const Call *call) {
    Graph *g = call->g;
    const Value *x = &call->args[0];
    Real s = call_real(call, 1), chosen = REAL(0), count = REAL(0);
    check_real_between(g, "the index", s, 1, x->size);
    for (int i = 0; i < x->size; i++)
        chosen = SELECT(EQUAL(s, i + 1), x->cells[i], chosen);
    for (int i = 0; i < x->size; i++)
        count = ADD(count, LESS(x->cells[i], chosen));
    return return_real(call, count);
}

/* Linear interpolation between order statistics: type 7 of Hyndman and Fan (1996). */
static Value quantile(const Call *call) {
    Graph *g = call->g;
    const Value *p = &call->args[1];
    check_cells(g, call->arena, "p", p, DOMAIN_UNIT);
    Value x = sorted(call, 0);
    if (x.size == 0)
        graph_fail(g, "the container must not be empty");
    Value result = result_new(call, p->dims);
    for (int i = 0; i < p->size; i++) {
        double place = (x.size - 1) * graph_concrete(g, p->cells[i]), share = place - floor(place);
        const Real *pair = x.cells + (int)place;
        result.cells[i] = share > 0 ? ADD(MUL(1 - share, pair[0]), MUL(share, pair[1])) : pair[0];
    }
    return result;
}

#define SORTED "int[](int[]); real[](real[]); vector(vector); row_vector(row_vector)"
#define ORDER "int[](real[]); int[](vector); int[](row_vector)"
#define QUANTILE(type) "real(data " type ", data real); real[](data " type ", data real[])"

static const Function rows[] = {
    {"sort_asc", SORTED, sort, NULL, VARIANT(0)},
    {"sort_desc", SORTED, sort, NULL, VARIANT(DESCENDING)},
    {"sort_indices_asc", ORDER, sort, NULL, VARIANT(INDICES)},
    {"sort_indices_desc", ORDER, sort, NULL, VARIANT(INDICES | DESCENDING)},
    {"rank", "int(real[], int); int(vector, int); int(row_vector, int)", rank, NULL, NULL},
    {"quantile", QUANTILE("real[]") "; " QUANTILE("vector") "; " QUANTILE("row_vector"), quantile,
     NULL, NULL},
};

const Functions sort_functions = {rows, COUNT_OF(rows)};
