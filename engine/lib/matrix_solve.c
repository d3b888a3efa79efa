/* Cholesky and LU factors, and what follows from them. Triangles enter and leave blocks packed
 * by columns. The adjoints are those of Giles (2008), "Collected matrix derivative results". */
#include "lib/dense.h"
#include "lib/each.h"
#include "lib/formula.h"
#include "lib/matrix.h"
#include "vm/program.h"

#include <float.h>
#include <math.h>

/* Up to these sizes, scalar nodes beat a block. A constant triangle gives linear forms. */
enum { UNROLLED = 5, UNROLLED_CONSTANT = 12 };

static size_t triangle_size(size_t n) {
    return n * (n + 1) / 2;
}

static void pack(size_t n, size_t stride, const void *square, void *packed) {
    for (size_t j = 0, at = 0; j < n; at += n - j, j++)
        memcpy((double *)packed + at, (const double *)square + j * stride + j,
               (n - j) * sizeof(double));
}

static void unpack(size_t n, size_t stride, const void *packed, void *square) {
    for (size_t j = 0, at = 0; j < n; at += n - j, j++)
        memcpy((double *)square + j * stride + j, (const double *)packed + at,
               (n - j) * sizeof(double));
}

static Matrix packed_triangle(Graph *g, Arena *arena, Matrix m) {
    Matrix packed = matrix_new(g, arena, (int)triangle_size(m.rows), 1);
    pack(m.rows, m.rows, m.cells, packed.cells);
    return packed;
}

static bool is_constant(Matrix m) {
    return value_is_constant(&(Value){.size = (int)matrix_size(m), .cells = m.cells});
}

static void cholesky_forward(const void *settings, void *work, const double *in, double *out,
                             bool differentiate) {
    (void)differentiate;
    int n = ((const DenseShape *)settings)->n, stride = (int)padded(n);
    double *l = ((DenseWork *)work)->numbers;
    unpack(n, stride, in, l);
    if (dense_cholesky(n, stride, l))
        pack(n, stride, l, out);
    else
        dense_fill(triangle_size(n), NAN, out);
}

static void cholesky_backward(const void *settings, void *work, const double *in, const double *out,
                              double *out_adjoint, double *in_adjoint) {
    (void)in, (void)out;
    int n = ((const DenseShape *)settings)->n, stride = (int)padded(n);
    double *l = ((DenseWork *)work)->numbers, *adjoint = l + (size_t)n * stride;
    unpack(n, stride, out_adjoint, adjoint);
    dense_cholesky_reverse(n, stride, l, adjoint);
    pack(n, stride, adjoint, in_adjoint);
}

static const BlockType cholesky_block = {dense_start, cholesky_forward, cholesky_backward};

static void require_pivot(Graph *g, const char *name, Real pivot) {
    if (!graph_require_range(g, pivot, DBL_TRUE_MIN, DBL_MAX))
        graph_reject(g, "%s is not positive definite", name);
}

static void cholesky_unrolled(Graph *g, const char *name, Matrix a, Matrix l) {
    int n = a.rows;
    for (int j = 0; j < n; j++) {
        for (int i = j; i < n; i++) {
            each_element(g, (size_t)j * n + i, matrix_size(l));
            Real rest = SUB(AT(a, i, j), real_dot(g, &AT(l, i, 0), n, &AT(l, j, 0), n, j));
            if (i == j)
                require_pivot(g, name, rest);
            AT(l, i, j) = i == j ? SQRT(rest) : MUL(rest, INV(AT(l, j, j)));
        }
    }
    each_done(g);
}

Matrix matrix_cholesky(Graph *g, Arena *arena, const char *name, Matrix a) {
    int n = a.rows;
    Matrix l = matrix_new(g, arena, n, n);
    if (n <= UNROLLED) {
        cholesky_unrolled(g, name, a, l);
        return l;
    }
    DenseShape shape = {.n = n, .n_numbers = 2 * padded(n) * n};
    Block block = {&cholesky_block, &shape, sizeof shape, .cost = (double)n * n * n};
    Matrix packed = packed_triangle(g, arena, a);
    matrix_block(g, arena, block, packed, (Matrix){0}, packed);
    unpack(n, n, packed.cells, l.cells);
    for (int j = 0; j < n; j++)
        require_pivot(g, name, AT(l, j, j));
    return l;
}

