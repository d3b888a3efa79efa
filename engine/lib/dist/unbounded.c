/* Continuous distributions on the whole line. */
#include "lib/dist/univariate.h"

static Real standardise(Graph *g, Real y, Real location, Real scale) {
    return MUL(SUB(y, location), INV(scale));
}

/* The upper tail of Z at z is the lower tail of -Z at -z. */
static Real mirrored(Graph *g, Real x, bool upper) {
    return upper ? NEG(x) : x;
}

/* For (y, location, scale, ...): z, or -z for the upper tail. */
static Real tail_point(Graph *g, const Real *x, bool upper) {
    return mirrored(g, standardise(g, x[0], x[1], x[2]), upper);
}

/* For (y, location, scale, ...): returns z, and sets the norm to `constant` - log scale. */
static Real location_scale(Graph *g, Element *at, double constant) {
    if (CHANGED(at, 2)) {
        at->norm = SUB(constant, LOG(at->x[2]));
        at->kept = INV(at->x[2]);
    }
    return MUL(SUB(at->x[0], at->x[1]), at->kept);
}

/* The same, but it returns z^2. */
static Real location_scale_squared(Graph *g, Element *at, double constant) {
    if (CHANGED(at, 2)) {
        at->norm = SUB(constant, LOG(at->x[2]));
        at->kept = INV(SQUARE(at->x[2]));
    }
    return SCALED_SQUARE(SUB(at->x[0], at->x[1]), at->kept);
}

static Real rescale(Graph *g, const Real *x, Real z) {
    return ADD(x[1], MUL(x[2], z));
}

static Real normal_density(Graph *g, Element *at) {
    return MUL(-0.5, location_scale_squared(g, at, -LOG_SQRT_2PI));
}

static Real normal_tail(Graph *g, const Real *x, bool upper) {
    return LOG_PHI(tail_point(g, x, upper));
}

static Real normal_draw(Graph *g, const Real *x) {
    return rescale(g, x, draw_normal(g));
}

static Real std_normal_density(Graph *g, Element *at) {
    at->norm = real_constant(-LOG_SQRT_2PI);
    return MUL(-0.5, SCALED_SQUARE(at->x[0], 1));
}

static Real std_normal_tail(Graph *g, const Real *x, bool upper) {
    return LOG_PHI(mirrored(g, x[0], upper));
}

static Real std_normal_draw(Graph *g, const Real *x) {
    (void)x;
    return draw_normal(g);
}

static Real student_t_density(Graph *g, Element *at) {
    Real nu = at->x[1], sigma = at->x[3];
    if (CHANGED(at, 1) || CHANGED(at, 3)) {
        at->norm = SUB(SUB(LOG_GAMMA_RATIO(MUL(0.5, nu), 0.5), LOG_SQRT_2PI), LOG(sigma));
        at->kept = INV(MUL(nu, SQUARE(sigma)));
    }
    return MUL(-0.5, MUL(ADD(nu, 1), LOG1P(SCALED_SQUARE(SUB(at->x[0], at->x[2]), at->kept))));
}

static Real student_t_tail(Graph *g, const Real *x, bool upper) {
    return APPLY(PRIMITIVE_STUDENT_T_TAIL, mirrored(g, standardise(g, x[0], x[2], x[3]), upper),
                 x[1]);
}

static Real student_t_draw(Graph *g, const Real *x) {
    Real z = draw_normal(g);
    return rescale(g, x + 1, MUL(z, SQRT(DIV(x[1], draw_chi_square(g, x[1])))));
}

static Real cauchy_density(Graph *g, Element *at) {
    return NEG(LOG1P(location_scale_squared(g, at, -LOG_PI)));
}

static double evaluate_cauchy_tail(const double *x, unsigned wanted, double *partials) {
    double z = x[0], outer = atan2(1, fabs(z)) / M_PI;
    if (wanted)
        partials[0] = M_1_PI / (z < 0 ? outer + outer * z * z : (1 - outer) * (1 + z * z));
    return z < 0 ? log(outer) : log1p(-outer);
}

