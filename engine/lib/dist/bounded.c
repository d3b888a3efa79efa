/* Continuous distributions on an interval or a circle. */
#include "lib/dist/univariate.h"

#include "math/random.h"

static Real uniform_density(Graph *g, Element *at) {
    Real y = at->x[0], low = at->x[1], high = at->x[2];
    if (PARAMETERS_CHANGED(at))
        at->norm = NEG(LOG(SUB(high, low)));
    return SELECT(LESS(y, low), -INFINITY, SELECT(LESS(high, y), -INFINITY, 0));
}

static Real uniform_tail(Graph *g, const Real *x, bool upper) {
    Real below = SUB(x[0], x[1]), above = SUB(x[2], x[0]);
    Real odds_against = upper ? DIV(below, above) : DIV(above, below);
    return tail_between(g, x[0], x[1], x[2], upper, NEG(LOG1P(odds_against)));
}

static Real uniform_draw(Graph *g, const Real *x) {
    return ADD(x[1], MUL(SUB(x[2], x[1]), draw_uniform(g)));
}

static Real beta_term(Graph *g, Element *at, Real a, Real b) {
    if (PARAMETERS_CHANGED(at))
        at->norm = NEG(LOG_BETA(a, b));
    return ADD(log_power(g, SUB(a, 1), LOG(at->x[0])), log_power(g, SUB(b, 1), LOG1M(at->x[0])));
}

static Real beta_density(Graph *g, Element *at) {
    return beta_term(g, at, at->x[1], at->x[2]);
}

static Real beta_tail(Graph *g, const Real *x, bool upper) {
    return LOG_INC_BETA(x[1], x[2], LOGIT(x[0]), upper);
}

static Real beta_draw(Graph *g, const Real *x) {
    return INV_LOGIT(draw_beta_logit(g, x[1], x[2]));
}

/* From (y, mu, kappa) to (y, alpha, beta). */
static const Real *with_shapes(Graph *g, const Real *x, Real *out) {
    out[0] = x[0];
    out[1] = MUL(x[1], x[2]);
    out[2] = MUL(SUB(1, x[1]), x[2]);
    return out;
}

static Real beta_proportion_density(Graph *g, Element *at) {
    Real x[3];
    with_shapes(g, at->x, x);
    return beta_term(g, at, x[1], x[2]);
}

static Real beta_proportion_tail(Graph *g, const Real *x, bool upper) {
    Real shapes[3];
    return beta_tail(g, with_shapes(g, x, shapes), upper);
}

static Real beta_proportion_draw(Graph *g, const Real *x) {
    Real shapes[3];
    return beta_draw(g, with_shapes(g, x, shapes));
}

/* The log of the integral of exp(kappa (cos t - 1)) around the circle. */
static Real von_mises_log_total(Graph *g, Real kappa) {
    return ADD(2 * LOG_SQRT_2PI, LOG_BESSEL_I_SCALED(0, kappa));
}

/* cos t - 1 = -2 sin^2 (t / 2), which does not cancel. */
static Real von_mises_density(Graph *g, Element *at) {
    if (CHANGED(at, 2))
        at->norm = NEG(von_mises_log_total(g, at->x[2]));
    return MUL(-2, MUL(at->x[2], SQUARE(UNARY(SIN, MUL(0.5, SUB(at->x[0], at->x[1]))))));
}

static double evaluate_arc(const double *x, unsigned wanted, double *partials) {
    return von_mises_log_arc(x[0], x[1], x[2], wanted ? partials : NULL);
}

/* The circle is cut at -pi, wherever mu is. */
static Real von_mises_tail(Graph *g, const Real *x, bool upper) {
    static const Primitive arc = {3, .evaluate = evaluate_arc};
    check_real(g, "kappa", x[2], DOMAIN_POSITIVE);
    Real angle = SUB(x[0], x[1]);
    Real below = APPLY(arc, SUB(-M_PI, x[1]), angle, x[2]);
    Real above = APPLY(arc, angle, SUB(M_PI, x[1]), x[2]);
    return NEG(SOFTPLUS(upper ? SUB(below, above) : SUB(above, below)));
}

/* As in Stan, draws lie within pi of mu, once that is reduced to [0, 2 pi). */
static double next_von_mises(Rng *rng, const double *x) {
    return x[0] - 2 * M_PI * floor(x[0] / (2 * M_PI)) + random_von_mises(rng, x[1]);
}

static Real von_mises_draw(Graph *g, const Real *x) {
    static const Primitive von_mises = {2, .draw = next_von_mises};
    return APPLY(von_mises, x[1], x[2]);
}

static const Univariate distributions[] = {
    {"uniform",
     {REAL_IN("y", NOT_NAN), REAL_IN("alpha", FINITE), REAL_IN("beta", FINITE)},
     WITH_TAILS(uniform, NOT_NAN),
     .order = {.low = 1, .high = 2, .strict = true}},
    {"beta", {REAL_IN("theta", UNIT), POSITIVE("alpha"), POSITIVE("beta")}, WITH_TAILS(beta, UNIT)},
    {"beta_proportion",
     {REAL_IN("theta", UNIT), REAL_IN("mu", OPEN_UNIT), POSITIVE("kappa")},
     WITH_TAILS(beta_proportion, UNIT),
     .omitted = 1 << FORM_CDF},
    {"von_mises",
     {REAL_IN("y", FINITE), REAL_IN("mu", FINITE), REAL_IN("kappa", NONNEGATIVE_FINITE)},
     WITH_TAILS(von_mises, ANGLE)},
};

const Family BOUNDED_FAMILY = {distributions, COUNT_OF(distributions)};
