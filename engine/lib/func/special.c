/* Stan's special functions. */
#include "lib/func/rows.h"
#include "lib/primitives.h"

#include <float.h>
#include <limits.h>

/* Bessel functions take time in proportion to their order. */
enum { MAX_BESSEL_ORDER = 10000 };

WITH_SLOPE(erf, erf(x), M_2_SQRTPI *exp(-x *x));
WITH_SLOPE(log_quantile, normal_quantile_of_log(x), 1 / normal_log_cdf_slope(y));
WITH_SLOPE(tgamma, tgamma(x), digamma(x) * y);
WITH_SLOPE(digamma, digamma(x), trigamma(x));
WITH_SLOPE(trigamma, trigamma(x), tetragamma(x));
WITH_SLOPE(lambert_w0, lambert_w(x, false), 1 / (x + exp(y)));
WITH_SLOPE(lambert_wm1, lambert_w(x, true), 1 / (x + exp(y)));

/* For the checks of functions that let NaN pass through. */
static Real unless_nan(Graph *g, Real x, double instead) {
    return SELECT(EQUAL(x, x), x, instead);
}

SCALAR(phi) {
    check_real(g, "x", x[0], DOMAIN_NOT_NAN);
    return MUL(0.5, UNARY(ERFC, MUL(-M_SQRT1_2, x[0])));
}

SCALAR(phi_approx) {
    return INV_LOGIT(MUL(x[0], ADD(1.5976, MUL(0.07056, SQUARE(x[0])))));
}

SCALAR(quantile) {
    check_real(g, "p", x[0], DOMAIN_UNIT);
    return APPLY(PRIMITIVE_NORMAL_QUANTILE, x[0]);
}

SCALAR(log_quantile) {
    check_real_between(g, "log p", x[0], -INFINITY, 0);
    return APPLY(log_quantile_primitive, x[0]);
}

SCALAR(inv_erfc) {
    check_real_between(g, "x", unless_nan(g, x[0], 1), 0, 2);
    return MUL(-M_SQRT1_2, APPLY(PRIMITIVE_NORMAL_QUANTILE, MUL(0.5, x[0])));
}

static double evaluate_owens_t(const double *x, unsigned wanted, double *partials) {
    double h = x[0], a = x[1];
    if (wanted) {
        partials[0] = -0.5 * erf(a * h * M_SQRT1_2) * exp(-0.5 * h * h - LOG_SQRT_2PI);
        partials[1] = exp(-0.5 * h * h * (1 + a * a)) / (2 * M_PI * (1 + a * a));
    }
    return owens_t(h, a);
}

static const Primitive OWENS_T = {2, .evaluate = evaluate_owens_t};

/* Of the numbers, digamma is NaN at the poles alone. */
SCALAR(gamma_function) {
    if (!graph_require_range(g, APPLY(digamma_primitive, unless_nan(g, x[0], 1)), -INFINITY,
                             INFINITY))
        graph_reject(g, "x is %.12g, but must not be 0 or a negative integer", x[0].number);
    return APPLY(tgamma_primitive, x[0]);
}

SCALAR(lmgamma) {
    return real_log_multigamma(g, (int)graph_concrete(g, x[0]), x[1]);
}

SCALAR(lbeta) {
    check_real(g, "alpha", unless_nan(g, x[0], 1), DOMAIN_NONNEGATIVE);
    check_real(g, "beta", unless_nan(g, x[1], 1), DOMAIN_NONNEGATIVE);
    return LOG_BETA(x[0], x[1]);
}

SCALAR(beta) {
    return EXP(SUB(LOG_GAMMA(x[0]), LOG_RISING(x[1], x[0])));
}

SCALAR(lchoose) {
    check_real_between(g, "x", unless_nan(g, x[0], 0), -1, INFINITY);
    check_real_between(g, "y", unless_nan(g, x[1], 0), -1, INFINITY);
    check_real_between(g, "x - y", unless_nan(g, SUB(x[0], x[1]), 0), -1, INFINITY);
    return LOG_CHOOSE(x[0], x[1]);
}

/* Exact while it fits an int; it stops soon after. */
static double evaluate_choose(const double *x, unsigned wanted, double *partials) {
    double n = x[0], k = fmin(x[1], n - x[1]), ways = k >= 0;
    for (int i = 1; i <= k && ways <= INT_MAX; i++)
        ways = round(ways * (n - k + i) / i);
    if (wanted)
        partials[0] = partials[1] = 0;
    return ways;
}

