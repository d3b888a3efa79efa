/* Special functions on whole vectors, without branches. Each covers the arguments that models
 * usually give it, and leaves the rest to math/special.h. */
#include "lib/wide.h"

#include "math/special.h"
#include "vm/lane_ops.h"

/* These need Lanes. */
#include "math/fraction.h"
#include "math/quantile_step.h"
#include "math/stirling.h"

/* Differences of log gammas are good to 1e-11 below this. */
#define LARGEST_SUBTRACTED 2e3
/* Of the incomplete functions: beyond these, one tail would lose digits. */
#define SMALLEST_SHAPE 1e-2
#define LARGEST_SHAPE 500.0

typedef struct {
    Lanes value, partial[MAX_OPERANDS];
} Result;

static inline LaneMask within(Lanes x, double low, double high) {
    return (x > low) & (x < high);
}

static inline Lanes only_where(LaneMask covered, Lanes value) {
    return CHOOSE(covered, value, NAN);
}

/* log p, given also q = 1 - p. The smaller of the two must be accurate. */
static inline Lanes log_of_share(Lanes p, Lanes q) {
    Lanes rounded = CHOOSE(q < 0.5, 1.0 - q, p);
    return lanes_log(rounded) + CHOOSE(q < 0.5, ((1.0 - rounded) - q) / rounded, 0.0);
}

/* Gamma(x) = exp(log_shifted) / product, so that several can share the product's logarithm. */
typedef struct {
    Lanes log_shifted, product, digamma;
} Gamma;

static inline LaneMask gamma_covers(Lanes x, double high) {
    return within(x, 1e-100, high);
}

/* Stirling's series at x + 8. The factors from x to x + 7 pair up as u, u + 6, u + 10, u + 12. */
static inline Gamma gamma_parts(Lanes x) {
    Lanes u = x * (x + 7.0), outer = u * (u + 12.0), inner = (u + 6.0) * (u + 10.0);
    Lanes product = outer * inner;
    Lanes slope = (2.0 * x + 7.0) * ((2.0 * u + 12.0) * inner + (2.0 * u + 16.0) * outer);
    Lanes y = x + 8.0, log_y = lanes_log(y), both = 1.0 / (y * product), inverse = both * product;
    return (Gamma){(y - 0.5) * log_y - y + (LOG_SQRT_2PI + stirling_series(inverse, 0)), product,
                   log_y - 0.5 * inverse + stirling_series(inverse, 1) - slope * (both * y)};
}

static inline Result log_gamma_of(const Lanes *x, unsigned wanted) {
    (void)wanted;
    Gamma at = gamma_parts(x[0]);
    Lanes value =
        CHOOSE((x[0] == 1.0) | (x[0] == 2.0), 0.0, at.log_shifted - lanes_log(at.product));
    return (Result){only_where(gamma_covers(x[0], 1e30), value), {at.digamma}};
}

static inline Result log_beta_of(const Lanes *x, unsigned wanted) {
    (void)wanted;
    Gamma a = gamma_parts(x[0]), b = gamma_parts(x[1]), sum = gamma_parts(x[0] + x[1]);
    Lanes value = a.log_shifted + b.log_shifted - sum.log_shifted -
                  lanes_log(a.product * b.product / sum.product);
    LaneMask covered =
        gamma_covers(x[0], LARGEST_SUBTRACTED) & gamma_covers(x[1], LARGEST_SUBTRACTED);
    return (Result){only_where(covered, value), {a.digamma - sum.digamma, b.digamma - sum.digamma}};
}

static inline Result log_rising_of(const Lanes *x, unsigned wanted) {
    (void)wanted;
    Gamma from = gamma_parts(x[0]), to = gamma_parts(x[0] + x[1]);
    Lanes value = to.log_shifted - from.log_shifted - lanes_log(to.product / from.product);
    LaneMask covered = gamma_covers(x[0], LARGEST_SUBTRACTED) & gamma_covers(x[0] + x[1], 1e20);
    return (Result){only_where(covered, value), {to.digamma - from.digamma, to.digamma}};
}

