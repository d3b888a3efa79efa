#include "lib/primitives.h"

#include "lib/wide.h"
#include "math/random.h"

static double evaluate_log_gamma(const double *x, unsigned wanted, double *partials) {
    if (wanted)
        partials[0] = digamma(x[0]);
    return log_gamma(x[0]);
}

static double evaluate_log_beta(const double *x, unsigned wanted, double *partials) {
    if (wanted == 3 && x[0] + x[1] < 1e3) {
        double total = digamma(x[0] + x[1]);
        partials[0] = digamma(x[0]) - total;
        partials[1] = digamma(x[1]) - total;
    } else {
        for (int i = 0; i < 2; i++)
            if (wanted >> i & 1)
                partials[i] = -digamma_difference(x[i], x[1 - i]);
    }
    return log_beta(x[0], x[1]);
}

static double evaluate_log_rising(const double *x, unsigned wanted, double *partials) {
    if (wanted & 1)
        partials[0] = digamma_difference(x[0], x[1]);
    if (wanted & 2)
        partials[1] = digamma(x[0] + x[1]);
    return log_rising(x[0], x[1]);
}

static double evaluate_log_gamma_ratio(const double *x, unsigned wanted, double *partials) {
    if (wanted & 1)
        partials[0] = log_gamma_ratio_slope(x[0], x[1]);
    if (wanted & 2)
        partials[1] = digamma(x[0] + x[1]) - log(x[0]);
    return log_gamma_ratio(x[0], x[1]);
}

static double evaluate_log1m_exp(const double *x, unsigned wanted, double *partials) {
    if (wanted)
        partials[0] = -1 / expm1(-x[0]);
    return log1m_exp(x[0]);
}

/* log(e^a - e^b), which is a whenever b is -infinity. */
static double evaluate_log_diff_exp(const double *x, unsigned wanted, double *partials) {
    double a = x[0], b = x[1], gap = b == -INFINITY ? b : b - a;
    if (wanted) {
        partials[0] = -1 / expm1(gap);
        partials[1] = -1 / expm1(-gap);
    }
    return a == INFINITY ? NAN : a + log1m_exp(gap);
}

static double evaluate_log_inv_cloglog(const double *x, unsigned wanted, double *partials) {
    double e = exp(x[0]), value = x[0] < -40 ? x[0] : log1m_exp(-e);
    if (wanted)
        partials[0] = exp(x[0] - value - e);
    return value;
}

static double evaluate_log_phi(const double *x, unsigned wanted, double *partials) {
    double z = x[0], value = normal_log_cdf(z);
    if (wanted)
        partials[0] = z > -8 ? exp(-0.5 * z * z - LOG_SQRT_2PI - value) : normal_log_cdf_slope(z);
    return value;
}

/* log (Phi(x[1]) - Phi(x[0])), taken on the side of 0 where neither is near 1. */
static double evaluate_normal_between(const double *x, unsigned wanted, double *partials) {
    bool mirror = x[0] + x[1] > 0;
    double low = mirror ? -x[1] : x[0], high = mirror ? -x[0] : x[1], value;
    if (high > -20) {
        value = log(normal_cdf(high) - normal_cdf(low));
    } else {
        value = normal_log_cdf(high);
        value += log1m_exp(normal_log_cdf(low) - value);
    }
    for (int i = 0; i < 2 && wanted; i++)
        partials[i] = (2 * i - 1) * exp(-0.5 * x[i] * x[i] - LOG_SQRT_2PI - value);
    return value;
}

static double evaluate_normal_quantile(const double *x, unsigned wanted, double *partials) {
    double z = normal_quantile(x[0]);
    if (wanted)
        partials[0] = exp(0.5 * z * z + LOG_SQRT_2PI);
    return z;
}

static double evaluate_log_gamma_p(const double *x, unsigned wanted, double *partials) {
    return log_incomplete_gamma(x[0], x[1], false, wanted ? partials : NULL);
}

static double evaluate_log_gamma_q(const double *x, unsigned wanted, double *partials) {
    return log_incomplete_gamma(x[0], x[1], true, wanted ? partials : NULL);
}

static double evaluate_log_inc_beta(const double *x, unsigned wanted, double *partials) {
    return log_incomplete_beta(x[0], x[1], x[2], wanted ? partials : NULL);
}

