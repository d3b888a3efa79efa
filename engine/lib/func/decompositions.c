/* Eigenvalues, singular values and QR. The adjoints are those of Giles (2008), "Collected matrix
 * derivative results", and Townsend (2016), "Differentiating the singular value decomposition". */
#include "lib/dense.h"
#include "lib/func/rows.h"

#include <float.h>
#include <lapacke.h>
#include <math.h>

/* The factor that a function returns. */
enum { VALUES, LEFT_VECTORS, RIGHT_VECTORS };

/* LAPACK's block size, for workspaces. */
enum { PANEL = 64 };

/* Repeated values do no harm to a gradient that does not involve their vectors. */
static double over_gap(double numerator, double gap) {
    return numerator == 0 ? 0 : numerator / gap;
}

/* The sign that makes a unit vector's first clear component positive. LAPACK's own choice may
 * jump between neighbouring points. */
static double leading_sign(size_t n, const double *x) {
    for (size_t i = 0; i < n; i++)
        if (fabs(x[i]) > 1e-8)
            return copysign(1, x[i]);
    return 1;
}

static void scale(size_t n, double factor, double *x) {
    for (size_t i = 0; i < n; i++)
        x[i] *= factor;
}

/* The outputs are the values, ascending, and then the vectors. */
static void eigen_forward(const void *settings, void *work, const double *in, double *out,
                          bool differentiate) {
    (void)differentiate;
    const DenseShape *s = settings;
    DenseWork *w = work;
    size_t n = s->n;
    double *vectors = out + n;
    memcpy(vectors, in, n * n * sizeof *in);
    char job = s->variant == VALUES ? 'N' : 'V';
    if (!dense_is_finite(n * n, in) ||
        LAPACKE_dsyevd_work(LAPACK_COL_MAJOR, job, 'L', s->n, vectors, s->n, out, w->numbers,
                            (int)s->n_numbers, w->pivots, (int)s->n_pivots))
        dense_fill(n + n * n, NAN, out);
    for (size_t j = 0; j < n; j++)
        scale(n, leading_sign(n, vectors + j * n), vectors + j * n);
}

static void eigen_backward(const void *settings, void *work, const double *in, const double *out,
                           double *out_adjoint, double *in_adjoint) {
    (void)in;
    int size = ((const DenseShape *)settings)->n;
    size_t n = size;
    double *inner = ((DenseWork *)work)->numbers, *half = inner + n * n;
    dense_multiply(DENSE_TRANSPOSE_A, size, size, size, out + n, out_adjoint + n, inner);
    /* Only the symmetric part acts on a symmetric matrix. The rest is huge where values nearly
     * repeat, and its rounding would swamp the gradient. */
    for (size_t j = 0; j < n; j++) {
        inner[j * n + j] = out_adjoint[j];
        for (size_t i = 0; i < j; i++)
            inner[j * n + i] = inner[i * n + j] =
                over_gap(inner[j * n + i] - inner[i * n + j], 2 * (out[j] - out[i]));
    }
    dense_multiply(DENSE_PLAIN, size, size, size, out + n, inner, half);
    dense_multiply(DENSE_TRANSPOSE_B, size, size, size, half, out + n, in_adjoint);
}

static const BlockType eigen_block = {dense_start, eigen_forward, eigen_backward};

/* Runs a block on the first argument, which must be finite. */
static Real *decompose(const Call *call, const BlockType *type, DenseShape shape, int n_rows,
                       int n_cols) {
    Graph *g = call->g;
    check_cells(g, call->arena, "the matrix", &call->args[0], DOMAIN_FINITE);
    Matrix out = matrix_new(g, call->arena, n_rows, n_cols);
    Block block = {type, &shape, sizeof shape, .cost = 20.0 * shape.m * shape.n * shape.k};
    matrix_block(g, call->arena, block, call_matrix(call, 0), (Matrix){0}, out);
    if (matrix_size(out) && !graph_require_range(g, out.cells[0], -DBL_MAX, DBL_MAX))
        graph_reject(g, "the decomposition did not converge");
    return out.cells;
}