static inline Result log_gamma_ratio_of(const Lanes *x, unsigned wanted) {
    Result rising = log_rising_of(x, wanted);
    Lanes log_x = lanes_log(x[0]);
    return (Result){rising.value - x[1] * log_x,
                    {rising.partial[0] - x[1] / x[0], rising.partial[1] - log_x}};
}

static inline Result log1m_exp_of(const Lanes *x, unsigned wanted) {
    (void)wanted;
    LaneMask covered = within(x[0], -700, 0);
    Lanes at = CHOOSE(covered, x[0], -1.0), q = lanes_exp(at), p = -lanes_expm1(at);
    return (Result){only_where(covered, log_of_share(p, q)), {-q / p}};
}

static inline Result log_diff_exp_of(const Lanes *x, unsigned wanted) {
    Lanes gap = x[1] - x[0];
    Result rest = log1m_exp_of(&gap, wanted);
    return (Result){x[0] + rest.value, {1.0 - rest.partial[0], rest.partial[0]}};
}

static inline Result log_inv_cloglog_of(const Lanes *x, unsigned wanted) {
    Lanes minus_e = -lanes_exp(x[0]);
    Result outer = log1m_exp_of(&minus_e, wanted);
    return (Result){only_where(x[0] > -700.0, outer.value), {outer.partial[0] * minus_e}};
}

static inline Lanes normal_density(Lanes z) {
    return exp_of_negative(-0.5 * z * z - LOG_SQRT_2PI);
}

/* Beyond this, erfc would underflow and take its slow path. */
#define FARTHEST 37.0

static inline Lanes normal_above(Lanes z) {
    return CHOOSE(z > FARTHEST, 0.0, 0.5 * lanes_erfc(CHOOSE(z > FARTHEST, 0.0, z) * M_SQRT1_2));
}

static inline Result log_phi_of(const Lanes *x, unsigned wanted) {
    Lanes z = x[0], outer = normal_above(lanes_abs(z));
    Lanes p = CHOOSE(z > 0.0, 1.0 - outer, outer), q = CHOOSE(z > 0.0, outer, 1.0 - outer);
    return (Result){only_where(z > -FARTHEST, log_of_share(p, q)),
                    {wanted ? normal_density(z) / p : z}};
}

static inline Result normal_between_of(const Lanes *x, unsigned wanted) {
    LaneMask mirror = x[0] + x[1] < 0.0;
    Lanes near = CHOOSE(mirror, -x[1], x[0]), far = CHOOSE(mirror, -x[0], x[1]);
    Lanes p = normal_above(near) - normal_above(far), inverse = 1.0 / p;
    Result r = {.value = only_where(near < 20.0, lanes_log(p))};
    if (wanted) {
        r.partial[0] = -normal_density(x[0]) * inverse;
        r.partial[1] = normal_density(x[1]) * inverse;
    }
    return r;
}

static inline Result normal_quantile_of(const Lanes *x, unsigned wanted) {
    LaneMask upper = x[0] > 0.5;
    Lanes outer = CHOOSE(upper, 1.0 - x[0], x[0]);
    LaneMask covered = within(outer, 1e-12, 0.499);
    Lanes p = CHOOSE(covered, outer, 0.25), guess = quantile_guess(lanes_sqrt(-2.0 * lanes_log(p)));
    Lanes z = quantile_series(guess, (p - normal_above(-guess)) / normal_density(guess));
    return (Result){only_where(covered, CHOOSE(upper, -z, z)),
                    {wanted ? 1.0 / normal_density(z) : z}};
}

/* Turns a log probability into that of the other tail, where the mask says so. */
static inline Result complement(Result r, LaneMask where) {
    Result other = log1m_exp_of(&r.value, 1);
    r.value = CHOOSE(where, other.value, r.value);
    for (int k = 0; k < MAX_OPERANDS; k++)
        r.partial[k] *= CHOOSE(where, other.partial[0], 1.0);
    return r;
}

