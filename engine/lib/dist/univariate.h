/* A distribution of one scalar. From one definition this makes its rows in the library, with their
 * signatures, broadcasting, and checks of sizes and domains. */
#pragma once

#include "lib/check.h"
#include "lib/library.h"
#include "lib/primitives.h"

enum { MAX_ARGUMENTS = 5 };

typedef enum { FORM_DENSITY, FORM_CDF, FORM_LCDF, FORM_LCCDF, FORM_RNG, FORM_COUNT } Form;

typedef struct {
    const char *name;
    Domain domain; /* generators also want their parameters finite */
    bool integer;
} Argument;

/* One element of a vectorised density. */
typedef struct {
    Real x[MAX_ARGUMENTS]; /* the variate, then the parameters */
    unsigned changed;      /* bit i: x[i] is not what it was at the element before */
    /* These two last from one element to the next, so a density need only set them when what they
     * depend on has changed. `norm` is added to each element's result. */
    Real norm, kept;
} Element;

#define CHANGED(at, i) ((at)->changed >> (i)&1)
#define PARAMETERS_CHANGED(at) ((at)->changed >> 1)

typedef struct {
    const char *name;
    Argument arguments[MAX_ARGUMENTS];
    Real (*log_density)(Graph *, Element *);
    /* Optional: log P(Y <= x[0]), or log P(Y > x[0]) if `upper`. */
    Real (*log_tail)(Graph *, const Real *x, bool upper);
    /* Optional; x[0] is not set. */
    Real (*draw)(Graph *, const Real *x);
    Domain tail_domain; /* of the variate, in log_tail */
    /* x[low] <= x[high], unless the two indexes are equal. */
    struct {
        int low, high;
        bool strict, density_only;
    } order;
    bool positive;    /* all mass lies above 0 */
    bool scalar_only; /* not vectorised */
    unsigned omitted; /* bits of the Forms that Stan lacks */
} Univariate;

/* Shorthand for the tables of distributions. */
#define REAL_IN(name, domain) \
    { name, DOMAIN_##domain, false }
#define INT_IN(name, domain) \
    { name, DOMAIN_##domain, true }
#define POSITIVE(name) REAL_IN(name, POSITIVE_FINITE)
#define WITH_DRAW(prefix) .log_density = prefix##_density, .draw = prefix##_draw
#define WITH_TAILS(prefix, domain)                                                     \
    .log_density = prefix##_density, .log_tail = prefix##_tail, .draw = prefix##_draw, \
    .tail_domain = DOMAIN_##domain

typedef struct {
    const Univariate *items;
    size_t count;
} Family;

extern const Family UNBOUNDED_FAMILY, POSITIVE_FAMILY, BOUNDED_FAMILY, COUNT_FAMILY;

/* By the first `length` characters of the name; NULL if there is none. */
const Univariate *univariate_named(const char *name, size_t length);
/* NULL if the distribution lacks that form. */
const char *univariate_suffix(const Univariate *, Form);
Function univariate_row(Arena *, const Univariate *, Form);

/* What the row of that form returns, given other arguments than the call's own. */
Value univariate_apply(const Call *, const Univariate *, Form, const Value *args);

/* A log tail that is `inside` for low <= y < high, and certain or impossible elsewhere. */
Real tail_between(Graph *, Real y, Real low, Real high, bool upper, Real inside);
