/* The operations that have SIMD kernels. graph/op_math.h gives their values and partials. */
#pragma once

#include <stdbool.h>

/* X(NAME, arity, has a derivative) */
#define KERNEL_OPS(X)                                                                        \
    X(MUL, 2, 1)                                                                             \
    X(DIV, 2, 1)                                                                             \
    X(INV, 1, 1)                                                                             \
    X(SQUARE, 1, 1)                                                                          \
    X(SCALED_SQUARE, 2, 1) /* x^2 y: a residual and a precision */                           \
    X(SQRT, 1, 1)                                                                            \
    X(POW, 2, 1)                                                                             \
    X(ABS, 1, 1)                                                                             \
    X(EXP, 1, 1)                                                                             \
    X(EXPM1, 1, 1)                                                                           \
    X(LOG, 1, 1)                                                                             \
    X(LOG1P, 1, 1)                                                                           \
    X(XLOGY, 2, 1)    /* x log y, and 0 where both are 0 */                                  \
    X(SOFTPLUS, 2, 1) /* log(1 + e^(xy)); y has no partial, and real_unary makes it 1 */     \
    X(INV_LOGIT, 1, 1)                                                                       \
    X(LOG_SUM_EXP, 2, 1)                                                                     \
    X(TANH, 1, 1)                                                                            \
    X(SIN, 1, 1)                                                                             \
    X(COS, 1, 1)                                                                             \
    X(ERFC, 1, 1)                                                                            \
    X(MIN, 2, 1)    /* as fmin: a NaN loses */                                               \
    X(MAX, 2, 1)    /* as fmax */                                                            \
    X(SELECT, 3, 1) /* x != 0 ? y : z; a NaN on the other side reaches no gradient */        \
    X(SHIFT, 2, 0)  /* the larger, kept finite: the shift of a log-sum-exp, which cancels */ \
    X(LESS, 2, 0)   /* comparisons give 0 or 1 */                                            \
    X(LESS_EQUAL, 2, 0)                                                                      \
    X(EQUAL, 2, 0)

typedef enum {
#define X(name, arity, smooth) OP_##name,
    KERNEL_OPS(X)
#undef X
        OP_KERNEL_COUNT,
    OP_CONSTANT = OP_KERNEL_COUNT,
    OP_INPUT,
    OP_LINEAR,    /* a constant plus coefficients on nodes */
    OP_PRIMITIVE, /* a scalar function or generator from the library */
    OP_BLOCK,     /* many inputs and outputs at once */
    OP_RESULT,    /* one output of a block */
} Op;

/* Those that densities are mostly sums of, and that have a kernel for such a sum. */
#define SUMMED_OPS(X) \
    X(SQUARE, 1)      \
    X(SCALED_SQUARE, 2) X(EXP, 1) X(LOG, 1) X(LOG1P, 1) X(SOFTPLUS, 2) X(LOG_SUM_EXP, 2)

/* The functions of libm that kernels use, with one argument. */
#define LIBM_FUNCTIONS(X) X(exp) X(expm1) X(log) X(log1p) X(tanh) X(sin) X(cos) X(erfc)

/* Whether the partials are values that exist anyway: each other's operands, or the result. */
static inline bool op_reuses_values(Op op) {
    return op == OP_MUL || op == OP_EXP;
}
