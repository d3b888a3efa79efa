/* Distributions over categories: categorical, ordered, multinomial and Dirichlet. */
#include "lib/dist/glm.h"
#include "lib/dist/tables.h"

enum { BY_PROBABILITY, BY_LOGIT, BY_DIRICHLET };
enum { LINK_LOGISTIC, LINK_PROBIT };

/* The categories, from 0, that y may stand for: one if it is a constant, and otherwise all. */
typedef struct {
    int first, end;
} Candidates;

static Candidates candidates(Real y, int count) {
    return real_is_constant(y) ? (Candidates){(int)y.number - 1, (int)y.number}
                               : (Candidates){0, count};
}

static Real pick(Graph *g, Real y, const Real *cells, int count) {
    Candidates c = candidates(y, count);
    Real picked = cells[c.first];
    for (int k = c.first + 1; k < c.end; k++)
        picked = SELECT(EQUAL(y, k + 1), cells[k], picked);
    return picked;
}

static void check_categories(const Call *call, const Value *y, int count) {
    if (count == 0 && y->size > 0)
        graph_reject(call->g, "there must be at least one category");
    check_cells_between(call->g, call->arena, "y", y, 1, count);
}

static void check_weights(const Call *call, const Value *weights) {
    if (call_variant(call) == BY_PROBABILITY)
        check_simplex(call->g, call->arena, "theta", weights);
    else if (call_variant(call) == BY_LOGIT)
        check_cells(call->g, call->arena, "beta", weights, DOMAIN_FINITE);
    else
        check_cells(call->g, call->arena, "alpha", weights, DOMAIN_POSITIVE_FINITE);
}

static Value return_sum(const Call *call, const Real *terms, int count) {
    each_done(call->g);
    return return_real(call, real_sum(call->g, terms, count));
}

static Value categorical_lpmf(const Call *call) {
    Graph *g = call->g;
    const Value *y = &call->args[0], *weights = &call->args[1];
    bool logit = call_variant(call) == BY_LOGIT;
    check_categories(call, y, weights->size);
    check_weights(call, weights);
    Real *terms = ARENA_NEW(call->arena, Real, y->size + 1);
    if (logit && y->size > 0)
        terms[y->size] =
            MUL(-y->size, reals_log_sum_exp(g, call->arena, weights->cells, weights->size));
    for (int n = 0; n < y->size; n++) {
        each_element(g, n, y->size);
        Real picked = pick(g, y->cells[n], weights->cells, weights->size);
        terms[n] = logit ? picked : LOG(picked);
    }
    return return_sum(call, terms, y->size + 1);
}

static Value categorical_logit_glm_lpmf(const Call *call) {
    Graph *g = call->g;
    const Value *y = &call->args[0], *alpha = &call->args[2];
    Matrix x = call_matrix(call, 1), beta = call_matrix(call, 3);
    bool several = y->type.array_rank, one_row = call->args[1].type.base == BASE_ROW_VECTOR;
    if (several && !one_row)
        check_same_size(g, "the size of y", y->size, "the rows of x", x.rows);
    check_same_size(g, "the columns of x", x.cols, "the rows of beta", beta.rows);
    check_same_size(g, "the size of alpha", alpha->size, "the columns of beta", beta.cols);
    check_categories(call, y, beta.cols);
    check_cells(g, call->arena, "x", &call->args[1], DOMAIN_FINITE);
    check_cells(g, call->arena, "alpha", alpha, DOMAIN_FINITE);
    check_cells(g, call->arena, "beta", &call->args[3], DOMAIN_FINITE);
    int size = several ? y->size : x.rows;
    Matrix logits = matrix_new(g, call->arena, beta.cols, x.rows);
    for (int k = 0; k < beta.cols; k++)
        for (int n = 0; n < x.rows; n++) {
            each_element(g, n, x.rows);
            AT(logits, k, n) =
                ADD(real_dot(g, x.cells + n, x.rows, &AT(beta, 0, k), 1, x.cols), alpha->cells[k]);
        }
    Real *terms = ARENA_NEW(call->arena, Real, size), total = real_constant(0);
    for (int n = 0; n < size; n++) {
        const Real *own = &AT(logits, 0, one_row ? 0 : n);
        graph_tick(g);
        if (n == 0 || !one_row)
            total = reals_log_sum_exp(g, call->arena, own, beta.cols);
        terms[n] = SUB(pick(g, y->cells[several ? n : 0], own, beta.cols), total);
    }
    return return_sum(call, terms, size);
}

