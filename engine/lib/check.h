/* Checks of arguments and declared variables. A constant that fails is rejected with a message
 * such as "sigma[2] is -1, but must be positive"; a symbol is checked at every evaluation. The
 * arena serves scratch and messages, and nothing is formatted unless a check fails. */
#pragma once

#include "lib/value.h"

/* How far from exact a sum, a norm or a symmetry may be, as in Stan. */
#define CONSTRAINT_TOLERANCE 1e-8

typedef enum {
    DOMAIN_ANY, /* NaN too */
    DOMAIN_NOT_NAN,
    DOMAIN_FINITE,
    DOMAIN_POSITIVE,
    DOMAIN_POSITIVE_FINITE,
    DOMAIN_NONNEGATIVE,
    DOMAIN_NONNEGATIVE_FINITE,
    DOMAIN_UNIT,      /* [0, 1] */
    DOMAIN_OPEN_UNIT, /* (0, 1) */
    DOMAIN_COUNTING,  /* 1 or more */
    DOMAIN_ANGLE,     /* [-pi, pi] */
} Domain;

void check_real(Graph *, const char *name, Real x, Domain);
/* One cell, or every cell, of a scalar or container. */
void check_cell(Graph *, Arena *, const char *name, const Value *, int cell, Domain);
void check_cells(Graph *, Arena *, const char *name, const Value *, Domain);
/* low <= x <= high, for one Real or for every cell. */
void check_real_between(Graph *, const char *name, Real x, double low, double high);
void check_cells_between(Graph *, Arena *, const char *name, const Value *, double low,
                         double high);
/* Demands a < b, or a <= b, and answers as graph_require_range does. */
bool require_order(Graph *, Real a, Real b, bool strict);
/* x < bound, and x <= bound. */
void check_less(Graph *, const char *name, Real x, const char *bound_name, Real bound);
void check_at_most(Graph *, const char *name, Real x, const char *bound_name, Real bound);

/* These two are faults of the program: they fail, and do not reject. */
void check_same_size(Graph *, const char *what, int size, const char *other, int other_size);
void check_square(Graph *, const char *name, const Value *matrix);

/* Each of these takes a vector, a row vector, or an array of any rank of them. */
void check_simplex(Graph *, Arena *, const char *name, const Value *);
void check_unit_vector(Graph *, Arena *, const char *name, const Value *);
void check_ordered(Graph *, Arena *, const char *name, const Value *);
void check_positive_ordered(Graph *, Arena *, const char *name, const Value *);

/* Each of these takes a matrix or an array of any rank of them. */
void check_symmetric(Graph *, Arena *, const char *name, const Value *);
void check_lower_triangular(Graph *, Arena *, const char *name, const Value *);
/* Lower triangular, no wider than tall, with a positive diagonal. */
void check_cholesky_factor(Graph *, Arena *, const char *name, const Value *);
/* Also square, with rows of length 1. */
void check_cholesky_factor_corr(Graph *, Arena *, const char *name, const Value *);
/* Symmetric and positive definite. */
void check_cov_matrix(Graph *, Arena *, const char *name, const Value *);
/* Also with a unit diagonal. */
void check_corr_matrix(Graph *, Arena *, const char *name, const Value *);

/* The end of a message about x: empty, unless it comes from a variable that was never assigned. */
typedef struct {
    char text[64];
} Origin;
Origin check_origin(Real x);
