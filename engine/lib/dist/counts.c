/* Distributions of one integer. The variate is usually a constant, but it may be a draw. */
#include "lib/dist/univariate.h"

#include "math/random.h"

/* Stan's limit, which keeps draws within an int. */
#define MAX_POISSON_RATE 0x1p30

static Real tail_from_zero(Graph *g, Real n, Real high, bool upper, Real inside) {
    return tail_between(g, n, real_constant(0), high, upper, inside);
}

static Real bernoulli_density(Graph *g, Element *at) {
    Real y = at->x[0], theta = at->x[1];
    if (real_is_constant(y))
        return real_is(y, 1) ? LOG(theta) : LOG1M(theta);
    return SELECT(y, LOG(theta), LOG1M(theta));
}

static Real bernoulli_tail(Graph *g, const Real *x, bool upper) {
    return tail_from_zero(g, x[0], REAL(1), upper, upper ? LOG(x[1]) : LOG1M(x[1]));
}

static Real bernoulli_draw(Graph *g, const Real *x) {
    return LESS(draw_uniform(g), x[1]);
}

static Real bernoulli_logit_density(Graph *g, Element *at) {
    return NEG(BINARY(SOFTPLUS, at->x[1], SUB(1, MUL(2, at->x[0]))));
}

static Real bernoulli_logit_draw(Graph *g, const Real *x) {
    return LESS(draw_uniform(g), INV_LOGIT(x[1]));
}

static Real binomial_density(Graph *g, Element *at) {
    Real n = at->x[0], trials = at->x[1], theta = at->x[2];
    return SUM(LOG_CHOOSE(trials, n), log_count_power(g, n, LOG(theta)),
               log_count_power(g, SUB(trials, n), LOG1M(theta)));
}

static Real binomial_tail(Graph *g, const Real *x, bool upper) {
    Real inside = LOG_INC_BETA(ADD(x[0], 1), SUB(x[1], x[0]), LOGIT(x[2]), !upper);
    return tail_from_zero(g, x[0], x[1], upper, inside);
}

static Real binomial_draw(Graph *g, const Real *x) {
    return draw_binomial(g, x[1], x[2]);
}

/* n alpha - N softplus(alpha), counting the rarer outcome so that the two do not cancel. */
static Real binomial_logit_density(Graph *g, Element *at) {
    Real n = at->x[0], trials = at->x[1], alpha = at->x[2];
    if (real_is_constant(n) && real_is_constant(trials) && 2 * n.number > trials.number) {
        n = SUB(trials, n);
        alpha = NEG(alpha);
    }
    return SUM(LOG_CHOOSE(trials, n), MUL(n, alpha), NEG(MUL(trials, SOFTPLUS(alpha))));
}

static Real beta_binomial_density(Graph *g, Element *at) {
    Real n = at->x[0], trials = at->x[1], a = at->x[2], b = at->x[3];
    Real inside = SUM(LOG_CHOOSE(trials, n), LOG_RISING(a, n), LOG_RISING(b, SUB(trials, n)),
                      NEG(LOG_RISING(ADD(a, b), trials)));
    return SELECT(ADD(LESS(n, 0), LESS(trials, n)), -INFINITY, inside);
}

/* A tail near 1 is better found from the other one, where that is at hand. */
static Real sharper_tail(Graph *g, Real own, Real other) {
    return SELECT(LESS(other, -3), LOG1M_EXP(other), own);
}

/* log P(Y < count): p(k + 1) / p(k) = (k - N)(k + a) / ((k + 1)(k + 1 - N - b)). */
static Real beta_binomial_head(Graph *g, Real count, Real trials, Real a, Real b) {
    Real series[] = {NEG(trials), a, SUB(SUB(1, trials), b), REAL(1), count};
    return SUM(LOG_RISING(b, trials), NEG(LOG_RISING(ADD(a, b), trials)),
               real_series(g, 2, 1, series, true));
}

static Real beta_binomial_tail(Graph *g, const Real *x, bool upper) {
    Real below = beta_binomial_head(g, ADD(x[0], 1), x[1], x[2], x[3]);
    Real above = beta_binomial_head(g, SUB(x[1], x[0]), x[1], x[3], x[2]);
    Real inside = upper ? sharper_tail(g, above, below) : sharper_tail(g, below, above);
    return tail_from_zero(g, x[0], x[1], upper, inside);
}