/* Normalised gamma variates, taken on the log scale so that tiny shapes do not give 0 / 0. */
static Real *draw_dirichlet(const Call *call, const Value *alpha) {
    Real *logs = ARENA_NEW(call->arena, Real, alpha->size);
    Real *theta = ARENA_NEW(call->arena, Real, alpha->size);
    for (int k = 0; k < alpha->size; k++) {
        each_element(call->g, k, alpha->size);
        logs[k] = draw_log_gamma(call->g, alpha->cells[k]);
    }
    reals_softmax(call->g, call->arena, logs, alpha->size, theta);
    return theta;
}

/* The chances of the categories for a generator, from its first argument. */
static const Real *chances(const Call *call) {
    const Value *weights = &call->args[0];
    check_weights(call, weights);
    if (weights->size == 0)
        graph_reject(call->g, "there must be at least one category");
    if (call_variant(call) != BY_LOGIT)
        return call_variant(call) == BY_DIRICHLET ? draw_dirichlet(call, weights) : weights->cells;
    Real *theta = ARENA_NEW(call->arena, Real, weights->size);
    reals_softmax(call->g, call->arena, weights->cells, weights->size, theta);
    return theta;
}

/* 1 + the number of cuts below x. */
static Value category_of(const Call *call, Real x, const Real *cuts, int count) {
    Graph *g = call->g;
    Real *below = ARENA_NEW(call->arena, Real, count + 1);
    below[count] = real_constant(1);
    for (int k = 0; k < count; k++) {
        each_element(g, k, count);
        below[k] = LESS(cuts[k], x);
    }
    return return_sum(call, below, count + 1);
}

static Real *running_sums(const Call *call, const Real *cells, int count) {
    Graph *g = call->g;
    Real *sums = arena_copy(call->arena, cells, count * sizeof(Real));
    for (int k = 1; k < count; k++)
        sums[k] = ADD(sums[k - 1], sums[k]);
    return sums;
}

/* The uniform is scaled by the total, so that a last category of chance 0 is never drawn. */
static Value categorical_rng(const Call *call) {
    Graph *g = call->g;
    int count = call->args[0].size;
    Real *sums = running_sums(call, chances(call), count);
    return category_of(call, MUL(draw_uniform(g), sums[count - 1]), sums, count - 1);
}

static Real log_link(Graph *g, int link, Real x) {
    return link == LINK_PROBIT ? LOG_PHI(x) : NEG(SOFTPLUS(NEG(x)));
}

/* The log chance that eta plus noise falls between cuts k - 1 and k. The logistic difference
 * factorises: F(b) - F(a) = F(b) F(-a) (1 - e^(a - b)). */
static Real ordered_term(Graph *g, int link, Real eta, const Real *cuts, int n_cuts, int k) {
    if (n_cuts == 0)
        return real_constant(0);
    if (k == 0 || k == n_cuts)
        return log_link(g, link, k == 0 ? SUB(cuts[0], eta) : SUB(eta, cuts[k - 1]));
    if (link == LINK_PROBIT)
        return APPLY(PRIMITIVE_NORMAL_BETWEEN, SUB(cuts[k - 1], eta), SUB(cuts[k], eta));
    return SUM(log_link(g, link, SUB(cuts[k], eta)), log_link(g, link, SUB(eta, cuts[k - 1])),
               LOG1M_EXP(SUB(cuts[k - 1], cuts[k])));
}

static void check_ordered_model(const Call *call, const Value *eta, const Value *cuts) {
    check_cells(call->g, call->arena, "eta", eta, DOMAIN_FINITE);
    check_cells(call->g, call->arena, "c", cuts, DOMAIN_FINITE);
    check_ordered(call->g, call->arena, "c", cuts);
}