/* P(|T| > |z|) = I(nu/2, 1/2) at the odds nu / z^2. */
static double evaluate_student_t_tail(const double *x, unsigned wanted, double *partials) {
    double z = x[0], nu = x[1], logit = log(nu) - 2 * log(fabs(z)), by[3] = {0};
    double outer = log_incomplete_beta(0.5 * nu, 0.5, logit, wanted & 2 ? by : NULL) - M_LN2;
    double value = z < 0 ? outer : log1m_exp(outer);
    if (wanted & 1) {
        double log_base = logit < -40 ? -logit : log1p(z * z / nu);
        partials[0] =
            exp(log_gamma_ratio(0.5 * nu, 0.5) - LOG_SQRT_2PI - 0.5 * (nu + 1) * log_base - value);
    }
    if (wanted & 2)
        partials[1] = (0.5 * by[0] + by[2] / nu) * (z < 0 ? 1 : -exp(outer - value));
    return value;
}

static double evaluate_log_bessel_i(const double *x, unsigned wanted, double *partials) {
    return log_bessel_i_scaled(x[0], x[1], wanted ? partials : NULL);
}

const Primitive PRIMITIVE_LOG_GAMMA = {1, .evaluate = evaluate_log_gamma, WIDE(log_gamma)};
const Primitive PRIMITIVE_LOG_BETA = {2, .evaluate = evaluate_log_beta, WIDE(log_beta)};
const Primitive PRIMITIVE_LOG_RISING = {2, .evaluate = evaluate_log_rising, WIDE(log_rising)};
const Primitive PRIMITIVE_LOG_GAMMA_RATIO = {2, .evaluate = evaluate_log_gamma_ratio,
                                             WIDE(log_gamma_ratio)};
const Primitive PRIMITIVE_LOG1M_EXP = {1, .evaluate = evaluate_log1m_exp, WIDE(log1m_exp)};
const Primitive PRIMITIVE_LOG_DIFF_EXP = {2, .evaluate = evaluate_log_diff_exp, WIDE(log_diff_exp)};
const Primitive PRIMITIVE_LOG_INV_CLOGLOG = {1, .evaluate = evaluate_log_inv_cloglog,
                                             WIDE(log_inv_cloglog)};
const Primitive PRIMITIVE_LOG_PHI = {1, .evaluate = evaluate_log_phi, WIDE(log_phi)};
const Primitive PRIMITIVE_NORMAL_BETWEEN = {2, .evaluate = evaluate_normal_between,
                                            WIDE(normal_between)};
const Primitive PRIMITIVE_NORMAL_QUANTILE = {1, .evaluate = evaluate_normal_quantile,
                                             WIDE(normal_quantile)};
const Primitive PRIMITIVE_LOG_GAMMA_P = {2, .evaluate = evaluate_log_gamma_p, WIDE(log_gamma_p)};
const Primitive PRIMITIVE_LOG_GAMMA_Q = {2, .evaluate = evaluate_log_gamma_q, WIDE(log_gamma_q)};
const Primitive PRIMITIVE_LOG_INC_BETA = {3, .evaluate = evaluate_log_inc_beta, WIDE(log_inc_beta)};
const Primitive PRIMITIVE_STUDENT_T_TAIL = {2, .evaluate = evaluate_student_t_tail,
                                            WIDE(student_t_tail)};
const Primitive PRIMITIVE_LOG_BESSEL_I_SCALED = {2, .evaluate = evaluate_log_bessel_i};

Real real_log_rising(Graph *g, Real x, Real n) {
    if (real_is(n, 0))
        return n;
    return real_is(n, 1) ? LOG(x) : APPLY(PRIMITIVE_LOG_RISING, x, n);
}

Real real_log_choose(Graph *g, Real n, Real k) {
    Real rest = SUB(n, k);
    if (real_is(k, 0) || real_is(rest, 0))
        return real_constant(0);
    return NEG(ADD(LOG1P(n), LOG_BETA(ADD(rest, 1), ADD(k, 1))));
}

Real real_logit(Graph *g, Real x) {
    return SUB(LOG(x), LOG1M(x));
}

Real real_log_inc_beta(Graph *g, Real a, Real b, Real logit, bool upper) {
    return upper ? APPLY(PRIMITIVE_LOG_INC_BETA, b, a, NEG(logit))
                 : APPLY(PRIMITIVE_LOG_INC_BETA, a, b, logit);
}

