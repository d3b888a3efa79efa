/* Shorthand for the library's formulas. Arguments are Reals or C numbers, and a Graph named `g`
 * must be in scope. Each argument is evaluated once, in no fixed order: give draws a line each. */
#pragma once

#include "graph/graph.h"

static inline Real real_itself(Real x) {
    return x;
}

#define REAL(x) _Generic((x), Real : real_itself, default : real_constant)(x)

#define ADD(a, b) real_add(g, REAL(a), REAL(b))
#define SUB(a, b) real_sub(g, REAL(a), REAL(b))
#define MUL(a, b) real_mul(g, REAL(a), REAL(b))
#define DIV(a, b) real_div(g, REAL(a), REAL(b))
#define NEG(x) real_mul(g, real_constant(-1), REAL(x))
/* Of Reals only. */
#define SUM(...) real_sum(g, (Real[]){__VA_ARGS__}, sizeof((Real[]){__VA_ARGS__}) / sizeof(Real))
#define APPLY(primitive, ...) real_primitive(g, &(primitive), (Real[]){__VA_ARGS__})

#define UNARY(op, x) real_unary(g, OP_##op, REAL(x))
#define BINARY(op, x, y) real_binary(g, OP_##op, REAL(x), REAL(y))

#define INV(x) UNARY(INV, x)
#define SQUARE(x) UNARY(SQUARE, x)
#define SQRT(x) UNARY(SQRT, x)
#define ABS(x) UNARY(ABS, x)
#define EXP(x) UNARY(EXP, x)
#define EXPM1(x) UNARY(EXPM1, x)
#define LOG(x) UNARY(LOG, x)
#define LOG1P(x) UNARY(LOG1P, x)
#define SOFTPLUS(x) UNARY(SOFTPLUS, x)
#define INV_LOGIT(x) UNARY(INV_LOGIT, x)
#define POW(x, y) BINARY(POW, x, y)
#define XLOGY(x, y) BINARY(XLOGY, x, y)
#define LOG_SUM_EXP(x, y) BINARY(LOG_SUM_EXP, x, y)
/* Write normal densities with it: sums of these collapse to sufficient statistics. */
#define SCALED_SQUARE(residual, precision) BINARY(SCALED_SQUARE, residual, precision)

#define LESS(x, y) BINARY(LESS, x, y)
#define LESS_EQUAL(x, y) BINARY(LESS_EQUAL, x, y)
#define EQUAL(x, y) BINARY(EQUAL, x, y)
#define SELECT(condition, a, b) real_select(g, REAL(condition), REAL(a), REAL(b))