static Value ordered_sum(const Call *call, const Value *eta, const Value *cuts) {
    Graph *g = call->g;
    const Value *y = &call->args[0];
    bool several_y = y->type.array_rank, several_eta = type_rank(eta->type);
    int size = several_y ? y->size : eta->size, n_cuts = vectors_of(cuts).rows;
    if (several_eta)
        check_same_size(g, "the size of y", size, "the size of eta", eta->size);
    if (cuts->type.array_rank && cuts->dims[0] != 1)
        check_same_size(g, "the size of y", size, "the number of vectors in c", cuts->dims[0]);
    check_categories(call, y, n_cuts + 1);
    check_ordered_model(call, eta, cuts);
    Real *terms = ARENA_NEW(call->arena, Real, size);
    for (int n = 0; n < size; n++) {
        each_element(g, n, size);
        Real category = y->cells[several_y ? n : 0];
        const Real *own = vector_at(cuts, vectors_of(cuts).cols > 1 ? n : 0);
        Candidates c = candidates(category, n_cuts + 1);
        for (int k = c.first; k < c.end; k++) {
            Real term = ordered_term(g, call_variant(call), eta->cells[several_eta ? n : 0], own,
                                     n_cuts, k);
            terms[n] = SELECT(EQUAL(category, k + 1), term, terms[n]);
        }
    }
    return return_sum(call, terms, size);
}

static Value ordered_lpmf(const Call *call) {
    return ordered_sum(call, &call->args[1], &call->args[2]);
}

static Value ordered_glm_lpmf(const Call *call) {
    Value eta = glm_predictor(call, &call->args[1], NULL, &call->args[2]);
    return ordered_sum(call, &eta, &call->args[3]);
}

static Value ordered_rng(const Call *call) {
    Graph *g = call->g;
    const Value *cuts = &call->args[1];
    check_ordered_model(call, &call->args[0], cuts);
    check_real(g, "the size of c", REAL(cuts->size), DOMAIN_POSITIVE);
    Real noise = call_variant(call) == LINK_PROBIT ? draw_normal(g) : draw_logistic(g);
    return category_of(call, ADD(call_real(call, 0), noise), cuts->cells, cuts->size);
}

static Value multinomial_lpmf(const Call *call) {
    Graph *g = call->g;
    const Value *y = &call->args[0], *weights = &call->args[1];
    int kind = call_variant(call), count = y->size;
    check_same_size(g, "the size of y", count, "the number of categories", weights->size);
    check_cells(g, call->arena, "y", y, DOMAIN_NONNEGATIVE);
    check_weights(call, weights);
    Real *terms = ARENA_NEW(call->arena, Real, count + 2), total = real_sum(g, y->cells, count);
    terms[count] = LOG_FACTORIAL(total);
    if (kind == BY_LOGIT && count > 0)
        terms[count + 1] =
            NEG(MUL(total, reals_log_sum_exp(g, call->arena, weights->cells, count)));
    else if (kind == BY_DIRICHLET)
        terms[count + 1] = NEG(LOG_RISING(real_sum(g, weights->cells, count), total));
    for (int k = 0; k < count; k++) {
        each_element(g, k, count);
        Real n = y->cells[k], weight = weights->cells[k];
        Real power = kind == BY_DIRICHLET
                         ? LOG_RISING(weight, n)
                         : log_count_power(g, n, kind == BY_LOGIT ? weight : LOG(weight));
        terms[k] = SUB(power, LOG_FACTORIAL(n));
    }
    return return_sum(call, terms, count + 2);
}

/* From the last category back, each takes a binomial share of what is left. */
static Value multinomial_rng(const Call *call) {
    Graph *g = call->g;
    int count = call->args[0].size;
    Real left = call_real(call, 1);
    check_real(g, "N", left, DOMAIN_NONNEGATIVE);
    const Real *theta = chances(call);
    Value result = result_new(call, &count);
    Real *sums = running_sums(call, theta, count);
    for (int k = count - 1; k > 0; k--) {
        each_element(g, k, count);
        Real share = BINARY(MIN, DIV(theta[k], sums[k]), 1); /* 0 / 0 only when none are left */
        result.cells[k] = draw_binomial(g, left, share);
        left = SUB(left, result.cells[k]);
    }
    result.cells[0] = left;
    return result;
}