Real real_log_multigamma(Graph *g, int dimension, Real x) {
    Real sum = real_constant(0.25 * dimension * (dimension - 1.0) * LOG_PI);
    for (int j = 0; j < dimension; j++) {
        graph_tick(g);
        sum = ADD(sum, LOG_GAMMA(SUB(x, 0.5 * j)));
    }
    return sum;
}

typedef struct {
    int n_upper, n_lower, log;
} SeriesSettings;

static double sum_series(const SeriesSettings *s, const double *in, double *log_scale,
                         double *partials) {
    int count = s->n_upper + s->n_lower;
    SeriesSum series = {s->n_upper, s->n_lower, in, in[count], in[count + 1]};
    return hypergeometric_series(&series, log_scale, partials);
}

static void series_forward(const void *settings, void *work, const double *in, double *out,
                           bool differentiate) {
    (void)work, (void)differentiate;
    const SeriesSettings *s = settings;
    double log_scale, sum = sum_series(s, in, &log_scale, NULL);
    out[0] = s->log ? log(sum) + log_scale : sum * exp(log_scale);
}

static void series_backward(const void *settings, void *work, const double *in, const double *out,
                            double *out_adjoint, double *in_adjoint) {
    (void)work, (void)out;
    const SeriesSettings *s = settings;
    if (out_adjoint[0] == 0)
        return;
    double log_scale, sum = sum_series(s, in, &log_scale, in_adjoint);
    double factor = isnan(sum) ? sum : out_adjoint[0] * (s->log ? 1 / sum : exp(log_scale));
    for (int i = 0; i <= s->n_upper + s->n_lower; i++)
        in_adjoint[i] *= factor;
}

Real real_series(Graph *g, int n_upper, int n_lower, const Real *in, bool log) {
    static const BlockType type = {NULL, series_forward, series_backward};
    SeriesSettings settings = {n_upper, n_lower, log};
    Block block = {&type, &settings, sizeof settings, (size_t)n_upper + n_lower + 2, 1, 1e4};
    Real out;
    graph_block(g, &block, in, &out);
    return out;
}

Real log_power(Graph *g, Real exponent, Real log_base) {
    return real_is(exponent, 0) ? exponent : MUL(exponent, log_base);
}

Real log_count_power(Graph *g, Real count, Real log_base) {
    return SELECT(count, MUL(count, log_base), 0);
}

static double next_uniform(Rng *rng, const double *x) {
    (void)x;
    return rng_uniform(rng);
}

static double next_normal(Rng *rng, const double *x) {
    (void)x;
    return rng_normal(rng);
}

static double next_gamma(Rng *rng, const double *x) {
    return random_gamma(rng, x[0]);
}

static double next_log_gamma(Rng *rng, const double *x) {
    return random_log_gamma(rng, x[0]);
}

static double next_binomial(Rng *rng, const double *x) {
    return random_binomial(rng, x[0], x[1]);
}

Real draw_uniform(Graph *g) {
    static const Primitive uniform = {0, .draw = next_uniform};
    return APPLY(uniform, real_constant(0));
}

Real draw_normal(Graph *g) {
    static const Primitive normal = {0, .draw = next_normal};
    return APPLY(normal, real_constant(0));
}

Real draw_exponential(Graph *g) {
    return NEG(LOG(draw_uniform(g)));
}

Real draw_logistic(Graph *g) {
    return LOGIT(draw_uniform(g));
}

Real draw_gamma(Graph *g, Real shape) {
    static const Primitive gamma = {1, .draw = next_gamma};
    return APPLY(gamma, shape);
}

Real draw_log_gamma(Graph *g, Real shape) {
    static const Primitive logged = {1, .draw = next_log_gamma};
    return APPLY(logged, shape);
}

Real draw_chi_square(Graph *g, Real nu) {
    return MUL(2, draw_gamma(g, MUL(0.5, nu)));
}

Real draw_beta_logit(Graph *g, Real a, Real b) {
    Real first = draw_log_gamma(g, a);
    return SUB(first, draw_log_gamma(g, b));
}

Real draw_binomial(Graph *g, Real trials, Real p) {
    static const Primitive binomial = {2, .draw = next_binomial};
    return APPLY(binomial, trials, p);
}
