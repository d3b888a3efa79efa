/* Continuous distributions with a lower bound. */
#include "lib/dist/univariate.h"

static Real impossible_if(Graph *g, Real condition, Real log_density) {
    return SELECT(condition, -INFINITY, log_density);
}

static Real lognormal_density(Graph *g, Element *at) {
    Real y = at->x[0], log_y = LOG(y), sigma = at->x[2];
    if (CHANGED(at, 2)) {
        at->norm = SUB(-LOG_SQRT_2PI, LOG(sigma));
        at->kept = INV(SQUARE(sigma));
    }
    /* At 0 the square is infinite, and must not meet another infinity. */
    return SUB(MUL(-0.5, SCALED_SQUARE(SUB(log_y, at->x[1]), at->kept)), SELECT(y, log_y, 0));
}

static Real lognormal_tail(Graph *g, const Real *x, bool upper) {
    return LOG_PHI(MUL(upper ? -1 : 1, MUL(SUB(LOG(x[0]), x[1]), INV(x[2]))));
}

static Real lognormal_draw(Graph *g, const Real *x) {
    return EXP(ADD(x[1], MUL(x[2], draw_normal(g))));
}

static Real exponential_density(Graph *g, Element *at) {
    if (CHANGED(at, 1))
        at->norm = LOG(at->x[1]);
    return NEG(MUL(at->x[1], at->x[0]));
}

/* From the log of the upper tail. */
static Real from_survival(Graph *g, Real log_survival, bool upper) {
    return upper ? log_survival : LOG1M_EXP(log_survival);
}

static Real exponential_tail(Graph *g, const Real *x, bool upper) {
    return from_survival(g, NEG(MUL(x[1], x[0])), upper);
}

static Real exponential_draw(Graph *g, const Real *x) {
    return DIV(draw_exponential(g), x[1]);
}

static void set_gamma_norm(Graph *g, Element *at, Real shape, Real rate) {
    if (CHANGED(at, 1))
        at->kept = LOG_GAMMA(shape);
    if (PARAMETERS_CHANGED(at))
        at->norm = SUB(MUL(shape, LOG(rate)), at->kept);
}

static Real gamma_term(Graph *g, Element *at, Real shape, Real rate) {
    set_gamma_norm(g, at, shape, rate);
    return SUB(log_power(g, SUB(shape, 1), LOG(at->x[0])), MUL(rate, at->x[0]));
}

static Real inv_gamma_term(Graph *g, Element *at, Real shape, Real scale) {
    Real y = at->x[0];
    set_gamma_norm(g, at, shape, scale);
    return impossible_if(g, LESS_EQUAL(y, 0),
                         NEG(ADD(MUL(ADD(shape, 1), LOG(y)), MUL(scale, INV(y)))));
}

static Real gamma_density(Graph *g, Element *at) {
    return gamma_term(g, at, at->x[1], at->x[2]);
}

static Real gamma_tail(Graph *g, const Real *x, bool upper) {
    return LOG_INC_GAMMA(x[1], MUL(x[2], x[0]), upper);
}

static Real gamma_draw(Graph *g, const Real *x) {
    return DIV(draw_gamma(g, x[1]), x[2]);
}

static Real chi_square_density(Graph *g, Element *at) {
    return gamma_term(g, at, MUL(0.5, at->x[1]), real_constant(0.5));
}

static Real chi_square_tail(Graph *g, const Real *x, bool upper) {
    return LOG_INC_GAMMA(MUL(0.5, x[1]), MUL(0.5, x[0]), upper);
}

static Real chi_square_draw(Graph *g, const Real *x) {
    return draw_chi_square(g, x[1]);
}

static Real inv_gamma_density(Graph *g, Element *at) {
    return inv_gamma_term(g, at, at->x[1], at->x[2]);
}

static Real inv_gamma_tail(Graph *g, const Real *x, bool upper) {
    return LOG_INC_GAMMA(x[1], DIV(x[2], x[0]), !upper);
}

static Real inv_gamma_draw(Graph *g, const Real *x) {
    return DIV(x[2], draw_gamma(g, x[1]));
}

static Real inv_chi_square_density(Graph *g, Element *at) {
    return inv_gamma_term(g, at, MUL(0.5, at->x[1]), real_constant(0.5));
}

static Real inv_chi_square_tail(Graph *g, const Real *x, bool upper) {
    return LOG_INC_GAMMA(MUL(0.5, x[1]), DIV(0.5, x[0]), !upper);
}

static Real inv_chi_square_draw(Graph *g, const Real *x) {
    return INV(draw_chi_square(g, x[1]));
}

/* nu s^2 / 2 */
static Real inv_gamma_scale(Graph *g, const Real *x) {
    return MUL(0.5, MUL(x[1], SQUARE(x[2])));
}

static Real scaled_inv_chi_square_density(Graph *g, Element *at) {
    return inv_gamma_term(g, at, MUL(0.5, at->x[1]), inv_gamma_scale(g, at->x));
}

