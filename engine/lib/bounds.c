#include "lib/bounds.h"

#include "lib/check.h"
#include "lib/formula.h"

#include <math.h>

typedef struct {
    Real value, log_jacobian;
} Image;

static Image choose(Graph *g, Real condition, Image then, Image otherwise) {
    return (Image){SELECT(condition, then.value, otherwise.value),
                   SELECT(condition, then.log_jacobian, otherwise.log_jacobian)};
}

static Image between(Graph *g, Real y, Real lower, Real upper) {
    Real width = SUB(upper, lower);
    return (Image){ADD(lower, MUL(width, INV_LOGIT(y))),
                   ADD(LOG(width), SUB(y, MUL(2, SOFTPLUS(y))))};
}

/* Each case overrides the one before it; those that constants rule out are not built. */
Real bounds_apply(Graph *g, Real y, Real lower, Real upper, Real *log_jacobian) {
    Real has_lower = SUB(1, EQUAL(lower, -INFINITY)), has_upper = SUB(1, EQUAL(upper, INFINITY));
    Real has_both = MUL(has_lower, has_upper);
    Image image = {y, REAL(0)};
    if (!real_is(has_lower, 0) && !real_is(has_upper, 1))
        image = choose(g, has_lower, (Image){ADD(lower, EXP(y)), y}, image);
    if (!real_is(has_upper, 0) && !real_is(has_lower, 1))
        image = choose(g, has_upper, (Image){SUB(upper, EXP(y)), y}, image);
    if (!real_is(has_both, 0)) {
        check_less(g, "the lower bound", lower, "the upper bound", upper);
        image = choose(g, has_both, between(g, y, lower, upper), image);
    }
    *log_jacobian = image.log_jacobian;
    return image.value;
}

Real bounds_remove(Graph *g, Real x, Real lower, Real upper) {
    Real no_lower = EQUAL(lower, -INFINITY), no_upper = EQUAL(upper, INFINITY);
    Real above = LOG(SUB(x, lower)), below = LOG(SUB(upper, x));
    return SELECT(no_lower, SELECT(no_upper, x, below), SELECT(no_upper, above, SUB(above, below)));
}

static void check_affine(Graph *g, Real offset, Real multiplier) {
    check_real(g, "the offset", offset, DOMAIN_FINITE);
    check_real(g, "the multiplier", multiplier, DOMAIN_POSITIVE_FINITE);
}

Real affine_apply(Graph *g, Real y, Real offset, Real multiplier, Real *log_jacobian) {
    check_affine(g, offset, multiplier);
    *log_jacobian = LOG(multiplier);
    return ADD(offset, MUL(multiplier, y));
}

Real affine_remove(Graph *g, Real x, Real offset, Real multiplier) {
    check_affine(g, offset, multiplier);
    return DIV(SUB(x, offset), multiplier);
}
