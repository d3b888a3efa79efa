/* Distributions of correlation and covariance matrices, and of their Cholesky factors. */
#include "lib/dist/tables.h"
#include "lib/dist/univariate.h"

enum { PLAIN = 0, FACTORED = 1, INVERSE = 2 };

static bool is_factored(const Call *call) {
    return call_variant(call) & FACTORED;
}

static Matrix factor_of(const Call *call, const char *name, const Value *matrix) {
    check_square(call->g, name, matrix);
    if (!is_factored(call)) {
        check_symmetric(call->g, call->arena, name, matrix);
        return matrix_cholesky(call->g, call->arena, name, matrix_of(matrix));
    }
    if (matrix->size > 0)
        check_cholesky_factor(call->g, call->arena, name, matrix);
    return matrix_of(matrix);
}

/* The sum of (first - i) log L[i, i] from i = `from`, counting from 0. */
static Real graded_log_diagonal(Graph *g, Matrix l, int from, int first) {
    Real sum = real_constant(0);
    for (int i = from; i < l.rows; i++)
        sum = ADD(sum, MUL(first - i, LOG(AT(l, i, i))));
    return sum;
}

/* Lewandowski, Kurowicka and Joe (2009): det^(eta - 1), over its integral. */
static Real lkj_density(const Call *call, Matrix l, Real eta) {
    Graph *g = call->g;
    int size = l.rows;
    check_real(g, "eta", eta, DOMAIN_POSITIVE);
    Real *terms = ARENA_NEW(call->arena, Real, size);
    for (int k = 1; k < size; k++) {
        Real norm = SUB(LOG_RISING(ADD(eta, 0.5 * (size - 1 - k)), 0.5 * k), 0.5 * k * LOG_PI);
        terms[k] = ADD(norm, MUL(2, MUL(SUB(eta, 1), LOG(AT(l, k, k)))));
    }
    return real_sum(g, terms, size);
}

static Value lkj_corr_lpdf(const Call *call) {
    Graph *g = call->g;
    check_corr_matrix(g, call->arena, "y", &call->args[0]);
    Matrix l = factor_of(call, "y", &call->args[0]);
    return return_real(call, lkj_density(call, l, call_real(call, 1)));
}

static Value lkj_corr_cholesky_lpdf(const Call *call) {
    Graph *g = call->g;
    Matrix l = factor_of(call, "L", &call->args[0]);
    Real jacobian = graded_log_diagonal(g, l, 1, l.rows - 1);
    return return_real(call, ADD(lkj_density(call, l, call_real(call, 1)), jacobian));
}

/* Lognormal standard deviations and an LKJ correlation, with no Jacobian, as in Stan. */
static Value lkj_cov_lpdf(const Call *call) {
    Graph *g = call->g;
    Matrix y = call_matrix(call, 0), l = factor_of(call, "y", &call->args[0]);
    Value args[] = {value_new(g, call->arena, (Type){BASE_VECTOR, 0}, &y.rows), call->args[1],
                    call->args[2]};
    for (int i = 0; i < y.rows; i++) {
        args[0].cells[i] = SQRT(AT(y, i, i));
        AT(l, i, i) = DIV(AT(l, i, i), args[0].cells[i]);
    }
    const Univariate *lognormal = univariate_named("lognormal", strlen("lognormal"));
    Real scales = univariate_apply(call, lognormal, FORM_DENSITY, args).cells[0];
    return return_real(call, ADD(scales, lkj_density(call, l, call_real(call, 3))));
}

/* The partial correlations are independent: in column j, 2 beta(a, a) - 1 with a = eta + (K - 2 -
 * j) / 2. */
static Value lkj_rng(const Call *call) {
    Graph *g = call->g;
    int size = call_int(call, 0);
    Real eta = call_real(call, 1);
    check_real(g, "eta", eta, DOMAIN_POSITIVE_FINITE);
    Matrix l = matrix_new(g, call->arena, size, size);
    for (int i = 0; i < size; i++) {
        graph_tick(g);
        Real left = real_constant(1); /* of the row's unit length */
        for (int j = 0; j < i; j++) {
            Real shape = ADD(eta, 0.5 * (size - 2 - j)), logit = draw_beta_logit(g, shape, shape);
            Real p = INV_LOGIT(logit), q = INV_LOGIT(NEG(logit));
            AT(l, i, j) = MUL(left, SUB(p, q));
            left = MUL(left, MUL(2, SQRT(MUL(p, q))));
        }
        AT(l, i, i) = left;
    }
    if (is_factored(call))
        return return_matrix(call, l);
    Matrix correlation = matrix_tcrossprod(g, call->arena, l);
    for (int i = 0; i < size; i++)
        AT(correlation, i, i) = real_constant(1);
    return return_matrix(call, correlation);
}

