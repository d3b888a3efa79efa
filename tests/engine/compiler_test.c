/* Property test: random graphs, compiled for each instruction set, agree with plain arithmetic. */
#include "graph/objective.h"
#include "lib/formula.h"
#include "vm/machine.h"

#include <math.h>
#include <setjmp.h>

#include <cmocka.h>

enum { N_INPUTS = 24, N_GRAPHS = 80, MOST_STATEMENTS = 7 };

static size_t below(Rng *rng, size_t bound) {
    return (size_t)(rng_uniform(rng) * (double)bound);
}

/* Smooth almost everywhere, and bounded, so that differences can check the gradient. */
static Real nonlinear(Graph *g, size_t kind, Real x, Real y) {
    switch (kind % 10) {
    case 0:
        return UNARY(TANH, MUL(x, y));
    case 1:
        return LOG1P(SOFTPLUS(x));
    case 2:
        return DIV(UNARY(SIN, x), ADD(1, SQUARE(y)));
    case 3:
        return INV_LOGIT(LOG_SUM_EXP(x, y));
    case 4:
        return UNARY(ERFC, SQRT(ADD(1, SQUARE(x))));
    case 5:
        return POW(INV_LOGIT(x), EXP(UNARY(COS, y)));
    case 6: /* the arm not taken is NaN */
        return SELECT(LESS(x, 50), EXPM1(NEG(SQUARE(x))), LOG(SUB(x, 50)));
    case 7:
        return XLOGY(UNARY(SIN, y), ADD(2, UNARY(COS, x)));
    case 8:
        return INV(ADD(2, UNARY(TANH, BINARY(MAX, x, SUB(x, 1)))));
    default:
        return UNARY(SIN, x);
    }
}

typedef struct {
    Real *cells;
    size_t count;
} Vector;

/* Aligned, broadcast, sorted, repeating or scattered. */
static Real pick(Rng *rng, const Vector *v, size_t pattern, size_t i, size_t count) {
    size_t choices[] = {i, 0, i * v->count / count, i % 13, below(rng, v->count)};
    return v->cells[choices[pattern % COUNT_OF(choices)] % v->count];
}

/* The same seed gives the same function, on numbers or on symbols. */
static Real random_function(Graph *g, uint64_t seed, const Real *in) {
    static const size_t lengths[] = {1, 2, 3, 7, 8, 9, 31, 100, 505, 1300, 9000};
    Rng rng = rng_stream(seed, 0);
    Vector vectors[MOST_STATEMENTS + 1] = {{(Real *)in, N_INPUTS}};
    Real total = real_constant(0);
    for (size_t s = 1; s <= MOST_STATEMENTS; s++) {
        size_t count = lengths[below(&rng, COUNT_OF(lengths))], kind = below(&rng, 14);
        size_t p = below(&rng, 5), q = below(&rng, 5),
               n_dense = below(&rng, 3) ? below(&rng, 4) : 20;
        size_t lag = 1 + below(&rng, 3);
        bool recurrent = below(&rng, 5) == 0, scanned = below(&rng, 3) == 0,
             summed = below(&rng, 3) != 0;
        const Vector *a = &vectors[below(&rng, s)], *b = &vectors[below(&rng, s)];
        Real *out = ARENA_NEW(&g->tables, Real, count),
             *carried = ARENA_NEW(&g->tables, Real, count);
        g->position.line = (int)s;
        for (size_t i = 0; i < count; i++) {
            Real x = pick(&rng, a, p, i, count), y = pick(&rng, b, q, i, count);
            for (size_t k = 0; k < n_dense; k++) {
                double coefficient = below(&rng, 4) ? rng_uniform(&rng) - 0.5 : 0;
                x = ADD(x, MUL(coefficient, in[k]));
            }
            if (recurrent && i)
                x = ADD(x, MUL(0.25, out[i - 1]));
            if (scanned && i >= lag && !recurrent) { /* some links lack a row, or a product */
                Real decay = MUL(-0.9, UNARY(COS, y));
                x = i % 11 == 7 ? MUL(decay, carried[i - lag])
                                : ADD(x, MUL(i % 17 == 3 ? REAL(0.5) : decay, carried[i - lag]));
            }
            carried[i] = x;
            out[i] = kind < 10 ? nonlinear(g, kind, x, y) : x;
            Real residual = SUB(rng_uniform(&rng), x);
            if (kind >= 12)
                total =
                    SUB(total, SCALED_SQUARE(residual, kind == 12 ? EXP(in[0]) : real_constant(2)));
            else if (summed && kind < 10)
                total = ADD(total, out[i]);
            else if (summed)
                total =
                    SUB(total, MUL(1 + (i % 97 == 5), kind == 10 ? SOFTPLUS(MUL(i % 3 ? 1 : -1, x))
                                                                 : LOG_SUM_EXP(x, y)));
        }
        vectors[s] = (Vector){out, count};
    }
    return total;
}