static Value eigen(const Call *call) {
    int n = call_square(call, 0).rows, part = call_variant(call);
    check_symmetric(call->g, call->arena, "the matrix", &call->args[0]);
    /* On symbols, the values and the vectors share one block. */
    int wanted = value_is_constant(&call->args[0]) ? part : RIGHT_VECTORS;
    DenseShape shape = {n, n, n, wanted, (2 * (size_t)n + PANEL) * n + 1, 5 * (size_t)n + 3};
    Real *out = decompose(call, &eigen_block, shape, n, n + 1);
    return return_matrix(call, part == VALUES ? (Matrix){n, 1, out} : (Matrix){n, n, out + n});
}

/* Enough for LAPACK with copies of A and V', and for either backward pass. */
static DenseShape svd_shape(Matrix a) {
    size_t m = a.rows, n = a.cols, k = MIN(m, n);
    return (DenseShape){a.rows, a.cols, (int)k, 0, 4 * m * n + 5 * k * k + (m + n + k) * PANEL,
                        8 * k};
}

/* The outputs are the k values, descending, then U (m by k) and V (n by k). */
static void svd(const DenseShape *s, double *scratch, int *pivots, const double *in, double *out) {
    size_t m = s->m, n = s->n, k = s->k;
    double *u = out + k, *v = u + m * k, *vt = scratch + m * n, *rest = vt + k * n;
    memcpy(scratch, in, m * n * sizeof *in);
    if (!dense_is_finite(m * n, in) ||
        LAPACKE_dgesdd_work(LAPACK_COL_MAJOR, 'S', s->m, s->n, scratch, s->m, out, u, s->m, vt,
                            s->k, rest, (int)(4 * k * k + (m + n) * PANEL), pivots)) {
        dense_fill((1 + m + n) * k, NAN, out);
        return;
    }
    for (size_t j = 0; j < k; j++) {
        double sign = leading_sign(m, u + j * m);
        scale(m, sign, u + j * m);
        for (size_t i = 0; i < n; i++)
            v[j * n + i] = sign * vt[i * k + j];
    }
}

static void svd_forward(const void *settings, void *work, const double *in, double *out,
                        bool differentiate) {
    (void)differentiate;
    const DenseWork *w = work;
    svd(settings, w->numbers, w->pivots, in, out);
}

/* Sets inner = Q' adjoint, and leaves adjoint = (I - Q Q') adjoint / values. */
static void split_adjoint(int rows, int k, const double *q, const double *values, double *adjoint,
                          double *inner) {
    dense_multiply(DENSE_TRANSPOSE_A, k, k, rows, q, adjoint, inner);
    dense_multiply_add(DENSE_PLAIN, rows, k, k, -1, q, inner, adjoint);
    for (size_t i = 0; i < (size_t)rows * k; i++)
        adjoint[i] = over_gap(adjoint[i], values[i / rows]);
}

static void svd_backward(const void *settings, void *work, const double *in, const double *out,
                         double *out_adjoint, double *in_adjoint) {
    (void)in;
    const DenseShape *s = settings;
    size_t k = s->k;
    const double *u = out + k, *v = u + s->m * k;
    double *u_adjoint = out_adjoint + k, *v_adjoint = u_adjoint + s->m * k;
    double *p = ((DenseWork *)work)->numbers, *q = p + k * k, *inner = q + k * k;
    split_adjoint(s->m, s->k, u, out, u_adjoint, p);
    split_adjoint(s->n, s->k, v, out, v_adjoint, q);
    for (size_t j = 0; j < k; j++) {
        for (size_t i = 0; i < k; i++) {
            size_t ij = j * k + i, ji = i * k + j;
            double twist = (p[ij] - p[ji]) * out[j] + (q[ij] - q[ji]) * out[i];
            inner[ij] =
                i == j ? out_adjoint[j] : over_gap(twist, out[j] * out[j] - out[i] * out[i]);
        }
    }
    dense_multiply_add(DENSE_PLAIN, s->m, s->k, s->k, 1, u, inner, u_adjoint);
    dense_multiply_add(DENSE_TRANSPOSE_B, s->m, s->n, s->k, 1, u_adjoint, v, in_adjoint);
    dense_multiply_add(DENSE_TRANSPOSE_B, s->m, s->n, s->k, 1, u, v_adjoint, in_adjoint);
}

static const BlockType svd_block = {dense_start, svd_forward, svd_backward};

static Value singular(const Call *call) {
    DenseShape s = svd_shape(call_matrix(call, 0));
    Real *out = decompose(call, &svd_block, s, s.k ? 1 + s.m + s.n : 0, s.k);
    Matrix parts[] = {
        {s.k, 1, out}, {s.m, s.k, out + s.k}, {s.n, s.k, out + s.k + (size_t)s.m * s.k}};
    return return_matrix(call, parts[call_variant(call)]);
}