enum { TRANSPOSED = 1, LEFT_VARIES = 2 };

static void lower_forward(const void *settings, void *work, const double *in, double *out,
                          bool differentiate) {
    (void)differentiate;
    const DenseShape *s = settings;
    double *l = ((DenseWork *)work)->numbers;
    unpack(s->n, s->n, in, l);
    memcpy(out, in + triangle_size(s->n), (size_t)s->n * s->k * sizeof *out);
    dense_solve_lower(s->variant & TRANSPOSED, s->n, s->k, l, out);
}

static void lower_backward(const void *settings, void *work, const double *in, const double *out,
                           double *out_adjoint, double *in_adjoint) {
    (void)in;
    const DenseShape *s = settings;
    size_t square = (size_t)s->n * s->n;
    bool transposed = s->variant & TRANSPOSED;
    double *l = ((DenseWork *)work)->numbers, *l_adjoint = l + square;
    dense_solve_lower(!transposed, s->n, s->k, l, out_adjoint);
    memcpy(in_adjoint + triangle_size(s->n), out_adjoint, (size_t)s->n * s->k * sizeof *out);
    if (!(s->variant & LEFT_VARIES))
        return;
    dense_fill(square, 0, l_adjoint);
    dense_multiply_add(DENSE_TRANSPOSE_B, s->n, s->n, s->k, -1, transposed ? out : out_adjoint,
                       transposed ? out_adjoint : out, l_adjoint);
    pack(s->n, s->n, l_adjoint, in_adjoint);
}

static const BlockType lower_block = {dense_start, lower_forward, lower_backward};

static void substitute(Graph *g, Matrix l, Matrix b, bool transposed, Matrix x) {
    int n = l.rows;
    for (int step = 0; step < n; step++) {
        int i = transposed ? n - 1 - step : step;
        each_element(g, step, n);
        Real scale = INV(AT(l, i, i));
        for (int j = 0; j < b.cols; j++) {
            Real known = transposed ? real_dot(g, &AT(l, i + 1, i), 1, &AT(x, i + 1, j), 1, step)
                                    : real_dot(g, &AT(l, i, 0), n, &AT(x, 0, j), 1, step);
            AT(x, i, j) = MUL(SUB(AT(b, i, j), known), scale);
        }
        graph_tick(g);
    }
    each_done(g);
}

static Matrix solve_lower(Graph *g, Arena *arena, Matrix l, Matrix b, bool transposed) {
    int n = l.rows;
    Matrix x = matrix_new(g, arena, n, b.cols), packed = packed_triangle(g, arena, l);
    bool constant = is_constant(packed);
    if (n <= (constant ? UNROLLED_CONSTANT : UNROLLED) && !(constant && is_constant(b))) {
        substitute(g, l, b, transposed, x);
        return x;
    }
    DenseShape shape = {.n = n,
                        .k = b.cols,
                        .variant = (transposed ? TRANSPOSED : 0) | (constant ? 0 : LEFT_VARIES),
                        .n_numbers = 2 * matrix_size(l)};
    Block block = {&lower_block, &shape, sizeof shape, .cost = 4.0 * n * n * b.cols};
    matrix_block(g, arena, block, packed, b, x);
    return x;
}

Matrix matrix_solve_lower(Graph *g, Arena *arena, Matrix l, Matrix b) {
    return solve_lower(g, arena, l, b, false);
}

Matrix matrix_solve_lower_transposed(Graph *g, Arena *arena, Matrix l, Matrix b) {
    return solve_lower(g, arena, l, b, true);
}

Matrix matrix_cholesky_inverse(Graph *g, Arena *arena, Matrix l) {
    Matrix inverse = matrix_solve_lower(g, arena, l, matrix_identity(g, arena, l.rows));
    return matrix_tcrossprod(g, arena, matrix_transpose(g, arena, inverse));
}

Real matrix_log_diagonal(Graph *g, Arena *arena, Matrix l) {
    int n = MIN(l.rows, l.cols);
    Real *logs = ARENA_NEW(arena, Real, n);
    for (int i = 0; i < n; i++)
        logs[i] = LOG(AT(l, i, i));
    return real_sum(g, logs, n);
}

