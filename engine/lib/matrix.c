/* Views of matrices, and their products. */
#include "lib/matrix.h"

#include "lib/dense.h"
#include "lib/each.h"
#include "lib/sparse_product.h"

Matrix matrix_new(Graph *g, Arena *arena, int rows, int cols) {
    Value value = value_new(g, arena, (Type){BASE_MATRIX, 0}, (int[]){rows, cols});
    return (Matrix){rows, cols, value.cells};
}

Matrix matrix_copy(Graph *g, Arena *arena, Matrix m) {
    Matrix copy = matrix_new(g, arena, m.rows, m.cols);
    for (size_t i = 0; i < matrix_size(m); i++)
        copy.cells[i] = m.cells[i];
    return copy;
}

Matrix matrix_identity(Graph *g, Arena *arena, int n) {
    Matrix m = matrix_new(g, arena, n, n);
    for (int i = 0; i < n; i++)
        AT(m, i, i) = real_constant(1);
    return m;
}

Matrix matrix_of(const Value *value) {
    if (value->type.base == BASE_MATRIX)
        return (Matrix){value->dims[0], value->dims[1], value->cells};
    return value->type.base == BASE_ROW_VECTOR ? (Matrix){1, value->size, value->cells}
                                               : (Matrix){value->size, 1, value->cells};
}

Value matrix_value(Arena *arena, BaseType base, Matrix m) {
    int dims[] = {base == BASE_MATRIX ? m.rows : (int)matrix_size(m), m.cols};
    return (Value){{base, 0}, (int)matrix_size(m), arena_copy(arena, dims, sizeof dims), m.cells};
}

void matrix_block(Graph *g, Arena *arena, Block block, Matrix a, Matrix b, Matrix out) {
    block.n_in = matrix_size(a) + matrix_size(b);
    block.n_out = matrix_size(out);
    if (block.n_out == 0)
        return;
    ArenaMark mark = arena_mark(arena);
    Real *in = ARENA_NEW(arena, Real, block.n_in);
    for (size_t i = 0; i < block.n_in; i++)
        in[i] = i < matrix_size(a) ? a.cells[i] : b.cells[i - matrix_size(a)];
    graph_block(g, &block, in, out.cells);
    arena_release(arena, mark);
}

Matrix matrix_transpose(Graph *g, Arena *arena, Matrix m) {
    Matrix t = matrix_new(g, arena, m.cols, m.rows);
    for (int j = 0; j < m.cols; j++)
        for (int i = 0; i < m.rows; i++)
            AT(t, j, i) = AT(m, i, j);
    return t;
}

void matrix_mirror(Matrix m) {
    for (int j = 0; j < m.cols; j++)
        for (int i = 0; i < j; i++)
            AT(m, i, j) = AT(m, j, i);
}

enum { A_VARIES = 1, B_VARIES = 2 };

static void product_forward(const void *settings, void *work, const double *in, double *out,
                            bool differentiate) {
    (void)work, (void)differentiate;
    const DenseShape *s = settings;
    dense_multiply(DENSE_PLAIN, s->m, s->n, s->k, in, in + (size_t)s->m * s->k, out);
}

static void product_backward(const void *settings, void *work, const double *in, const double *out,
                             double *out_adjoint, double *in_adjoint) {
    (void)work, (void)out;
    const DenseShape *s = settings;
    size_t b = (size_t)s->m * s->k;
    if (s->variant & A_VARIES)
        dense_multiply_add(DENSE_TRANSPOSE_B, s->m, s->k, s->n, 1, out_adjoint, in + b, in_adjoint);
    if (s->variant & B_VARIES)
        dense_multiply_add(DENSE_TRANSPOSE_A, s->k, s->n, s->m, 1, in, out_adjoint, in_adjoint + b);
}

static const BlockType product_block = {NULL, product_forward, product_backward};

typedef struct {
    double nonzero, symbols;
} Census;