static Real beta_binomial_draw(Graph *g, const Real *x) {
    return draw_binomial(g, x[1], INV_LOGIT(draw_beta_logit(g, x[2], x[3])));
}

static Real hypergeometric_density(Graph *g, Element *at) {
    Real n = at->x[0], draws = at->x[1], a = at->x[2], b = at->x[3];
    check_at_most(g, "n", n, "a", a);
    check_at_most(g, "N - n", SUB(draws, n), "b", b);
    return SUM(LOG_CHOOSE(a, n), LOG_CHOOSE(b, SUB(draws, n)), NEG(LOG_CHOOSE(ADD(a, b), draws)));
}

static double next_hypergeometric(Rng *rng, const double *x) {
    return random_hypergeometric(rng, x[0], x[1], x[2]);
}

static Real hypergeometric_draw(Graph *g, const Real *x) {
    static const Primitive hypergeometric = {3, .draw = next_hypergeometric};
    check_real(g, "N", x[1], DOMAIN_POSITIVE);
    check_real(g, "a", x[2], DOMAIN_POSITIVE);
    check_real(g, "b", x[3], DOMAIN_POSITIVE);
    check_at_most(g, "N", x[1], "a + b", ADD(x[2], x[3]));
    return APPLY(hypergeometric, x[1], x[2], x[3]);
}

static Real range_size(Graph *g, const Real *x) {
    return ADD(SUB(x[2], x[1]), 1);
}

static Real discrete_range_density(Graph *g, Element *at) {
    const Real *x = at->x;
    return SELECT(ADD(LESS(x[0], x[1]), LESS(x[2], x[0])), -INFINITY, NEG(LOG(range_size(g, x))));
}

static Real discrete_range_tail(Graph *g, const Real *x, bool upper) {
    Real count = upper ? SUB(x[2], x[0]) : ADD(SUB(x[0], x[1]), 1);
    return tail_between(g, x[0], x[1], x[2], upper, LOG(DIV(count, range_size(g, x))));
}

static double next_below(Rng *rng, const double *x) {
    return floor(rng_uniform(rng) * x[0]);
}

static Real discrete_range_draw(Graph *g, const Real *x) {
    static const Primitive below = {1, .draw = next_below};
    return ADD(x[1], APPLY(below, range_size(g, x)));
}

static Real poisson_term(Graph *g, Real n, Real rate, Real log_rate) {
    if (real_is(rate, INFINITY))
        return real_constant(-INFINITY);
    return SUB(log_count_power(g, n, log_rate), ADD(rate, LOG_FACTORIAL(n)));
}

static Real poisson_density(Graph *g, Element *at) {
    return poisson_term(g, at->x[0], at->x[1], LOG(at->x[1]));
}

static Real poisson_log_density(Graph *g, Element *at) {
    return poisson_term(g, at->x[0], EXP(at->x[1]), at->x[1]);
}

static Real poisson_tail(Graph *g, const Real *x, bool upper) {
    return tail_from_zero(g, x[0], REAL(INFINITY), upper,
                          LOG_INC_GAMMA(ADD(x[0], 1), x[1], !upper));
}

static double next_poisson(Rng *rng, const double *x) {
    return random_poisson(rng, x[0]);
}

static Real draw_poisson(Graph *g, const char *name, Real rate) {
    static const Primitive poisson = {1, .draw = next_poisson};
    check_real_between(g, name, rate, 0, MAX_POISSON_RATE);
    return APPLY(poisson, rate);
}

static Real poisson_draw(Graph *g, const Real *x) {
    check_real(g, "lambda", x[1], DOMAIN_POSITIVE);
    return draw_poisson(g, "lambda", x[1]);
}

static Real poisson_log_draw(Graph *g, const Real *x) {
    return draw_poisson(g, "exp(alpha)", EXP(x[1]));
}

/* The negative binomials are Poisson with a gamma rate; `scale` is the mean over the shape. */
static Real gamma_poisson_draw(Graph *g, Real shape, Real scale) {
    return draw_poisson(g, "the Poisson rate that was drawn", MUL(scale, draw_gamma(g, shape)));
}

static Real gamma_poisson_tail(Graph *g, Real n, Real shape, Real log_inverse_scale, bool upper) {
    return tail_from_zero(g, n, REAL(INFINITY), upper,
                          LOG_INC_BETA(shape, ADD(n, 1), log_inverse_scale, upper));
}