static double plain_value(Graph *plain, uint64_t seed, const double *x) {
    return random_function(plain, seed, (const Real *)x).number;
}

static size_t scans;

static void check_graph(void *context) {
    static uint64_t seed;
    seed++;
    Graph g, plain;
    graph_open(&g, context, NULL);
    graph_open(&plain, context, NULL);
    Real in[N_INPUTS];
    graph_add_inputs(&g, N_INPUTS, NULL, in);
    NodeId sum = real_node(&g, random_function(&g, seed, in), 0);
    Machine *m = machine_start(
        program_compile(&g, &(Goals){.objective = graph_objective(&g, sum)}, false), &g.tables);

    for (uint32_t i = 0; i < m->program->segments->steps.end; i++)
        scans += m->program->steps[i].kind == STEP_SCAN;

    Rng rng = rng_stream(seed, 1);
    double x[N_INPUTS], direction[N_INPUTS], ahead[N_INPUTS], behind[N_INPUTS], h = 1e-6;
    for (size_t i = 0; i < N_INPUTS; i++) {
        x[i] = rng_normal(&rng);
        direction[i] = rng_normal(&rng);
        ahead[i] = x[i] + h * direction[i];
        behind[i] = x[i] - h * direction[i];
    }
    double value = plain_value(&plain, seed, x);
    double slope = (plain_value(&plain, seed, ahead) - plain_value(&plain, seed, behind)) / (2 * h);

    const Kernels *kernels[] = {m->kernels, &vm_kernels_baseline,
#ifdef __x86_64__
                                m->kernels == &vm_kernels_avx512 ? &vm_kernels_avx2 : m->kernels
#endif
    };
    for (size_t k = 0; k < COUNT_OF(kernels); k++) {
        double got, alone, gradient[N_INPUTS], along = 0;
        m->kernels = kernels[k];
        assert_true(machine_run(m, ahead, &got, gradient)); /* leaves other values behind */
        assert_true(machine_run(m, x, &alone, NULL) && machine_run(m, x, &got, gradient));
        for (size_t i = 0; i < N_INPUTS; i++)
            along += gradient[i] * direction[i];
        double size = 1 + fabs(value);
        if (!(fabs(got - value) < 1e-11 * size && fabs(alone - value) < 1e-11 * size &&
              fabs(along - slope) < 1e-6 * (size + fabs(slope))))
            fail_msg("graph %d, kernels %zu: value %.15g, not %.15g; slope %.12g, not %.12g",
                     (int)seed, k, got, value, along, slope);
    }
    graph_close(&g);
    graph_close(&plain);
}

static void random_graphs_agree_with_plain_arithmetic(void **state) {
    (void)state;
    Budget budget = {.limit = (size_t)1 << 30};
    Error error;
    for (int i = 0; i < N_GRAPHS; i++)
        assert_true(budget_try(&budget, check_graph, &budget, &error));
    assert_int_equal(budget.used, 0);
    assert_true(scans > 10);
}

static void check_collapse(void *context) {
    enum { ROWS = 2000, GROUPS = 20 };
    Graph graph, *g = &graph;
    graph_open(g, context, NULL);
    Real in[GROUPS + 2], total = real_constant(0);
    graph_add_inputs(g, COUNT_OF(in), NULL, in);
    Rng rng = rng_stream(7, 0);
    double x[COUNT_OF(in)] = {[GROUPS] = 3}, got;
    long double want = 0;
    for (int i = 0; i < ROWS; i++) {
        double year = 1e6 + rng_uniform(&rng), y = 3 * year + 1e-2 * rng_normal(&rng);
        total = SUB(total, SCALED_SQUARE(SUB(y, ADD(in[i % GROUPS], MUL(year, in[GROUPS]))),
                                         EXP(in[GROUPS + 1])));
        want -= (y - 3.0L * year) * (y - 3.0L * year);
    }
    const Program *program = program_compile(
        g, &(Goals){.objective = graph_objective(g, real_node(g, total, 0))}, false);
    assert_true(program->cost < ROWS);
    assert_true(machine_run(machine_start(program, &g->tables), x, &got, NULL));
    assert_true(fabsl(got / want - 1) < 1e-6); /* a Gram matrix would leave no digit */
    graph_close(g);
}

static void a_badly_scaled_regression_collapses_accurately(void **state) {
    (void)state;
    Budget budget = {.limit = (size_t)1 << 30};
    Error error;
    assert_true(budget_try(&budget, check_collapse, &budget, &error));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_graphs_agree_with_plain_arithmetic),
        cmocka_unit_test(a_badly_scaled_regression_collapses_accurately),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