static Census census(const Real *x, size_t stride, size_t count) {
    size_t nonzero = 0, symbols = 0;
    for (size_t i = 0; i < count; i++) {
        nonzero += !real_is(x[i * stride], 0);
        symbols += !real_is_constant(x[i * stride]);
    }
    return (Census){(double)nonzero, (double)symbols};
}

/* Whether A B costs less as scalar nodes and linear forms than as a block. Only the nodes gain
 * from zeros and constants; the block pays to gather and scatter each cell. */
static bool nodes_are_cheaper(Matrix a, Matrix b, int *varies) {
    double terms = 0, products = 0, m = a.rows, k = a.cols, n = b.cols;
    for (int l = 0; l < a.cols; l++) {
        Census column = census(&AT(a, 0, l), 1, a.rows), row = census(&AT(b, l, 0), b.rows, b.cols);
        terms += column.nonzero * row.nonzero;
        products += column.symbols * row.symbols;
        *varies |= (column.symbols > 0 ? A_VARIES : 0) | (row.symbols > 0 ? B_VARIES : 0);
    }
    return terms / 2 + 2.5 * products <= 300 + 2 * (m * k + k * n + m * n) + m * k * n / 4;
}

/* Whether a large constant has so few entries that rows of them would be ragged, and yet enough to
 * outweigh gathering the `width` columns of the other factor. */
static bool is_sparse_factor(Matrix a, int width) {
    enum { NARROWEST = 4, FEWEST_ENTRIES = 1000, ENTRIES_A_LINE = 4 };
    if (width < NARROWEST || matrix_size(a) < FEWEST_ENTRIES)
        return false;
    Census all = census(a.cells, 1, matrix_size(a));
    return all.symbols == 0 && all.nonzero < (double)matrix_size(a) / 3 &&
           all.nonzero >= MAX(FEWEST_ENTRIES, ENTRIES_A_LINE * ((double)a.rows + a.cols));
}

static Matrix product(Graph *g, Arena *arena, Matrix a, Matrix b, bool lower_only) {
    Matrix c = matrix_new(g, arena, a.rows, b.cols);
    if (matrix_size(c) == 0 || a.cols == 0)
        return c;
    DenseShape shape = {.m = a.rows, .n = b.cols, .k = a.cols};
    bool nodes = nodes_are_cheaper(a, b, &shape.variant);
    if (!shape.variant) {
        dense_multiply(DENSE_PLAIN, a.rows, b.cols, a.cols, &a.cells->number, &b.cells->number,
                       &c.cells->number);
        graph_tick(g);
    } else if (is_sparse_factor(a, b.cols)) {
        return sparse_product(g, arena, a, b);
    } else if (is_sparse_factor(b, a.rows)) {
        c = sparse_product(g, arena, matrix_transpose(g, arena, b), matrix_transpose(g, arena, a));
        return matrix_transpose(g, arena, c);
    } else if (!nodes) {
        double cost = 6.0 * a.rows * a.cols * b.cols;
        matrix_block(g, arena, (Block){&product_block, &shape, sizeof shape, .cost = cost}, a, b,
                     c);
    } else {
        for (int j = 0; j < c.cols; j++) {
            for (int i = lower_only ? j : 0; i < c.rows; i++) {
                each_element(g, (size_t)j * c.rows + i, matrix_size(c));
                AT(c, i, j) = real_dot(g, &AT(a, i, 0), a.rows, &AT(b, 0, j), 1, a.cols);
            }
        }
        each_done(g);
    }
    return c;
}

Matrix matrix_multiply(Graph *g, Arena *arena, Matrix a, Matrix b) {
    return product(g, arena, a, b, false);
}

Matrix matrix_tcrossprod(Graph *g, Arena *arena, Matrix a) {
    Matrix c = product(g, arena, a, matrix_transpose(g, arena, a), true);
    matrix_mirror(c);
    return c;
}
