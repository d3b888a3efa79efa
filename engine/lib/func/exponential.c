/* The matrix exponential: a Taylor series of A / 2^s, squared s times. */
#include "lib/dense.h"
#include "lib/func/rows.h"

#include <float.h>
#include <math.h>

/* A matrix, and its derivative in one direction (or NULL). */
typedef struct {
    double *value, *slope;
} Dual;

/* With a constant n it unrolls whole, which suits the few compartments of a kinetic model. */
static inline __attribute__((always_inline)) void tiny_multiply(int n, double factor, Dual a,
                                                                Dual b, Dual c) {
#pragma GCC unroll 16
    for (int cell = 0; cell < n * n; cell++) {
        double value = 0, slope = 0;
#pragma GCC unroll 4
        for (int k = 0; k < n; k++) {
            int left = k * n + cell % n, right = cell / n * n + k;
            value += a.value[left] * b.value[right];
            if (c.slope)
                slope += a.slope[left] * b.value[right] + a.value[left] * b.slope[right];
        }
        c.value[cell] = factor * value;
        if (c.slope)
            c.slope[cell] = factor * slope;
    }
}

static void large_multiply(int n, double factor, Dual a, Dual b, Dual c) {
    dense_fill((size_t)n * n, 0, c.value);
    dense_multiply_add(DENSE_PLAIN, n, n, n, factor, a.value, b.value, c.value);
    if (!c.slope)
        return;
    dense_fill((size_t)n * n, 0, c.slope);
    dense_multiply_add(DENSE_PLAIN, n, n, n, factor, a.slope, b.value, c.slope);
    dense_multiply_add(DENSE_PLAIN, n, n, n, factor, a.value, b.slope, c.slope);
}

/* C = factor A B */
static void dual_multiply(int n, double factor, Dual a, Dual b, Dual c) {
    if (n == 2)
        tiny_multiply(2, factor, a, b, c);
    else if (n == 3)
        tiny_multiply(3, factor, a, b, c);
    else if (n == 4)
        tiny_multiply(4, factor, a, b, c);
    else
        large_multiply(n, factor, a, b, c);
}

static double largest_column_sum(size_t n, const double *a) {
    double largest = 0;
    for (size_t j = 0; j < n; j++) {
        double total = 0;
        for (size_t i = 0; i < n; i++)
            total += fabs(a[j * n + i]);
        largest = total > largest || isnan(total) ? total : largest;
    }
    return largest;
}

/* The result lies in `scratch`, which holds four matrices. */
static Dual exponential(int n, Dual a, bool with_slope, double *scratch) {
    size_t size = (size_t)n * n;
    Dual x = {scratch, with_slope ? scratch + size : NULL};
    Dual y = {scratch + 2 * size, with_slope ? scratch + 3 * size : NULL}, spare;
    double norm = largest_column_sum(n, a.value);
    dense_fill(2 * size, isfinite(norm) ? 0 : NAN, scratch);
    if (!isfinite(norm))
        return x;
    int squarings = norm > 1 ? ilogb(norm) + 1 : 0, degree = 1;
    double shrink = ldexp(1, -squarings), term = norm * shrink;
    /* Cells far from the diagonal of a banded matrix begin at high powers. */
    while (term > DBL_EPSILON / 4 || degree < MIN(n + 4, 18))
        term *= norm * shrink / ++degree;
    dense_identity(n, x.value);
    for (int step = degree; step > -squarings; step--) {
        dual_multiply(n, step > 0 ? shrink / step : 1, step > 0 ? a : x, x, y);
        for (size_t j = 0; step > 0 && j < (size_t)n; j++)
            y.value[j * n + j] += 1;
        spare = x, x = y, y = spare;
    }
    return x;
}

static void exp_forward(const void *settings, void *work, const double *in, double *out,
                        bool differentiate) {
    (void)differentiate;
    int n = ((const DenseShape *)settings)->n;
    Dual result = exponential(n, (Dual){(double *)in, NULL}, false, ((DenseWork *)work)->numbers);
    memcpy(out, result.value, (size_t)n * n * sizeof *out);
}

/* The adjoint is the derivative of exp at A', in the direction of the result's adjoint. */
static void exp_backward(const void *settings, void *work, const double *in, const double *out,
                         double *out_adjoint, double *in_adjoint) {
    (void)out;
    size_t n = ((const DenseShape *)settings)->n;
    for (size_t j = 0; j < n; j++)
        for (size_t i = 0; i < n; i++)
            in_adjoint[j * n + i] = in[i * n + j];
    Dual result =
        exponential((int)n, (Dual){in_adjoint, out_adjoint}, true, ((DenseWork *)work)->numbers);
    memcpy(in_adjoint, result.slope, n * n * sizeof *in_adjoint);
}

static const BlockType exp_block = {dense_start, exp_forward, exp_backward};

/* Of (A), (A, B) or (t, A, B). */
static Value matrix_exp(const Call *call) {
    Graph *g = call->g;
    bool scaled = call->n_args == 3;
    Matrix a = matrix_copy(g, call->arena, call_square(call, scaled));
    for (size_t i = 0; scaled && i < matrix_size(a); i++)
        a.cells[i] = MUL(call_real(call, 0), a.cells[i]);
    DenseShape shape = {.n = a.rows, .n_numbers = 4 * matrix_size(a)};
    Block block = {&exp_block, &shape, sizeof shape, .cost = 160.0 * a.rows * a.rows * a.rows};
    matrix_block(g, call->arena, block, a, (Matrix){0}, a);
    if (call->n_args == 1)
        return return_matrix(call, a);
    Matrix b = call_matrix(call, call->n_args - 1);
    check_same_size(g, "the size of A", a.rows, "the number of rows in B", b.rows);
    return return_matrix(call, matrix_multiply(g, call->arena, a, b));
}

static const Function rows[] = {
    {"matrix_exp", "matrix(matrix)", matrix_exp, NULL, NULL},
    {"matrix_exp_multiply", "matrix(matrix, matrix)", matrix_exp, NULL, NULL},
    {"scale_matrix_exp_multiply", "matrix(real, matrix, matrix)", matrix_exp, NULL, NULL},
};

const Functions exponential_functions = {rows, COUNT_OF(rows)};