static Real scaled_inv_chi_square_tail(Graph *g, const Real *x, bool upper) {
    return LOG_INC_GAMMA(MUL(0.5, x[1]), DIV(inv_gamma_scale(g, x), x[0]), !upper);
}

static Real scaled_inv_chi_square_draw(Graph *g, const Real *x) {
    return DIV(inv_gamma_scale(g, x), draw_gamma(g, MUL(0.5, x[1])));
}

static Real log_ratio(Graph *g, Real y, Real scale) {
    return SUB(LOG(y), LOG(scale));
}

/* The tails of a standard exponential variate, at e^t. */
static Real log_exponential_tail(Graph *g, Real t, bool upper) {
    return upper ? NEG(EXP(t)) : LOG_INV_CLOGLOG(t);
}

static Real weibull_density(Graph *g, Element *at) {
    Real y = at->x[0], alpha = at->x[1], ratio = log_ratio(g, y, at->x[2]);
    if (PARAMETERS_CHANGED(at))
        at->norm = log_ratio(g, alpha, at->x[2]);
    Real t = MUL(alpha, ratio);
    Real power = real_is(y, 0) ? log_power(g, SUB(alpha, 1), ratio) : SUB(t, ratio);
    return impossible_if(g, LESS(y, 0), SUB(power, EXP(t)));
}

static Real weibull_tail(Graph *g, const Real *x, bool upper) {
    return log_exponential_tail(g, MUL(x[1], log_ratio(g, x[0], x[2])), upper);
}

static Real weibull_draw(Graph *g, const Real *x) {
    return MUL(x[2], POW(draw_exponential(g), INV(x[1])));
}

static Real frechet_density(Graph *g, Element *at) {
    Real t = MUL(at->x[1], log_ratio(g, at->x[2], at->x[0]));
    return ADD(log_ratio(g, at->x[1], at->x[0]), SUB(t, EXP(t)));
}

static Real frechet_tail(Graph *g, const Real *x, bool upper) {
    return log_exponential_tail(g, MUL(x[1], log_ratio(g, x[2], x[0])), !upper);
}

static Real frechet_draw(Graph *g, const Real *x) {
    return DIV(x[2], POW(draw_exponential(g), INV(x[1])));
}

static Real rayleigh_density(Graph *g, Element *at) {
    if (CHANGED(at, 1)) {
        at->norm = MUL(-2, LOG(at->x[1]));
        at->kept = INV(SQUARE(at->x[1]));
    }
    return SUB(LOG(at->x[0]), MUL(0.5, MUL(SQUARE(at->x[0]), at->kept)));
}

static Real rayleigh_tail(Graph *g, const Real *x, bool upper) {
    return log_exponential_tail(g, SUB(MUL(2, log_ratio(g, x[0], x[1])), M_LN2), upper);
}

static Real rayleigh_draw(Graph *g, const Real *x) {
    return MUL(x[1], SQRT(MUL(2, draw_exponential(g))));
}

static Real loglogistic_density(Graph *g, Element *at) {
    Real t = MUL(at->x[2], log_ratio(g, at->x[0], at->x[1]));
    return ADD(log_ratio(g, at->x[2], at->x[0]), SUB(t, MUL(2, SOFTPLUS(t))));
}

static Real loglogistic_tail(Graph *g, const Real *x, bool upper) {
    return NEG(SOFTPLUS(MUL(upper ? 1 : -1, MUL(x[2], log_ratio(g, x[0], x[1])))));
}

static Real loglogistic_draw(Graph *g, const Real *x) {
    return MUL(x[1], EXP(DIV(draw_logistic(g), x[2])));
}

static Real pareto_density(Graph *g, Element *at) {
    Real y = at->x[0], y_min = at->x[1], alpha = at->x[2];
    if (PARAMETERS_CHANGED(at))
        at->norm = ADD(LOG(alpha), MUL(alpha, LOG(y_min)));
    return impossible_if(g, LESS(y, y_min), NEG(MUL(ADD(alpha, 1), LOG(y))));
}

static Real pareto_tail(Graph *g, const Real *x, bool upper) {
    Real log_survival = NEG(MUL(x[2], LOG(DIV(x[0], x[1]))));
    return tail_between(g, x[0], x[1], REAL(INFINITY), upper,
                        from_survival(g, log_survival, upper));
}

static Real pareto_draw(Graph *g, const Real *x) {
    return MUL(x[1], EXP(DIV(draw_exponential(g), x[2])));
}

static Real pareto_type_2_log_base(Graph *g, const Real *x) {
    return LOG1P(MUL(SUB(x[0], x[1]), INV(x[2])));
}

static Real pareto_type_2_density(Graph *g, Element *at) {
    if (CHANGED(at, 2) || CHANGED(at, 3))
        at->norm = log_ratio(g, at->x[3], at->x[2]);
    return NEG(MUL(ADD(at->x[3], 1), pareto_type_2_log_base(g, at->x)));
}

static Real pareto_type_2_tail(Graph *g, const Real *x, bool upper) {
    return from_survival(g, NEG(MUL(x[3], pareto_type_2_log_base(g, x))), upper);
}

