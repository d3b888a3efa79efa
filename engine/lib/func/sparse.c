/* Compressed row storage: the values w, their columns v, and where each row starts, u. */
#include "lib/func/rows.h"

enum { VALUES, COLUMNS, STARTS };

static Value extract(const Call *call) {
    Graph *g = call->g;
    Matrix a = call_matrix(call, 0);
    int part = call_variant(call), count = 0;
    Real *cells =
        ARENA_NEW(call->arena, Real, part == STARTS ? a.rows + (size_t)1 : matrix_size(a));
    for (int i = 0; i <= a.rows; i++) {
        if (part == STARTS)
            cells[i] = REAL(count + 1);
        for (int j = 0; i < a.rows && j < a.cols; j++) {
            if (graph_concrete(g, AT(a, i, j)) == 0)
                continue;
            if (part != STARTS)
                cells[count] = part == VALUES ? AT(a, i, j) : REAL(j + 1);
            count++;
        }
    }
    Value result = result_new(call, (int[]){part == STARTS ? a.rows + 1 : count});
    for (int i = 0; i < result.size; i++)
        result.cells[i] = cells[i];
    return result;
}

/* Checked, and counted from 0. */
typedef struct {
    int rows, cols;
    const Real *values;
    int *columns, *starts;
} Sparse;

static Sparse sparse_of(const Call *call) {
    Graph *g = call->g;
    const Value *w = &call->args[2], *v = &call->args[3], *u = &call->args[4];
    Sparse s = {call_int(call, 0), call_int(call, 1), w->cells,
                ARENA_NEW(call->arena, int, v->size), ARENA_NEW(call->arena, int, u->size)};
    if (s.rows < 1 || s.cols < 1)
        graph_fail(g, "the sizes must be positive, but are %d and %d", s.rows, s.cols);
    check_same_size(g, "the size of w", w->size, "the size of v", v->size);
    check_same_size(g, "the size of u less 1", u->size - 1, "the number of rows", s.rows);
    for (int i = 0; i < v->size; i++) {
        double column = graph_concrete(g, v->cells[i]);
        if (column < 1 || column > s.cols)
            graph_fail(g, "v[%d] is %.0f, but there are %d columns", i + 1, column, s.cols);
        s.columns[i] = (int)column - 1;
    }
    for (int i = 0; i < u->size; i++) {
        double start = graph_concrete(g, u->cells[i]) - 1;
        if (start < (i ? s.starts[i - 1] : 0) || start > w->size ||
            (i == s.rows && start != w->size))
            graph_fail(g, "u[%d] is %.0f, but u must rise from 1 to %d", i + 1, start + 1,
                       w->size + 1);
        s.starts[i] = (int)start;
    }
    return s;
}

static Value to_dense(const Call *call) {
    Sparse s = sparse_of(call);
    Matrix m = matrix_new(call->g, call->arena, s.rows, s.cols);
    for (int i = 0; i < s.rows; i++)
        for (int at = s.starts[i]; at < s.starts[i + 1]; at++)
            AT(m, i, s.columns[at]) = s.values[at];
    return return_matrix(call, m);
}

static Value times_vector(const Call *call) {
    Sparse s = sparse_of(call);
    const Value *b = &call->args[5];
    check_same_size(call->g, "the number of columns", s.cols, "the size of b", b->size);
    Value result = result_new(call, &s.rows);
    Real *factors = ARENA_NEW(call->arena, Real, s.starts[s.rows]);
    for (int at = 0; at < s.starts[s.rows]; at++)
        factors[at] = b->cells[s.columns[at]];
    for (int i = 0; i < s.rows; i++) {
        int first = s.starts[i];
        each_element(call->g, i, s.rows);
        result.cells[i] =
            real_dot(call->g, s.values + first, 1, factors + first, 1, s.starts[i + 1] - first);
    }
    return result;
}

static const Function rows[] = {
    {"csr_extract_w", "vector(matrix)", extract, NULL, VARIANT(VALUES)},
    {"csr_extract_v", "int[](matrix)", extract, NULL, VARIANT(COLUMNS)},
    {"csr_extract_u", "int[](matrix)", extract, NULL, VARIANT(STARTS)},
    {"csr_to_dense_matrix", "matrix(int, int, vector, int[], int[])", to_dense, NULL, NULL},
    {"csr_matrix_times_vector", "vector(int, int, vector, int[], int[], vector)", times_vector,
     NULL, NULL},
};

const Functions sparse_functions = {rows, COUNT_OF(rows)};
