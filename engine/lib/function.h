/* One row of the library: a name, its signatures and its code. The checker and the evaluator
 * both read these rows; a name may have several.
 *
 * Signatures are separated by ";", and each is `[each|arrayed] RESULT(ARGUMENT, ...)`:
 *
 *   int real vector row_vector matrix   as in Stan; add [] or [,] for arrays. int promotes to real.
 *   T, T[]    any type, the same wherever it stands, after promotion
 *   any       any type
 *   reals     an int or real, a 1-D array of them, a vector or a row vector
 *   ints      an int or a 1-D array of them
 *   vectors   a vector or row vector, or a 1-D array of either
 *             As a result these three give one real, int or vector, or an array of them if any
 *             argument declared with one of the three holds several.
 *   data X    an argument that must not depend on parameters
 *   function<RESULT(ARGUMENT, ...)>   the name of a user function, as the first argument
 *   ...       last: any further arguments, the same as those at the "..." of the function argument
 *   each      a scalar signature that also applies cell by cell: any argument may be a container,
 *             all containers have one shape, and the result has it too
 *   arrayed   the first argument may also be an array of any rank, and the result is then one too
 *
 * Operators are the functions add, subtract, multiply, divide, modulus, int_divide, elt_multiply,
 * elt_divide, mdivide_left, pow (^ and .^), minus, plus, transpose, logical_negation and
 * logical_eq, _neq, _lt, _lte, _gt, _gte. Densities keep every constant, so _lupdf is _lpdf. */
#pragma once

#include "lib/value.h"
#include "vm/routine.h"

typedef struct Function Function;
typedef struct Callback Callback;

/* The user function given to a higher-order function. */
struct Callback {
    Value (*invoke)(Callback *, const Value *args);
    /* The function as a routine, which lasts as long as Graph.lasting. Its inputs are the cells of
     * `args` that are not constant, in order (see real_placeholder), and its outputs are the
     * `n_out` cells of the result. */
    const Routine *(*compile)(Callback *, const Value *args, size_t n_out);
};

typedef struct {
    Graph *g;
    Arena *arena; /* for the result and for scratch; has a trap */
    const Function *function;
    Type result;
    int n_args;
    const Value *args;  /* read-only, with the types written (not promoted); no function argument */
    Callback *callback; /* the function argument, or NULL */
    Real *jacobian;     /* _jacobian functions add to it */
    unsigned
        tilde_data; /* under a `~`, which may drop constants: bit i says that args[i] is data */
} Call;

struct Function {
    const char *name;
    const char *signatures;
    /* The result may share cells with an argument. The evaluator sets its type to call->result,
     * and puts the position and the function's name before any error. */
    Value (*body)(const Call *);
    /* Optional: the same function where every argument and the result is a scalar. */
    Real (*scalar)(Graph *, const Function *, const Real *args);
    const void *detail; /* whatever `body` and `scalar` need */
};