SCALAR(choose) {
    static const Primitive ways = {2, .evaluate = evaluate_choose};
    check_real(g, "x", x[0], DOMAIN_NONNEGATIVE);
    check_real(g, "y", x[1], DOMAIN_NONNEGATIVE);
    Real result = APPLY(ways, x[0], x[1]);
    if (!graph_require_range(g, result, 0, INT_MAX))
        graph_reject(g, "the result is too large for an int; lchoose gives its log");
    return result;
}

/* x (x + step) (x + 2 step) ..., of n factors. It overflows within a few hundred. */
static double evaluate_factorial(const double *x, unsigned wanted, double *partials) {
    double n = x[1], step = x[2], product = 1, slope = 0, zero_at = -x[0] * step;
    int k = 0;
    for (; k < n && isfinite(product) && isfinite(slope); k++) {
        slope = slope * (x[0] + k * step) + product;
        product *= x[0] + k * step;
    }
    if (wanted) {
        partials[0] = slope;
        partials[1] = partials[2] = 0;
    }
    if (k >= n || isnan(product))
        return product;
    if (zero_at >= 0 && zero_at < n && zero_at == floor(zero_at))
        return 0;
    double before_zero = fmin(n, fmax(0, ceil(zero_at)));
    return fmod(step > 0 ? before_zero : n - before_zero, 2) == 0 ? INFINITY : -INFINITY;
}

/* The row's detail is the step. */
SCALAR(factorial) {
    static const Primitive product = {3, .evaluate = evaluate_factorial};
    check_real(g, "x", x[0], DOMAIN_NOT_NAN);
    check_real(g, "n", x[1], DOMAIN_NONNEGATIVE);
    return APPLY(product, x[0], x[1], REAL(*(const int *)function->detail));
}

SCALAR(int_factorial) {
    return real_checked_int(g, factorial(g, function, x));
}

SCALAR(log_rising_factorial) {
    check_real(g, "x", unless_nan(g, x[0], 1), DOMAIN_POSITIVE);
    return LOG_RISING(x[0], x[1]);
}

SCALAR(log_falling_factorial) {
    check_real(g, "x", unless_nan(g, x[0], 1), DOMAIN_POSITIVE);
    return NEG(LOG_RISING(ADD(x[0], 1), NEG(x[1])));
}

/* The row's detail tells whether it is the upper one. */
SCALAR(incomplete_gamma) {
    check_real(g, "a", unless_nan(g, x[0], 1), DOMAIN_POSITIVE_FINITE);
    check_real(g, "z", unless_nan(g, x[1], 1), DOMAIN_NONNEGATIVE);
    return EXP(LOG_INC_GAMMA(x[0], x[1], *(const int *)function->detail));
}

static void check_inc_beta(Graph *g, const Real *x, const char *last) {
    check_real(g, "alpha", x[0], DOMAIN_POSITIVE_FINITE);
    check_real(g, "beta", x[1], DOMAIN_POSITIVE_FINITE);
    check_real(g, last, x[2], DOMAIN_UNIT);
}

SCALAR(inc_beta) {
    check_inc_beta(g, x, "x");
    return EXP(LOG_INC_BETA(x[0], x[1], LOGIT(x[2]), false));
}

static double evaluate_beta_logit(const double *x, unsigned wanted, double *partials) {
    double logit = incomplete_beta_inverse(x[0], x[1], x[2]), by[3];
    if (wanted) {
        log_incomplete_beta(x[0], x[1], logit, by);
        for (int i = 0; i < 3; i++)
            partials[i] = isinf(logit) ? 0 : (i < 2 ? -by[i] : 1 / x[2]) / by[2];
    }
    return logit;
}

SCALAR(inv_inc_beta) {
    static const Primitive beta_logit = {3, .evaluate = evaluate_beta_logit};
    check_inc_beta(g, x, "p");
    return INV_LOGIT(APPLY(beta_logit, x[0], x[1], x[2]));
}

static double bessel_i(int n, double x) {
    double size = exp(log_bessel_i_scaled(fabs((double)n), fabs(x), NULL) + fabs(x));
    return x < 0 && n % 2 ? -size : size;
}

/* The derivative of order n is `below` times order n - 1 plus `above` times order n + 1. */
typedef struct {
    double (*value)(int, double);
    double below, above;
    Domain domain;
} Bessel;

