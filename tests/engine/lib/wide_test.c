/* Property test: on each instruction set, special functions in batches give what they give one
 * point at a time, which distribution_test.c holds to reference values. */
#include "graph/objective.h"
#include "lib/primitives.h"
#include "vm/machine.h"

#include <setjmp.h>

#include <cmocka.h>

enum { POINTS = 37, ROUNDS = 60 };

typedef struct {
    const char *name;
    const Primitive *primitive;
    const char *kinds; /* of its operands: positive, negative, real, unit, or above the first */
} Case;

static const Case cases[] = {
    {"log_gamma", &PRIMITIVE_LOG_GAMMA, "+"},
    {"log_beta", &PRIMITIVE_LOG_BETA, "++"},
    {"log_rising", &PRIMITIVE_LOG_RISING, "++"},
    {"log_gamma_ratio", &PRIMITIVE_LOG_GAMMA_RATIO, "++"},
    {"log1m_exp", &PRIMITIVE_LOG1M_EXP, "-"},
    {"log_diff_exp", &PRIMITIVE_LOG_DIFF_EXP, "rr"},
    {"log_inv_cloglog", &PRIMITIVE_LOG_INV_CLOGLOG, "r"},
    {"log_phi", &PRIMITIVE_LOG_PHI, "r"},
    {"normal_between", &PRIMITIVE_NORMAL_BETWEEN, "r>"},
    {"normal_quantile", &PRIMITIVE_NORMAL_QUANTILE, "u"},
    {"log_gamma_p", &PRIMITIVE_LOG_GAMMA_P, "++"},
    {"log_gamma_q", &PRIMITIVE_LOG_GAMMA_Q, "++"},
    {"log_inc_beta", &PRIMITIVE_LOG_INC_BETA, "++r"},
    {"student_t_tail", &PRIMITIVE_STUDENT_T_TAIL, "r+"},
};

/* Mostly in the domain, over many magnitudes. */
static double operand(Rng *rng, char kind, double before) {
    static const double odd[] = {0, 1, 2, -1, -2.5, 1e-300, 1e9, -800, INFINITY, -INFINITY, NAN};
    if (rng_uniform(rng) < 0.06)
        return odd[rng_bits(rng) % COUNT_OF(odd)];
    double size = exp(1 + 2.5 * rng_normal(rng));
    if (kind == 'u')
        return rng_uniform(rng) < 0.5 ? exp(-size) : -expm1(-size);
    if (kind == '>')
        return before + 0.01 + size;
    return kind == '-' || (kind == 'r' && rng_uniform(rng) < 0.5) ? -size : size;
}

static void expect_close(const Case *c, const double *x, int part, double got, double want) {
    if (got != want && !(isnan(got) && isnan(want)) &&
        !(fabs(got - want) < 5e-11 * (1 + fabs(want))))
        fail_msg("%s(%.17g, %.17g, %.17g), part %d: %.17g, not %.17g", c->name, x[0], x[1], x[2],
                 part, got, want);
}

typedef struct {
    Budget budget;
    const Case *which;
} Trial;

static void check_round(const Case *c, Machine *values, Machine *sum, Rng *rng) {
    const int arity = c->primitive->arity;
    double x[POINTS][MAX_OPERANDS] = {{0}}, in[MAX_OPERANDS * POINTS];
    double gradient[MAX_OPERANDS * POINTS], total;
    for (int i = 0; i < POINTS; i++)
        for (int k = 0; k < arity; k++)
            in[k * POINTS + i] = x[i][k] = operand(rng, c->kinds[k], x[i][0]);
    assert_true(machine_run(values, in, &total, NULL) && machine_run(sum, in, &total, gradient));
    for (int i = 0; i < POINTS; i++) {
        double partials[MAX_OPERANDS];
        double want = c->primitive->evaluate(x[i], (1U << arity) - 1, partials);
        expect_close(c, x[i], 0, machine_output(values, i), want);
        for (int k = 0; k < arity && isfinite(want); k++)
            if (isfinite(partials[k]))
                expect_close(c, x[i], 1 + k, gradient[k * POINTS + i], partials[k]);
    }
}

static void check_case(void *context) {
    Trial *trial = context;
    const Primitive *primitive = trial->which->primitive;
    Graph graph, *g = &graph;
    graph_open(g, &trial->budget, NULL);
    Real in[MAX_OPERANDS * POINTS] = {{0}}, out[POINTS];
    NodeId nodes[POINTS];
    graph_add_inputs(g, (size_t)primitive->arity * POINTS, NULL, in);
    for (int i = 0; i < POINTS; i++) {
        out[i] = APPLY(*primitive, in[i], in[POINTS + i], in[2 * POINTS + i]);
        nodes[i] = real_node(g, out[i], 0);
    }
    Goals outputs = {.outputs = nodes, .n_outputs = POINTS};
    Goals total = {.objective = graph_objective(g, real_node(g, real_sum(g, out, POINTS), 0))};
    Machine *values = machine_start(program_compile(g, &outputs, false), &g->tables);
    Machine *sum = machine_start(program_compile(g, &total, false), &g->tables);
    const Kernels *kernels[] = {sum->kernels, &vm_kernels_baseline,
#ifdef __x86_64__
                                sum->kernels == &vm_kernels_avx512 ? &vm_kernels_avx2 : sum->kernels
#endif
    };
    Rng rng = rng_stream(1, 0);
    for (size_t round = 0; round < ROUNDS; round++) {
        values->kernels = sum->kernels = kernels[round % COUNT_OF(kernels)];
        check_round(trial->which, values, sum, &rng);
    }
    graph_close(g);
}

static void batches_agree_with_single_points(void **state) {
    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Trial trial = {{.limit = (size_t)1 << 30}, &cases[i]};
        Error error;
        assert_true(budget_try(&trial.budget, check_case, &trial, &error));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(batches_agree_with_single_points)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