static Real neg_binomial_density(Graph *g, Element *at) {
    Real n = at->x[0], alpha = at->x[1], beta = at->x[2];
    if (PARAMETERS_CHANGED(at))
        at->norm = NEG(MUL(alpha, LOG1P(INV(beta))));
    return SUB(LOG_RISING(alpha, n), ADD(LOG_FACTORIAL(n), MUL(n, LOG1P(beta))));
}

static Real neg_binomial_tail(Graph *g, const Real *x, bool upper) {
    return gamma_poisson_tail(g, x[0], x[1], LOG(x[2]), upper);
}

static Real neg_binomial_draw(Graph *g, const Real *x) {
    return gamma_poisson_draw(g, x[1], INV(x[2]));
}

/* `spread` is log(1 + mu / phi). As phi grows each term tends to one of the Poisson's, or to 0. */
static Real neg_binomial_2_term(Graph *g, Real n, Real log_mu, Real phi, Real spread) {
    Real ratio = real_is(n, 0) || real_is(n, 1) ? real_constant(0) : LOG_GAMMA_RATIO(phi, n);
    return SUM(ratio, NEG(LOG_FACTORIAL(n)), MUL(n, SUB(log_mu, spread)), NEG(MUL(phi, spread)));
}

static Real neg_binomial_2_density(Graph *g, Element *at) {
    Real mu = at->x[1], phi = at->x[2];
    if (CHANGED(at, 2))
        at->kept = INV(phi);
    return neg_binomial_2_term(g, at->x[0], LOG(mu), phi, LOG1P(MUL(mu, at->kept)));
}

static Real neg_binomial_2_tail(Graph *g, const Real *x, bool upper) {
    return gamma_poisson_tail(g, x[0], x[2], SUB(LOG(x[2]), LOG(x[1])), upper);
}

static Real neg_binomial_2_draw(Graph *g, const Real *x) {
    return gamma_poisson_draw(g, x[2], DIV(x[1], x[2]));
}

static Real neg_binomial_2_log_density(Graph *g, Element *at) {
    Real eta = at->x[1], phi = at->x[2];
    if (CHANGED(at, 2))
        at->kept = LOG(phi);
    return neg_binomial_2_term(g, at->x[0], eta, phi, SOFTPLUS(SUB(eta, at->kept)));
}

static Real neg_binomial_2_log_draw(Graph *g, const Real *x) {
    return gamma_poisson_draw(g, x[2], DIV(EXP(x[1]), x[2]));
}

/* log P(Y = 0) */
static Real beta_neg_binomial_zero(Graph *g, Real r, Real a, Real b) {
    return SUB(LOG_RISING(a, r), LOG_RISING(ADD(a, b), r));
}

static Real beta_neg_binomial_density(Graph *g, Element *at) {
    Real n = at->x[0], r = at->x[1], a = at->x[2], b = at->x[3];
    if (PARAMETERS_CHANGED(at))
        at->norm = beta_neg_binomial_zero(g, r, a, b);
    return SUB(ADD(LOG_RISING(r, n), LOG_RISING(b, n)),
               ADD(LOG_FACTORIAL(n), LOG_RISING(SUM(r, a, b), n)));
}

/* log P(X < Y) for X ~ beta(a, b) and Y ~ beta(c, d): the power series of I_y(a, b), averaged over
 * Y. Its terms fall as k^-(d + 1). */
static Real beta_race(Graph *g, Real a, Real b, Real c, Real d, Real terms) {
    Real series[] = {REAL(1), ADD(a, b), ADD(a, c), ADD(a, 1), SUM(a, b, c, d), REAL(1), terms};
    Real first = SUB(LOG_BETA(ADD(a, c), ADD(b, d)), SUM(LOG(a), LOG_BETA(a, b), LOG_BETA(c, d)));
    return ADD(first, real_series(g, 3, 2, series, true));
}

/* The lower tail is a finite sum. The upper one is a race of beta(alpha, beta) with beta(r, n + 1),
 * or its mirror image, whichever converges sooner; it is summed only where it is small. */