/* Checks the arguments (nu, scale) at `index`, and returns the scale's factor. */
static Matrix wishart_scale(const Call *call, int index) {
    Matrix l = factor_of(call, is_factored(call) ? "L_S" : "Sigma", &call->args[index + 1]);
    check_real(call->g, "nu", call_real(call, index), DOMAIN_FINITE);
    check_less(call->g, "the dimension less 1", REAL(l.rows - 1), "nu", call_real(call, index));
    return l;
}

static Value wishart_lpdf(const Call *call) {
    Graph *g = call->g;
    Arena *arena = call->arena;
    Real nu = call_real(call, 1);
    Matrix w = factor_of(call, is_factored(call) ? "L_W" : "W", &call->args[0]);
    Matrix s = wishart_scale(call, 1);
    int size = w.rows;
    check_same_size(g, "the rows of the variate", size, "the rows of the scale", s.rows);
    bool inverse = call_variant(call) & INVERSE;
    Matrix ratio = matrix_solve_lower(g, arena, inverse ? w : s, inverse ? s : w);
    Real log_w = matrix_log_diagonal(g, arena, w), log_s = matrix_log_diagonal(g, arena, s);
    Real log_ratio = inverse ? SUB(log_s, log_w) : SUB(log_w, log_s);
    Real total = SUM(MUL(nu, SUB(log_ratio, 0.5 * size * M_LN2)), MUL(-size - 1, log_w),
                     NEG(real_log_multigamma(g, size, MUL(0.5, nu))),
                     MUL(-0.5, sum_of_squares(g, ratio.cells, matrix_size(ratio))));
    if (is_factored(call))
        total = SUM(total, REAL(size * M_LN2), graded_log_diagonal(g, w, 0, size));
    return return_real(call, total);
}

/* Bartlett's decomposition: A A' is a standard Wishart matrix. With the degrees of freedom in the
 * opposite order A' A is, so the factor of its inverse is the inverse of A. */
static Value wishart_rng(const Call *call) {
    Graph *g = call->g;
    Arena *arena = call->arena;
    Matrix s = wishart_scale(call, 0), a = matrix_new(g, arena, s.rows, s.rows);
    bool inverse = call_variant(call) & INVERSE;
    for (int i = 0; i < a.rows; i++) {
        graph_tick(g);
        for (int j = 0; j < i; j++)
            AT(a, i, j) = draw_normal(g);
        AT(a, i, i) =
            SQRT(draw_chi_square(g, SUB(call_real(call, 0), inverse ? a.rows - 1 - i : i)));
    }
    if (inverse)
        a = matrix_solve_lower(g, arena, a, matrix_identity(g, arena, a.rows));
    Matrix l = matrix_multiply(g, arena, s, a);
    return return_matrix(call, is_factored(call) ? l : matrix_tcrossprod(g, arena, l));
}

#define WISHART(name, variant)                                              \
    ROW(name "_lpdf", "real(matrix, real, matrix)", wishart_lpdf, variant), \
        ROW(name "_rng", "matrix(real, matrix)", wishart_rng, variant)

static const Function rows[] = {
    ROW("lkj_corr_lpdf", "real(matrix, real)", lkj_corr_lpdf, PLAIN),
    ROW("lkj_corr_rng", "matrix(int, real)", lkj_rng, PLAIN),
    ROW("lkj_corr_cholesky_lpdf", "real(matrix, real)", lkj_corr_cholesky_lpdf, FACTORED),
    ROW("lkj_corr_cholesky_rng", "matrix(int, real)", lkj_rng, FACTORED),
    ROW("lkj_cov_lpdf", "real(matrix, vector, vector, real)", lkj_cov_lpdf, PLAIN),
    WISHART("wishart", PLAIN),
    WISHART("wishart_cholesky", FACTORED),
    WISHART("inv_wishart", INVERSE),
    WISHART("inv_wishart_cholesky", INVERSE | FACTORED),
};

const Functions COVARIANCE_ROWS = {rows, COUNT_OF(rows)};