static Real pareto_type_2_draw(Graph *g, const Real *x) {
    return ADD(x[1], MUL(x[2], EXPM1(DIV(draw_exponential(g), x[3]))));
}

/* The log density of the time u at which driftless Brownian motion between barriers one apart first
 * meets the one at distance w. Navarro and Fuss (2009) give a series for early times and one for
 * late; on either side of the switch, the terms left out are below 1e-14 of the sum. */
static Real first_passage(Graph *g, Real u, Real w) {
    const double switch_at = 0.35, decay = -0.5 * M_PI * M_PI;
    Real rate = INV(u), early = w, late = UNARY(SIN, MUL(M_PI, w));
    for (int k = -2; k <= 2; k += k == -1 ? 2 : 1)
        early = ADD(early, MUL(ADD(w, 2 * k), EXP(MUL(MUL(-2 * k, ADD(w, k)), rate))));
    for (int k = 2; k <= 4; k++)
        late =
            ADD(late, MUL(MUL(k, UNARY(SIN, MUL(k * M_PI, w))), EXP(MUL((k * k - 1) * decay, u))));
    Real early_front = SUM(REAL(-LOG_SQRT_2PI), MUL(-1.5, LOG(u)), MUL(-0.5, MUL(SQUARE(w), rate)));
    Real is_early = LESS(u, switch_at);
    return ADD(SELECT(is_early, early_front, ADD(LOG_PI, MUL(decay, u))),
               LOG(SELECT(is_early, early, late)));
}

/* At the upper barrier. */
static Real wiener_density(Graph *g, Element *at) {
    Real time = SUB(at->x[0], at->x[2]), alpha = at->x[1], w = SUB(1, at->x[3]), delta = at->x[4];
    if (CHANGED(at, 1)) {
        at->norm = MUL(-2, LOG(alpha));
        at->kept = INV(SQUARE(alpha));
    }
    Real drift = MUL(delta, SUB(MUL(alpha, w), MUL(0.5, MUL(delta, time))));
    return ADD(drift, first_passage(g, MUL(time, at->kept), w));
}

#define FROM_ZERO(prefix) WITH_TAILS(prefix, NONNEGATIVE), .positive = true

static const Univariate distributions[] = {
    {"lognormal",
     {REAL_IN("y", NONNEGATIVE), REAL_IN("mu", FINITE), POSITIVE("sigma")},
     FROM_ZERO(lognormal)},
    {"exponential", {REAL_IN("y", NONNEGATIVE), POSITIVE("beta")}, FROM_ZERO(exponential)},
    {"gamma", {POSITIVE("y"), POSITIVE("alpha"), POSITIVE("beta")}, FROM_ZERO(gamma)},
    {"chi_square", {REAL_IN("y", NONNEGATIVE), POSITIVE("nu")}, FROM_ZERO(chi_square)},
    {"inv_gamma",
     {REAL_IN("y", NOT_NAN), POSITIVE("alpha"), POSITIVE("beta")},
     FROM_ZERO(inv_gamma)},
    {"inv_chi_square", {REAL_IN("y", NOT_NAN), POSITIVE("nu")}, FROM_ZERO(inv_chi_square)},
    {"scaled_inv_chi_square",
     {REAL_IN("y", NOT_NAN), POSITIVE("nu"), POSITIVE("sigma")},
     FROM_ZERO(scaled_inv_chi_square)},
    {"weibull", {REAL_IN("y", FINITE), POSITIVE("alpha"), POSITIVE("sigma")}, FROM_ZERO(weibull)},
    {"frechet",
     {REAL_IN("y", POSITIVE), POSITIVE("alpha"), POSITIVE("sigma")},
     WITH_TAILS(frechet, POSITIVE)},
    {"rayleigh", {REAL_IN("y", POSITIVE), REAL_IN("sigma", POSITIVE)}, FROM_ZERO(rayleigh)},
    {"loglogistic",
     {POSITIVE("y"), POSITIVE("alpha"), POSITIVE("beta")},
     FROM_ZERO(loglogistic),
     .omitted = 1 << FORM_LCDF | 1 << FORM_LCCDF},
    {"pareto", {REAL_IN("y", NOT_NAN), POSITIVE("y_min"), POSITIVE("alpha")}, FROM_ZERO(pareto)},
    {"pareto_type_2",
     {REAL_IN("y", NOT_NAN), REAL_IN("mu", NOT_NAN), POSITIVE("lambda"), POSITIVE("alpha")},
     WITH_TAILS(pareto_type_2, NONNEGATIVE),
     .order = {.low = 1, .high = 0}},
    {"wiener",
     {POSITIVE("y"), POSITIVE("alpha"), REAL_IN("tau", NONNEGATIVE_FINITE),
      REAL_IN("beta", OPEN_UNIT), REAL_IN("delta", FINITE)},
     wiener_density,
     .order = {.low = 2, .high = 0, .strict = true}},
};

const Family POSITIVE_FAMILY = {distributions, COUNT_OF(distributions)};