static void factor(int n, const double *a, DenseWork *work) {
    memcpy(work->numbers, a, (size_t)n * n * sizeof *a);
    dense_lu(n, work->numbers, work->pivots);
}

static void solve_forward(const void *settings, void *work, const double *in, double *out,
                          bool differentiate) {
    (void)differentiate;
    const DenseShape *s = settings;
    DenseWork *lu = work;
    factor(s->n, in, lu);
    memcpy(out, in + (size_t)s->n * s->n, (size_t)s->n * s->k * sizeof *out);
    dense_lu_solve(false, s->n, s->k, lu->numbers, lu->pivots, out);
}

static void solve_backward(const void *settings, void *work, const double *in, const double *out,
                           double *out_adjoint, double *in_adjoint) {
    (void)in;
    const DenseShape *s = settings;
    const DenseWork *lu = work;
    dense_lu_solve(true, s->n, s->k, lu->numbers, lu->pivots, out_adjoint);
    memcpy(in_adjoint + (size_t)s->n * s->n, out_adjoint, (size_t)s->n * s->k * sizeof *out);
    dense_multiply_add(DENSE_TRANSPOSE_B, s->n, s->n, s->k, -1, out_adjoint, out, in_adjoint);
}

static const BlockType solve_block = {dense_start, solve_forward, solve_backward};

Matrix matrix_solve(Graph *g, Arena *arena, Matrix a, Matrix b) {
    int n = a.rows;
    Matrix x = matrix_new(g, arena, n, b.cols);
    DenseShape shape = {.n = n, .k = b.cols, .n_numbers = matrix_size(a), .n_pivots = n};
    Block block = {&solve_block, &shape, sizeof shape, .cost = (n + 6.0 * b.cols) * n * n};
    matrix_block(g, arena, block, a, b, x);
    return x;
}

enum { DETERMINANT, LOG_DETERMINANT };

static void determinant_forward(const void *settings, void *work, const double *in, double *out,
                                bool differentiate) {
    (void)differentiate;
    const DenseShape *s = settings;
    DenseWork *lu = work;
    factor(s->n, in, lu);
    *out = s->variant == DETERMINANT;
    for (int j = 0; j < s->n; j++) {
        double pivot = lu->numbers[(size_t)j * s->n + j];
        if (s->variant == DETERMINANT)
            *out *= lu->pivots[j] == j + 1 ? pivot : -pivot;
        else
            *out += log(fabs(pivot));
    }
}

static void determinant_backward(const void *settings, void *work, const double *in,
                                 const double *out, double *out_adjoint, double *in_adjoint) {
    (void)in;
    const DenseShape *s = settings;
    const DenseWork *lu = work;
    for (size_t j = 0; j < (size_t)s->n; j++)
        in_adjoint[j * s->n + j] = *out_adjoint * (s->variant == DETERMINANT ? *out : 1);
    dense_lu_solve(true, s->n, s->n, lu->numbers, lu->pivots, in_adjoint);
}

static const BlockType determinant_block = {dense_start, determinant_forward, determinant_backward};

static Real determinant(Graph *g, Arena *arena, Matrix a, int variant) {
    int n = a.rows;
    Real result = real_constant(variant == DETERMINANT);
    DenseShape shape = {.n = n, .variant = variant, .n_numbers = matrix_size(a), .n_pivots = n};
    Block block = {&determinant_block, &shape, sizeof shape, .cost = 3.0 * n * n * n};
    if (n > 0)
        matrix_block(g, arena, block, a, (Matrix){0}, (Matrix){1, 1, &result});
    return result;
}

Real matrix_determinant(Graph *g, Arena *arena, Matrix a) {
    if (a.rows == 2)
        return SUB(MUL(AT(a, 0, 0), AT(a, 1, 1)), MUL(AT(a, 0, 1), AT(a, 1, 0)));
    return determinant(g, arena, a, DETERMINANT);
}

Real matrix_log_determinant(Graph *g, Arena *arena, Matrix a) {
    return determinant(g, arena, a, LOG_DETERMINANT);
}
