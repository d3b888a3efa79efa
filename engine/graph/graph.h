/* Arithmetic on Reals. Constants fold; anything else is recorded in a graph, to be compiled and
 * differentiated. A function written once over this interface therefore serves transformed data,
 * gradients and generated quantities. Failures leave through the graph's trap. */
#pragma once

#include "base/arena.h"
#include "base/cpu.h"
#include "graph/op.h"
#include "graph/real.h"
#include "math/rng.h"

typedef struct Graph Graph;

/* Sums and multiples by constants are linear forms: they cost nothing until something nonlinear
 * uses them, and may be reordered. A multiple by the constant 0 is 0. Equal work is merged. */
Real real_add(Graph *, Real a, Real b);
Real real_sub(Graph *, Real a, Real b);
Real real_mul(Graph *, Real a, Real b);
Real real_div(Graph *, Real a, Real b);
Real real_sum(Graph *, const Real *x, size_t count);
Real real_dot(Graph *, const Real *a, size_t a_stride, const Real *b, size_t b_stride,
              size_t count);

/* The same value, but as one node if it is a form of several terms: for a value that many sums
 * are about to share. */
Real real_settle(Graph *, Real);

Real real_unary(Graph *, Op, Real x);
Real real_binary(Graph *, Op, Real x, Real y);
Real real_select(Graph *, Real condition, Real then, Real otherwise);

enum { MAX_OPERANDS = 3 };

/* A primitive on a vector of points. `x` holds an aligned vector for each operand, and `results`
 * gets one for the value and then one for each partial. A value of NaN leaves that point to
 * `evaluate`. */
typedef void WideFunction(const double *x, unsigned wanted, double *results);
typedef WideFunction *WidePointer;

/* A scalar function that is no kernel operation, or a generator. Define it as a static constant. It
 * sees arguments out of its domain, NaN included, and must then return promptly with any value. */
typedef struct {
    int arity;
    /* Bit i of `wanted` asks for partials[i]; the others may be written or left alone. */
    double (*evaluate)(const double *x, unsigned wanted, double *partials);
    /* Instead of `evaluate`. Draws are never folded or merged. */
    double (*draw)(Rng *, const double *x);
    /* Optional, beside `evaluate`: one for each instruction set. */
    struct {
        WidePointer SIMD_EACH(on);
    } wide;
    /* Instead of `evaluate`: see graph_table. */
    const double *table;
    size_t table_size;
    /* For ODE solvers: like floor, flat between the integers; or like fmod. */
    enum { SHAPE_SMOOTH, SHAPE_STAIRS, SHAPE_SAWTOOTH } shape;
} Primitive;

Real real_primitive(Graph *, const Primitive *, const Real *arguments);

/* A primitive that gives the cell at an offset from 0, or NaN if there is none. It is only for an
 * offset that is a symbol, while compiling. NULL if a cell is a symbol, or tables are too many. */
const Primitive *graph_table(Graph *, const Real *cells, size_t count);

/* A function of many values, such as a factorisation or an ODE solve. It reports failure as NaN
 * outputs, which its caller checks with graph_require_range. */
typedef struct {
    /* One chain's workspace, from an arena that has a trap. May be NULL. */
    void *(*start)(const void *settings, Arena *);
    /* `backward` follows only if `differentiate` is set. */
    void (*forward)(const void *settings, void *work, const double *in, double *out,
                    bool differentiate);
    /* Adds to in_adjoint, which is zero on entry. It may overwrite out_adjoint. */
    void (*backward)(const void *settings, void *work, const double *in, const double *out,
                     double *out_adjoint, double *in_adjoint);
} BlockType;

typedef struct {
    const BlockType *type;
    const void *settings; /* copied */
    size_t settings_size, n_in, n_out;
    double cost; /* floating-point operations, forward and backward */
} Block;

/* Runs at once if every input is constant. */
void graph_block(Graph *, const Block *, const Real *in, Real *out);

/* Memory that lasts as long as anything compiled from this graph. */
Arena *graph_lasting(Graph *);

/* Demands low <= x <= high, which NaN fails. Returns false if x is a constant that fails: the
 * caller then says why with graph_reject. A symbol is checked at every evaluation, and a point
 * that fails is replayed on constants when its message is wanted. */
bool graph_require_range(Graph *, Real x, double low, double high);

/* The point has density zero. */
_Noreturn void graph_reject(Graph *, const char *format, ...) PRINTF_LIKE(2, 3);
/* The program is wrong, as with sizes that differ. */
_Noreturn void graph_fail(Graph *, const char *format, ...) PRINTF_LIKE(2, 3);

/* The number that x stands for. On a symbol this gives up compiling, and the program is then
 * interpreted at every point, tens of times slower: prefer real_select. */
double graph_concrete(Graph *, Real x);

/* A container's size, for arithmetic: a number, unless the graph is watching that size. */
Real graph_size(Graph *, int size);

/* Counts work, and leaves if the stop flag is up. Call it in long loops over constants. */
void graph_tick(Graph *);

/* A hint for batching: what follows, until the next call, is for element `index` of `count`.
 * Inside a long loop, the elements of a short container are then batched apart. */
void graph_strand(Graph *, size_t index, size_t count);