static Real beta_neg_binomial_tail(Graph *g, const Real *x, bool upper) {
    Real count = ADD(x[0], 1), r = x[1], a = x[2], b = x[3];
    Real series[] = {r, b, SUM(r, a, b), REAL(1), count};
    Real below = ADD(beta_neg_binomial_zero(g, r, a, b), real_series(g, 2, 1, series, true));
    Real rough = LESS(below, -1e-4), mirror = LESS(count, a);
    Real race = beta_race(g, SELECT(mirror, count, a), SELECT(mirror, r, b), SELECT(mirror, b, r),
                          SELECT(mirror, a, count), SELECT(rough, 1, INFINITY));
    Real use_race = SELECT(rough, 0, LESS(race, 0));
    Real inside =
        upper ? SELECT(use_race, race, LOG1M_EXP(below)) : SELECT(use_race, LOG1M_EXP(race), below);
    return tail_from_zero(g, x[0], REAL(INFINITY), upper, inside);
}

static Real beta_neg_binomial_draw(Graph *g, const Real *x) {
    return gamma_poisson_draw(g, x[1], EXP(draw_beta_logit(g, x[3], x[2])));
}

static Real yule_simon_density(Graph *g, Element *at) {
    return ADD(LOG(at->x[1]), LOG_BETA(at->x[0], ADD(at->x[1], 1)));
}

static Real yule_simon_tail(Graph *g, const Real *x, bool upper) {
    Real above = ADD(LOG(x[0]), LOG_BETA(x[0], ADD(x[1], 1)));
    return tail_between(g, x[0], REAL(1), REAL(INFINITY), upper, upper ? above : LOG1M_EXP(above));
}

/* Geometric, with a chance of success of exp(-E / alpha) for an exponential E. */
static Real yule_simon_draw(Graph *g, const Real *x) {
    return ADD(1, gamma_poisson_draw(g, REAL(1), EXPM1(DIV(draw_exponential(g), x[1]))));
}

#define COUNT(name) INT_IN(name, NONNEGATIVE)
#define AT_MOST_TRIALS .order = {.low = 0, .high = 1, .density_only = true}

static const Univariate distributions[] = {
    {"bernoulli", {INT_IN("y", UNIT), REAL_IN("theta", UNIT)}, WITH_TAILS(bernoulli, ANY)},
    {"bernoulli_logit", {INT_IN("y", UNIT), REAL_IN("alpha", NOT_NAN)}, WITH_DRAW(bernoulli_logit)},
    {"binomial",
     {COUNT("n"), COUNT("N"), REAL_IN("theta", UNIT)},
     WITH_TAILS(binomial, ANY),
     AT_MOST_TRIALS},
    {"binomial_logit",
     {COUNT("n"), COUNT("N"), REAL_IN("alpha", FINITE)},
     binomial_logit_density,
     AT_MOST_TRIALS},
    {"beta_binomial",
     {INT_IN("n", ANY), COUNT("N"), POSITIVE("alpha"), POSITIVE("beta")},
     WITH_TAILS(beta_binomial, ANY)},
    {"hypergeometric",
     {COUNT("n"), COUNT("N"), COUNT("a"), COUNT("b")},
     WITH_DRAW(hypergeometric),
     AT_MOST_TRIALS,
     .scalar_only = true},
    {"discrete_range",
     {INT_IN("y", ANY), INT_IN("l", ANY), INT_IN("u", ANY)},
     WITH_TAILS(discrete_range, ANY),
     .order = {.low = 1, .high = 2}},
    {"poisson", {COUNT("n"), REAL_IN("lambda", NONNEGATIVE)}, WITH_TAILS(poisson, ANY)},
    {"poisson_log", {COUNT("n"), REAL_IN("alpha", NOT_NAN)}, WITH_DRAW(poisson_log)},
    {"neg_binomial",
     {COUNT("n"), POSITIVE("alpha"), POSITIVE("beta")},
     WITH_TAILS(neg_binomial, ANY)},
    {"neg_binomial_2",
     {COUNT("n"), POSITIVE("mu"), POSITIVE("phi")},
     WITH_TAILS(neg_binomial_2, ANY)},
    {"neg_binomial_2_log",
     {COUNT("n"), REAL_IN("eta", FINITE), POSITIVE("phi")},
     WITH_DRAW(neg_binomial_2_log)},
    {"beta_neg_binomial",
     {COUNT("n"), POSITIVE("r"), POSITIVE("alpha"), POSITIVE("beta")},
     WITH_TAILS(beta_neg_binomial, ANY)},
    {"yule_simon", {INT_IN("n", COUNTING), POSITIVE("alpha")}, WITH_TAILS(yule_simon, ANY)},
};

const Family COUNT_FAMILY = {distributions, COUNT_OF(distributions)};