/* Lanes that are not covered get arguments at which the fraction ends at once. */
static inline Result log_gamma_tail(const Lanes *in, unsigned wanted, bool upper) {
    LaneMask covered = within(in[0], SMALLEST_SHAPE, LARGEST_SHAPE) & within(in[1], 1e-100, 1e100);
    Lanes a = CHOOSE(covered, in[0], 1.0), x = CHOOSE(covered, in[1], 1e-20), log_x = lanes_log(x);
    LaneMask above = x > a + 0.5;
    Fraction f = gamma_fraction(a, x, CHOOSE(above, 1.0, 0.0));
    Dual sum = fraction_sum(&f, wanted & 1);
    Gamma at = gamma_parts(a);
    Lanes value = a * log_x - x - at.log_shifted + lanes_log(at.product / sum.value);
    Result near = {
        only_where(covered, value),
        {log_x - at.digamma - sum.by_a / sum.value, CHOOSE(above, -sum.value, sum.value) / x}};
    return complement(near, upper ? ~above : above);
}

static inline Result log_gamma_p_of(const Lanes *x, unsigned wanted) {
    return log_gamma_tail(x, wanted, false);
}

static inline Result log_gamma_q_of(const Lanes *x, unsigned wanted) {
    return log_gamma_tail(x, wanted, true);
}

static inline Result log_inc_beta_of(const Lanes *in, unsigned wanted) {
    LaneMask covered = within(in[0], SMALLEST_SHAPE, LARGEST_SHAPE) &
                       within(in[1], SMALLEST_SHAPE, LARGEST_SHAPE) & within(in[2], -200, 200);
    Lanes first = CHOOSE(covered, in[0], 1.0), second = CHOOSE(covered, in[1], 1.0);
    Lanes logit = CHOOSE(covered, in[2], -50.0), odds = lanes_exp(logit);
    LaneMask mirror = odds * (second + 0.5) > first + 0.5;
    Lanes a = CHOOSE(mirror, second, first), b = CHOOSE(mirror, first, second);
    Lanes rest = 1.0 / (1.0 + odds), share = odds * rest;
    Lanes x = CHOOSE(mirror, rest, share), y = CHOOSE(mirror, share, rest);
    Lanes log_x = log_of_share(x, y), log_y = log_of_share(y, x);
    Fraction f = beta_fraction(a, b, x, y);
    Dual sum = fraction_sum(&f, wanted & 3);
    Result beta = log_beta_of((Lanes[]){a, b}, wanted);
    Lanes value = a * log_x + b * log_y - beta.value - lanes_log(sum.value);
    Lanes by_a = log_x - beta.partial[0] - sum.by_a / sum.value;
    Lanes by_b = log_y - beta.partial[1] - sum.by_b / sum.value;
    Result near = {only_where(covered, value),
                   {CHOOSE(mirror, by_b, by_a), CHOOSE(mirror, by_a, by_b),
                    CHOOSE(mirror, -sum.value, sum.value)}};
    return complement(near, mirror);
}

/* P(|T| > |z|) = I(nu/2, 1/2) at the odds nu / z^2. */
static inline Result student_t_tail_of(const Lanes *x, unsigned wanted) {
    Lanes z = x[0], nu = x[1];
    Result both =
        log_inc_beta_of((Lanes[]){0.5 * nu, SPLAT(0.5), lanes_log(nu / (z * z))}, wanted >> 1);
    Result outer = {both.value - M_LN2,
                    {-2.0 * both.partial[2] / z, 0.5 * both.partial[0] + both.partial[2] / nu}};
    return complement(outer, z > 0.0);
}

#define X(name)                                                                      \
    void SIMD_NAME(wide_##name)(const double *x, unsigned wanted, double *results) { \
        *(Result *)results = name##_of((const Lanes *)x, wanted);                    \
    }
WIDE_FUNCTIONS(X)
#undef X