/* P = V diag(1 / values) U', without the values that are rounding noise. */
static void pseudo_inverse_forward(const void *settings, void *work, const double *in, double *out,
                                   bool differentiate) {
    (void)differentiate;
    const DenseShape *s = settings;
    const DenseWork *w = work;
    size_t m = s->m, n = s->n, k = s->k;
    double *values = w->numbers, *u = values + k, *v = u + m * k;
    svd(s, v + n * k, w->pivots, in, values);
    for (size_t j = 0; j < k; j++)
        scale(n, values[j] > values[0] * DBL_EPSILON * MAX(s->m, s->n) ? 1 / values[j] : 0,
              v + j * n);
    dense_multiply(DENSE_TRANSPOSE_B, s->n, s->m, s->k, v, u, out);
}

/* For a tall A and P's adjoint G: -P' G P' + (I - A P) G' P P' + P' P G' (I - P A), at constant
 * rank (Golub and Pereyra, 1973). It is built transposed, so that no product is m by m. */
static void pseudo_inverse_backward(const void *settings, void *work, const double *in,
                                    const double *out, double *out_adjoint, double *in_adjoint) {
    const DenseShape *s = settings;
    int m = s->m, n = s->n;
    size_t square = (size_t)n * n, size = (size_t)m * n;
    double *x = ((DenseWork *)work)->numbers, *y = x + square, *z = y + square, *t = z + square;
    dense_multiply(DENSE_TRANSPOSE_B, n, n, m, out, out, x);
    dense_multiply(DENSE_PLAIN, n, m, n, x, out_adjoint, t);
    dense_multiply(DENSE_TRANSPOSE_B, n, n, m, out_adjoint, out, x);
    dense_multiply(DENSE_PLAIN, n, n, m, out, in, y);
    memcpy(z, x, square * sizeof *x);
    dense_multiply_add(DENSE_PLAIN, n, n, n, -1, y, x, z);
    dense_multiply_add(DENSE_TRANSPOSE_B, n, n, m, -1, out, out_adjoint, z);
    dense_multiply_add(DENSE_PLAIN, n, n, m, -1, t, in, z);
    dense_multiply_add(DENSE_PLAIN, n, m, n, 1, z, out, t);
    for (size_t i = 0; i < size; i++)
        in_adjoint[i] = t[i % m * n + i / m];
}

static const BlockType pseudo_inverse_block = {dense_start, pseudo_inverse_forward,
                                               pseudo_inverse_backward};

static Value generalized_inverse(const Call *call) {
    Matrix a = call_matrix(call, 0);
    if (a.rows >= a.cols) {
        Real *cells = decompose(call, &pseudo_inverse_block, svd_shape(a), a.cols, a.rows);
        return return_matrix(call, (Matrix){a.cols, a.rows, cells});
    }
    Value tall = return_matrix(call, matrix_transpose(call->g, call->arena, a));
    Call flipped = *call;
    flipped.args = &tall;
    Value inverse = generalized_inverse(&flipped);
    return return_matrix(call, matrix_transpose(call->g, call->arena, matrix_of(&inverse)));
}

enum { QR_Q = 1, QR_THIN = 2 };

/* Householder's QR, as LAPACK leaves it: R on and above the diagonal of `a`, and below it the
 * reflectors I - tau v v', each v with an implied leading 1. Applies reflector j to a column. */
static void reflect(Graph *g, Matrix a, int j, Real tau, Real *column) {
    int below = a.rows - j - 1;
    const Real *v = &AT(a, j + 1, j);
    Real weight = MUL(tau, ADD(column[j], real_dot(g, v, 1, column + j + 1, 1, below)));
    column[j] = SUB(column[j], weight);
    for (int i = 0; i < below; i++)
        column[j + 1 + i] = SUB(column[j + 1 + i], MUL(weight, v[i]));
    graph_tick(g);
}

/* The columns that complete a full Q depend on the reflectors themselves, so the gradient has to
 * follow them step by step. `q` enters as columns of the identity. */