static Real cauchy_tail(Graph *g, const Real *x, bool upper) {
    static const Primitive tail = {1, .evaluate = evaluate_cauchy_tail};
    return APPLY(tail, tail_point(g, x, upper));
}

static Real cauchy_draw(Graph *g, const Real *x) {
    Real angle = MUL(M_PI, draw_uniform(g));
    return rescale(g, x, DIV(UNARY(COS, angle), UNARY(SIN, angle)));
}

static Real double_exponential_density(Graph *g, Element *at) {
    return NEG(ABS(location_scale(g, at, -M_LN2)));
}

static Real skew_double_exponential_density(Graph *g, Element *at) {
    Real z = location_scale(g, at, M_LN2), tau = at->x[3];
    Real slope = SUB(tau, LESS(z, 0));
    return SUM(LOG(tau), LOG1M(tau), MUL(-2, MUL(slope, z)));
}

/* `left` is the mass below 0. */
static Real laplace_tail(Graph *g, Real z, Real left) {
    Real right = SUB(1, left);
    return SELECT(LESS(z, 0), ADD(LOG(left), MUL(2, MUL(right, z))),
                  LOG1M(MUL(right, EXP(MUL(-2, MUL(left, z))))));
}

static Real double_exponential_tail(Graph *g, const Real *x, bool upper) {
    return laplace_tail(g, tail_point(g, x, upper), real_constant(0.5));
}

static Real skew_double_exponential_tail(Graph *g, const Real *x, bool upper) {
    return laplace_tail(g, tail_point(g, x, upper), upper ? SUB(1, x[3]) : x[3]);
}

static Real laplace_draw(Graph *g, const Real *x, Real left) {
    Real above = DIV(draw_exponential(g), left);
    Real below = DIV(draw_exponential(g), SUB(1, left));
    return rescale(g, x, MUL(0.5, SUB(above, below)));
}

static Real double_exponential_draw(Graph *g, const Real *x) {
    return laplace_draw(g, x, real_constant(0.5));
}

static Real skew_double_exponential_draw(Graph *g, const Real *x) {
    return laplace_draw(g, x, x[3]);
}

static Real logistic_density(Graph *g, Element *at) {
    Real z = location_scale(g, at, 0);
    return SUB(z, MUL(2, SOFTPLUS(z)));
}

static Real logistic_tail(Graph *g, const Real *x, bool upper) {
    return NEG(SOFTPLUS(tail_point(g, x, !upper)));
}

static Real logistic_draw(Graph *g, const Real *x) {
    return rescale(g, x, draw_logistic(g));
}

static Real gumbel_density(Graph *g, Element *at) {
    Real minus_z = NEG(location_scale(g, at, 0));
    return SUB(minus_z, EXP(minus_z));
}

static Real gumbel_tail(Graph *g, const Real *x, bool upper) {
    Real minus_z = tail_point(g, x, true);
    return upper ? LOG_INV_CLOGLOG(minus_z) : NEG(EXP(minus_z));
}

static Real gumbel_draw(Graph *g, const Real *x) {
    return rescale(g, x, NEG(LOG(draw_exponential(g))));
}

static Real skew_normal_density(Graph *g, Element *at) {
    Real z = location_scale(g, at, M_LN2 - LOG_SQRT_2PI);
    return SUB(LOG_PHI(MUL(at->x[3], z)), MUL(0.5, SQUARE(z)));
}

static double evaluate_skew_normal_tail(const double *x, unsigned wanted, double *partials) {
    return skew_normal_log_cdf(x[0], x[1], wanted ? partials : NULL);
}

static Real skew_normal_tail(Graph *g, const Real *x, bool upper) {
    static const Primitive tail = {2, .evaluate = evaluate_skew_normal_tail};
    return APPLY(tail, tail_point(g, x, upper), mirrored(g, x[3], upper));
}