static Real dirichlet_norm(const Call *call, const Real *alpha, int count) {
    Graph *g = call->g;
    Real *terms = ARENA_NEW(call->arena, Real, count);
    for (int k = 0; k < count; k++)
        terms[k] = LOG_GAMMA(alpha[k]);
    return SUB(LOG_GAMMA(real_sum(g, alpha, count)), real_sum(g, terms, count));
}

static Value dirichlet_lpdf(const Call *call) {
    Graph *g = call->g;
    const Value *theta = &call->args[0], *alpha = &call->args[1];
    int size = paired_vectors(g, "theta", theta, "alpha", alpha), count = vectors_of(theta).rows;
    check_cells(g, call->arena, "alpha", alpha, DOMAIN_POSITIVE);
    check_simplex(g, call->arena, "theta", theta);
    Matrix terms = matrix_new(g, call->arena, count + 1, size);
    for (int n = 0; n < size; n++) {
        const Real *shapes = vector_at(alpha, n), *point = vector_at(theta, n);
        each_done(g);
        graph_tick(g);
        bool shared = n > 0 && !alpha->type.array_rank;
        AT(terms, count, n) = shared ? AT(terms, count, 0) : dirichlet_norm(call, shapes, count);
        for (int k = 0; k < count; k++) {
            each_element(g, k, count);
            AT(terms, k, n) = log_power(g, SUB(shapes[k], 1), LOG(point[k]));
        }
    }
    return return_sum(call, terms.cells, (int)matrix_size(terms));
}

static Value dirichlet_rng(const Call *call) {
    Value result = call->args[0];
    check_weights(call, &result);
    result.cells = draw_dirichlet(call, &result);
    return result;
}

static const Function rows[] = {
    ROW("categorical_lpmf", "real(ints, vector)", categorical_lpmf, BY_PROBABILITY),
    ROW("categorical_rng", "int(vector)", categorical_rng, BY_PROBABILITY),
    ROW("categorical_logit_lpmf", "real(ints, vector)", categorical_lpmf, BY_LOGIT),
    ROW("categorical_logit_rng", "int(vector)", categorical_rng, BY_LOGIT),
    ROW("categorical_logit_glm_lpmf",
        "real(ints, matrix, vector, matrix); real(ints, row_vector, vector, matrix)",
        categorical_logit_glm_lpmf, BY_LOGIT),
    ROW("ordered_logistic_lpmf",
        "real(int, real, vector); real(int[], vector, vector); real(int[], vector, vector[])",
        ordered_lpmf, LINK_LOGISTIC),
    ROW("ordered_logistic_rng", "int(real, vector)", ordered_rng, LINK_LOGISTIC),
    ROW("ordered_logistic_glm_lpmf",
        "real(ints, matrix, vector, vector); real(ints, row_vector, vector, vector)",
        ordered_glm_lpmf, LINK_LOGISTIC),
    ROW("ordered_probit_lpmf",
        "real(ints, real, vector); real(int[], real, vector[]); "
        "real(int[], vector, vector); real(int[], vector, vector[])",
        ordered_lpmf, LINK_PROBIT),
    ROW("ordered_probit_rng", "int(real, vector)", ordered_rng, LINK_PROBIT),
    ROW("multinomial_lpmf", "real(int[], vector)", multinomial_lpmf, BY_PROBABILITY),
    ROW("multinomial_rng", "int[](vector, int)", multinomial_rng, BY_PROBABILITY),
    ROW("multinomial_logit_lpmf", "real(int[], vector)", multinomial_lpmf, BY_LOGIT),
    ROW("multinomial_logit_rng", "int[](vector, int)", multinomial_rng, BY_LOGIT),
    ROW("dirichlet_multinomial_lpmf", "real(int[], vector)", multinomial_lpmf, BY_DIRICHLET),
    ROW("dirichlet_multinomial_rng", "int[](vector, int)", multinomial_rng, BY_DIRICHLET),
    ROW("dirichlet_lpdf", "real(vectors, vectors)", dirichlet_lpdf, BY_DIRICHLET),
    ROW("dirichlet_rng", "vector(vector)", dirichlet_rng, BY_DIRICHLET),
};

const Functions CATEGORICAL_ROWS = {rows, COUNT_OF(rows)};