enum { BESSEL_J, BESSEL_Y, BESSEL_I, BESSEL_K };
static const Bessel bessels[] = {{jn, 0.5, -0.5, DOMAIN_NOT_NAN},
                                 {yn, 0.5, -0.5, DOMAIN_POSITIVE},
                                 {bessel_i, 0.5, 0.5, DOMAIN_NOT_NAN},
                                 {bessel_k, -0.5, -0.5, DOMAIN_POSITIVE}};

static double evaluate_bessel(const double *x, unsigned wanted, double *partials) {
    if (!(fabs(x[0]) <= MAX_BESSEL_ORDER))
        return NAN;
    const Bessel *kind = &bessels[(int)x[2]];
    int n = (int)x[0];
    if (wanted) {
        partials[0] = partials[2] = 0;
        partials[1] =
            kind->below * kind->value(n - 1, x[1]) + kind->above * kind->value(n + 1, x[1]);
    }
    return kind->value(n, x[1]);
}

SCALAR(bessel) {
    static const Primitive primitive = {3, .evaluate = evaluate_bessel};
    int kind = *(const int *)function->detail;
    check_real_between(g, "v", x[0], -MAX_BESSEL_ORDER, MAX_BESSEL_ORDER);
    check_real(g, "z", x[1], bessels[kind].domain);
    return APPLY(primitive, x[0], x[1], REAL(kind));
}

SCALAR(log_bessel_i) {
    check_real_between(g, "v", x[0], -1, INFINITY);
    check_real(g, "z", x[1], DOMAIN_NONNEGATIVE);
    Real order = SELECT(EQUAL(x[0], -1), 1, x[0]);
    return SELECT(EQUAL(x[1], INFINITY), x[1], ADD(LOG_BESSEL_I_SCALED(order, x[1]), x[1]));
}

SCALAR(lambert_w0) {
    check_real_between(g, "x", x[0], -1 / M_E, INFINITY);
    return APPLY(lambert_w0_primitive, x[0]);
}

SCALAR(lambert_wm1) {
    check_real_between(g, "x", x[0], -1 / M_E, 0);
    return APPLY(lambert_wm1_primitive, x[0]);
}

SCALAR(hypergeometric_1f0) {
    check_less(g, "|z|", ABS(x[1]), "the radius of convergence", REAL(1));
    return EXP(NEG(MUL(x[0], LOG1M(x[1]))));
}

static Real converged(Graph *g, Real sum) {
    if (!graph_require_range(g, sum, -DBL_MAX, DBL_MAX))
        graph_reject(g, "the series diverges here, or cannot be summed to eight digits");
    return sum;
}

/* Pfaff's transformation takes z < 0 into (0, 1), and Gauss's theorem gives the value at 1. */
SCALAR(hypergeometric_2f1) {
    static const char *const names[] = {"a1", "a2", "b1", "z"};
    for (int i = 0; i < 4; i++)
        check_real(g, names[i], x[i], DOMAIN_FINITE);
    Real a = x[0], b = x[1], c = x[2], z = x[3], excess = SUB(c, ADD(a, b));
    Real negative = LESS(z, 0),
         least = BINARY(MIN, BINARY(MIN, c, excess), SUB(c, BINARY(MAX, a, b)));
    Real at_one = SELECT(EQUAL(z, 1), LESS(0, least), 0);
    Real series[] = {a, SELECT(negative, SUB(c, b), b), c, SELECT(negative, DIV(z, SUB(z, 1)), z),
                     SELECT(at_one, 1, INFINITY)};
    Real gauss = SUB(LOG_RISING(SUB(c, a), a), LOG_RISING(excess, a));
    Real log_factor = SELECT(at_one, gauss, SELECT(negative, NEG(MUL(a, LOG1M(z))), 0));
    return MUL(EXP(log_factor), converged(g, real_series(g, 2, 1, series, false)));
}

static Value hypergeometric_pfq(const Call *call) {
    Graph *g = call->g;
    const Value *a = &call->args[0], *b = &call->args[1];
    if (a->size + (double)b->size > MAX_SERIES_PARAMETERS)
        graph_fail(g, "a and b may hold at most %d values together", MAX_SERIES_PARAMETERS);
    check_cells(g, call->arena, "a", a, DOMAIN_FINITE);
    check_cells(g, call->arena, "b", b, DOMAIN_FINITE);
    check_real(g, "z", call_real(call, 2), DOMAIN_FINITE);
    Real series[MAX_SERIES_PARAMETERS + 2];
    int count = a->size + b->size;
    for (int i = 0; i < count; i++)
        series[i] = i < a->size ? a->cells[i] : b->cells[i - a->size];
    series[count] = call_real(call, 2);
    series[count + 1] = real_constant(INFINITY);
    return return_real(call, converged(g, real_series(g, a->size, b->size, series, false)));
}

