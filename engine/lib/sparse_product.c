#include "lib/sparse_product.h"

typedef struct {
    SparseRows a, transposed;
    size_t width;
} Product;

/* The rows of the matrix whose cell (i, j) is at i * down + j * across. */
static SparseRows compress(Arena *arena, const Real *cells, size_t n_rows, size_t down,
                           size_t n_columns, size_t across) {
    size_t count = 0;
    for (size_t i = 0; i < n_rows * n_columns; i++)
        count += !real_is(cells[i], 0);
    uint32_t *starts = ARENA_NEW(arena, uint32_t, n_rows + 1),
             *columns = ARENA_NEW(arena, uint32_t, count);
    double *entries = ARENA_NEW(arena, double, count);
    for (uint32_t i = 0, at = 0; i < n_rows; starts[++i] = at) {
        for (uint32_t j = 0; j < n_columns; j++) {
            if (!real_is(cells[i * down + j * across], 0)) {
                entries[at] = cells[i * down + j * across].number;
                columns[at++] = j;
            }
        }
    }
    return (SparseRows){n_rows, starts, columns, entries};
}

static void forward(const void *settings, void *work, const double *in, double *out,
                    bool differentiate) {
    (void)work, (void)differentiate;
    const Product *p = settings;
    SIMD_CHOOSE(sparse_kernel)->multiply(&p->a, p->width, in, out);
}

static void backward(const void *settings, void *work, const double *in, const double *out,
                     double *out_adjoint, double *in_adjoint) {
    (void)work, (void)in, (void)out;
    const Product *p = settings;
    SIMD_CHOOSE(sparse_kernel)->multiply(&p->transposed, p->width, out_adjoint, in_adjoint);
}

static const BlockType product_block = {NULL, forward, backward};

Matrix sparse_product(Graph *g, Arena *arena, Matrix a, Matrix b) {
    Product p = {compress(graph_lasting(g), a.cells, a.rows, 1, a.cols, a.rows),
                 compress(graph_lasting(g), a.cells, a.cols, a.rows, a.rows, 1), b.cols};
    Block block = {&product_block, &p, sizeof p, .cost = 4.0 * p.a.starts[a.rows] * b.cols};
    Matrix by_rows = matrix_new(g, arena, b.cols, a.rows);
    matrix_block(g, arena, block, matrix_transpose(g, arena, b), (Matrix){0}, by_rows);
    return matrix_transpose(g, arena, by_rows);
}