static void qr_of_symbols(Graph *g, Arena *arena, Matrix a, Matrix q) {
    int k = MIN(a.rows - 1, a.cols);
    Real *tau = ARENA_NEW(arena, Real, k);
    for (int j = 0; j < k; j++) {
        Real *x = &AT(a, j, j), below = real_dot(g, x + 1, 1, x + 1, 1, a.rows - j - 1);
        if (real_is(below, 0))
            continue;
        Real length = SQRT(ADD(SQUARE(x[0]), below));
        Real pivot = SELECT(LESS(x[0], 0), length, NEG(length));
        Real factor = SELECT(length, INV(SUB(x[0], pivot)), 0);
        tau[j] = SELECT(length, DIV(SUB(pivot, x[0]), pivot), 0);
        x[0] = pivot;
        for (int i = 1; i < a.rows - j; i++)
            x[i] = MUL(x[i], factor);
        for (int c = j + 1; c < a.cols; c++)
            reflect(g, a, j, tau[j], &AT(a, 0, c));
    }
    for (int j = k - 1; j >= 0; j--)
        for (int c = j; c < q.cols; c++)
            reflect(g, a, j, tau[j], &AT(q, 0, c));
}

static void qr_of_constants(Arena *arena, Matrix a, Matrix q) {
    int k = MIN(a.rows, a.cols), room = MAX(a.cols, q.cols);
    room *= room < INT32_MAX / PANEL ? PANEL : 1;
    double *tau = ARENA_NEW(arena, double, k), *work = ARENA_NEW(arena, double, room);
    LAPACKE_dgeqrf_work(LAPACK_COL_MAJOR, a.rows, a.cols, &a.cells->number, a.rows, tau, work,
                        room);
    if (q.cols == 0)
        return;
    memcpy(q.cells, a.cells, (size_t)a.rows * k * sizeof(Real));
    LAPACKE_dorgqr_work(LAPACK_COL_MAJOR, q.rows, q.cols, k, &q.cells->number, q.rows, tau, work,
                        room);
}

/* Signs are chosen so that R's diagonal is not negative. */
static Value qr(const Call *call) {
    Graph *g = call->g;
    Matrix a = matrix_copy(g, call->arena, call_matrix(call, 0));
    bool wants_q = call_variant(call) & QR_Q;
    int k = MIN(a.rows, a.cols), inner = call_variant(call) & QR_THIN ? k : a.rows;
    Matrix q = matrix_new(g, call->arena, a.rows, wants_q ? inner : 0);
    Matrix r = matrix_new(g, call->arena, inner, a.cols);
    for (int j = 0; j < q.cols; j++)
        AT(q, j, j) = REAL(1);
    if (k > 0 && value_is_constant(&call->args[0]))
        qr_of_constants(call->arena, a, q);
    else if (k > 0)
        qr_of_symbols(g, call->arena, a, q);
    for (int j = 0; j < k; j++) {
        Real sign = SUB(1, MUL(2, LESS(AT(a, j, j), 0)));
        for (int i = 0; wants_q && i < q.rows; i++)
            AT(q, i, j) = MUL(sign, AT(q, i, j));
        for (int c = j; !wants_q && c < r.cols; c++)
            AT(r, j, c) = MUL(sign, AT(a, j, c));
    }
    return return_matrix(call, wants_q ? q : r);
}

static const Function rows[] = {
    {"eigenvalues_sym", "vector(matrix)", eigen, NULL, VARIANT(VALUES)},
    {"eigenvectors_sym", "matrix(matrix)", eigen, NULL, VARIANT(RIGHT_VECTORS)},
    {"singular_values", "vector(matrix)", singular, NULL, VARIANT(VALUES)},
    {"svd_U", "matrix(matrix)", singular, NULL, VARIANT(LEFT_VECTORS)},
    {"svd_V", "matrix(matrix)", singular, NULL, VARIANT(RIGHT_VECTORS)},
    {"generalized_inverse", "matrix(matrix)", generalized_inverse, NULL, NULL},
    {"qr_Q", "matrix(matrix)", qr, NULL, VARIANT(QR_Q)},
    {"qr_R", "matrix(matrix)", qr, NULL, VARIANT(0)},
    {"qr_thin_Q", "matrix(matrix)", qr, NULL, VARIANT(QR_Q | QR_THIN)},
    {"qr_thin_R", "matrix(matrix)", qr, NULL, VARIANT(QR_THIN)},
};

const Functions decomposition_functions = {rows, COUNT_OF(rows)};