static Value hypergeometric_3f2(const Call *call) {
    if (call->args[0].size != 3 || call->args[1].size != 2)
        graph_fail(call->g, "a and b must have sizes 3 and 2, but have sizes %d and %d",
                   call->args[0].size, call->args[1].size);
    return hypergeometric_pfq(call);
}

#define EACH(name, signature, scalar, detail) \
    { name, "each " signature, function_each, scalar, detail }
#define ONLY_SCALARS(name, signature, scalar) \
    { name, signature, function_each, scalar, NULL }
#define PFQ_WITH(a) \
    "real(" a ", vector, real); real(" a ", row_vector, real); real(" a ", real[], real)"
#define PFQ_SIGNATURES PFQ_WITH("vector") "; " PFQ_WITH("row_vector") "; " PFQ_WITH("real[]")

static const Function rows[] = {
    EACH("Phi", "real(real)", phi, NULL),
    EACH("Phi_approx", "real(real)", phi_approx, NULL),
    EACH("inv_Phi", "real(real)", quantile, NULL),
    EACH("std_normal_qf", "real(real)", quantile, NULL),
    EACH("std_normal_log_qf", "real(real)", log_quantile, NULL),
    EACH("erf", "real(real)", scalar_primitive, &erf_primitive),
    EACH("erfc", "real(real)", scalar_unary, &(const Op){OP_ERFC}),
    EACH("inv_erfc", "real(real)", inv_erfc, NULL),
    EACH("owens_t", "real(real, real)", scalar_primitive, &OWENS_T),
    EACH("lgamma", "real(real)", scalar_primitive, &PRIMITIVE_LOG_GAMMA),
    EACH("tgamma", "real(real)", gamma_function, NULL),
    EACH("digamma", "real(real)", scalar_primitive, &digamma_primitive),
    EACH("trigamma", "real(real)", scalar_primitive, &trigamma_primitive),
    EACH("lmgamma", "real(int, real)", lmgamma, NULL),
    EACH("beta", "real(real, real)", beta, NULL),
    EACH("lbeta", "real(real, real)", lbeta, NULL),
    EACH("choose", "int(int, int)", choose, NULL),
    EACH("lchoose", "real(real, real)", lchoose, NULL),
    EACH("rising_factorial", "int(int, int)", int_factorial, VARIANT(1)),
    EACH("rising_factorial", "real(real, int)", factorial, VARIANT(1)),
    EACH("falling_factorial", "int(int, int)", int_factorial, VARIANT(-1)),
    EACH("falling_factorial", "real(real, int)", factorial, VARIANT(-1)),
    EACH("log_rising_factorial", "real(real, real)", log_rising_factorial, NULL),
    EACH("log_falling_factorial", "real(real, real)", log_falling_factorial, NULL),
    EACH("gamma_p", "real(real, real)", incomplete_gamma, VARIANT(false)),
    EACH("gamma_q", "real(real, real)", incomplete_gamma, VARIANT(true)),
    ONLY_SCALARS("inc_beta", "real(real, real, real)", inc_beta),
    ONLY_SCALARS("inv_inc_beta", "real(real, real, real)", inv_inc_beta),
    EACH("bessel_first_kind", "real(int, real)", bessel, VARIANT(BESSEL_J)),
    EACH("bessel_second_kind", "real(int, real)", bessel, VARIANT(BESSEL_Y)),
    EACH("modified_bessel_first_kind", "real(int, real)", bessel, VARIANT(BESSEL_I)),
    EACH("modified_bessel_second_kind", "real(int, real)", bessel, VARIANT(BESSEL_K)),
    EACH("log_modified_bessel_first_kind", "real(real, real)", log_bessel_i, NULL),
    EACH("lambert_w0", "real(real)", lambert_w0, NULL),
    EACH("lambert_wm1", "real(real)", lambert_wm1, NULL),
    ONLY_SCALARS("hypergeometric_1F0", "real(real, real)", hypergeometric_1f0),
    ONLY_SCALARS("hypergeometric_2F1", "real(real, real, real, real)", hypergeometric_2f1),
    {"hypergeometric_3F2", PFQ_SIGNATURES, .body = hypergeometric_3f2},
    {"hypergeometric_pFq", PFQ_SIGNATURES, .body = hypergeometric_pfq},
};

const Functions special_functions = {rows, COUNT_OF(rows)};