/* (alpha |U| + V) / sqrt(1 + alpha^2), for normal U and V. */
static Real skew_normal_draw(Graph *g, const Real *x) {
    Real folded = MUL(x[3], ABS(draw_normal(g)));
    return rescale(g, x, DIV(ADD(folded, draw_normal(g)), SQRT(ADD(1, SQUARE(x[3])))));
}

/* The log of the density over lambda, which is also Phi(z) less the distribution function. */
static Real exp_mod_normal_lag(Graph *g, const Real *x, Real z) {
    Real k = MUL(x[2], x[3]);
    return ADD(MUL(k, SUB(MUL(0.5, k), z)), LOG_PHI(SUB(z, k)));
}

static Real exp_mod_normal_density(Graph *g, Element *at) {
    return ADD(LOG(at->x[3]), exp_mod_normal_lag(g, at->x, tail_point(g, at->x, false)));
}

static Real exp_mod_normal_tail(Graph *g, const Real *x, bool upper) {
    Real z = tail_point(g, x, false), lag = exp_mod_normal_lag(g, x, z);
    Real normal = LOG_PHI(mirrored(g, z, upper));
    return upper ? LOG_SUM_EXP(normal, lag) : ADD(normal, LOG1M_EXP(SUB(lag, normal)));
}

static Real exp_mod_normal_draw(Graph *g, const Real *x) {
    Real normal = normal_draw(g, x);
    return ADD(normal, DIV(draw_exponential(g), x[3]));
}

static const Univariate distributions[] = {
    {"normal",
     {REAL_IN("y", NOT_NAN), REAL_IN("mu", FINITE), REAL_IN("sigma", POSITIVE)},
     WITH_TAILS(normal, NOT_NAN)},
    {"std_normal", {REAL_IN("y", NOT_NAN)}, WITH_TAILS(std_normal, NOT_NAN)},
    {"student_t",
     {REAL_IN("y", NOT_NAN), POSITIVE("nu"), REAL_IN("mu", FINITE), POSITIVE("sigma")},
     WITH_TAILS(student_t, NOT_NAN)},
    {"cauchy",
     {REAL_IN("y", NOT_NAN), REAL_IN("mu", FINITE), POSITIVE("sigma")},
     WITH_TAILS(cauchy, NOT_NAN)},
    {"double_exponential",
     {REAL_IN("y", FINITE), REAL_IN("mu", FINITE), POSITIVE("sigma")},
     WITH_TAILS(double_exponential, NOT_NAN)},
    {"skew_double_exponential",
     {REAL_IN("y", NOT_NAN), REAL_IN("mu", FINITE), POSITIVE("sigma"), REAL_IN("tau", UNIT)},
     WITH_TAILS(skew_double_exponential, NOT_NAN)},
    {"logistic",
     {REAL_IN("y", FINITE), REAL_IN("mu", FINITE), POSITIVE("sigma")},
     WITH_TAILS(logistic, NOT_NAN)},
    {"gumbel",
     {REAL_IN("y", NOT_NAN), REAL_IN("mu", FINITE), REAL_IN("beta", POSITIVE)},
     WITH_TAILS(gumbel, NOT_NAN)},
    {"skew_normal",
     {REAL_IN("y", NOT_NAN), REAL_IN("xi", FINITE), REAL_IN("omega", POSITIVE),
      REAL_IN("alpha", FINITE)},
     WITH_TAILS(skew_normal, NOT_NAN)},
    {"exp_mod_normal",
     {REAL_IN("y", NOT_NAN), REAL_IN("mu", FINITE), POSITIVE("sigma"), POSITIVE("lambda")},
     WITH_TAILS(exp_mod_normal, NOT_NAN)},
};

const Family UNBOUNDED_FAMILY = {distributions, COUNT_OF(distributions)};
