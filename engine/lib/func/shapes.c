/* Sizes, slices, joins and conversions: these move cells, and compute nothing. */
#include "lib/func/rows.h"

#include <limits.h>

static Value return_size(const Call *call, int size) {
    return value_scalar(call->arena, BASE_INT, graph_size(call->g, size));
}

static Value size(const Call *call) {
    const Value *x = &call->args[0];
    return return_size(call, x->type.array_rank ? x->dims[0] : x->size);
}

static Value num_elements(const Call *call) {
    return return_size(call, call->args[0].size);
}

static Value row_count(const Call *call) {
    return return_size(call, call_matrix(call, 0).rows);
}

static Value column_count(const Call *call) {
    return return_size(call, call_matrix(call, 0).cols);
}

static Value dims(const Call *call) {
    int rank = type_rank(call->args[0].type);
    Value result = result_new(call, &rank);
    for (int d = 0; d < rank; d++)
        result.cells[d] = graph_size(call->g, call->args[0].dims[d]);
    return result;
}

/* Fails unless `count` items from `first` (counted from 1) lie within `size`. */
static void check_span(Graph *g, const char *items, long first, long count, int size) {
    if (count < 0)
        graph_fail(g, "the number of %s must not be negative, but is %ld", items, count);
    if (first < 1 || first - 1 + count > size)
        graph_fail(g, "%s %ld to %ld are out of range: there are %d", items, first,
                   first + count - 1, size);
}

/* The shape of x, with another first dimension. */
static Value resized(const Call *call, const Value *x, int length) {
    int sizes[MAX_RANK];
    memcpy(sizes, x->dims, type_rank(x->type) * sizeof(int));
    sizes[0] = length;
    return result_new(call, sizes);
}

static void copy_cells(Real *to, const Real *from, size_t count) {
    for (size_t i = 0; i < count; i++)
        to[i] = from[i];
}

static Value slice(const Call *call, long first, int count) {
    const Value *x = &call->args[0];
    check_span(call->g, "elements", first, count, x->dims[0]);
    Value result = resized(call, x, count);
    if (result.size)
        copy_cells(result.cells, x->cells + (first - 1) * (x->size / x->dims[0]), result.size);
    return result;
}

static Value head(const Call *call) {
    return slice(call, 1, call_int(call, 1));
}

static Value tail(const Call *call) {
    return slice(call, 1L + call->args[0].dims[0] - call_int(call, 1), call_int(call, 1));
}

static Value segment(const Call *call) {
    return slice(call, call_int(call, 1), call_int(call, 2));
}

static Value reverse(const Call *call) {
    const Value *x = &call->args[0];
    Value result = result_new(call, x->dims);
    int step = x->size ? x->size / x->dims[0] : 0;
    for (int first = 0; first < x->size; first += step)
        copy_cells(result.cells + first, x->cells + x->size - first - step, step);
    return result;
}

static Value submatrix(const Call *call, int i, int j, int n_rows, int n_cols) {
    Matrix m = call_matrix(call, 0);
    check_span(call->g, "rows", i, n_rows, m.rows);
    check_span(call->g, "columns", j, n_cols, m.cols);
    Matrix part = matrix_new(call->g, call->arena, n_rows, n_cols);
    for (int c = 0; c < n_cols; c++)
        copy_cells(&AT(part, 0, c), &AT(m, i - 1, j - 1 + c), n_rows);
    return return_matrix(call, part);
}

static Value block(const Call *call) {
    return submatrix(call, call_int(call, 1), call_int(call, 2), call_int(call, 3),
                     call_int(call, 4));
}

static Value col(const Call *call) {
    return submatrix(call, 1, call_int(call, 1), call_matrix(call, 0).rows, 1);
}

static Value row(const Call *call) {
    return submatrix(call, call_int(call, 1), 1, 1, call_matrix(call, 0).cols);
}

static Value sub_col(const Call *call) {
    return submatrix(call, call_int(call, 1), call_int(call, 2), call_int(call, 3), 1);
}

static Value sub_row(const Call *call) {
    return submatrix(call, call_int(call, 1), call_int(call, 2), 1, call_int(call, 3));
}

static Value diagonal(const Call *call) {
    Matrix m = call_matrix(call, 0);
    Value result = result_new(call, (int[]){MIN(m.rows, m.cols)});
    for (int i = 0; i < result.size; i++)
        result.cells[i] = AT(m, i, i);
    return result;
}

static int joined_size(Graph *g, int a, int b) {
    if (a > INT_MAX - b)
        graph_fail(g, "the result is too large");
    return a + b;
}

static Value append_col(const Call *call) {
    Matrix a = call_matrix(call, 0), b = call_matrix(call, 1);
    check_same_size(call->g, "the number of rows on the left", a.rows, "that on the right", b.rows);
    Matrix m = matrix_new(call->g, call->arena, a.rows, joined_size(call->g, a.cols, b.cols));
    copy_cells(m.cells, a.cells, matrix_size(a));
    copy_cells(m.cells + matrix_size(a), b.cells, matrix_size(b));
    return return_matrix(call, m);
}

static Value append_row(const Call *call) {
    Matrix a = call_matrix(call, 0), b = call_matrix(call, 1);
    check_same_size(call->g, "the number of columns above", a.cols, "that below", b.cols);
    Matrix m = matrix_new(call->g, call->arena, joined_size(call->g, a.rows, b.rows), a.cols);
    for (int j = 0; j < m.cols; j++) {
        copy_cells(&AT(m, 0, j), &AT(a, 0, j), a.rows);
        copy_cells(&AT(m, a.rows, j), &AT(b, 0, j), b.rows);
    }
    return return_matrix(call, m);
}

static Value append_array(const Call *call) {
    const Value *a = &call->args[0], *b = &call->args[1];
    if (a->dims[0] == 0 || b->dims[0] == 0)
        return a->dims[0] ? *a : *b;
    for (int d = 1; d < type_rank(a->type); d++)
        check_same_size(call->g, "the size of an element in the first array", a->dims[d],
                        "that in the second", b->dims[d]);
    Value result = resized(call, a, joined_size(call->g, a->dims[0], b->dims[0]));
    copy_cells(result.cells, a->cells, a->size);
    copy_cells(result.cells + a->size, b->cells, b->size);
    return result;
}

/* Arrays are read by rows and matrices by columns, which is how both are stored. */
static Value flatten(const Call *call) {
    const Value *x = &call->args[0];
    return (Value){call->result, x->size, arena_copy(call->arena, &x->size, sizeof(int)), x->cells};
}

static Matrix from_rows(const Call *call, int n_rows, int n_cols) {
    return matrix_transpose(call->g, call->arena, (Matrix){n_cols, n_rows, call->args[0].cells});
}

static Value to_matrix(const Call *call) {
    const Value *x = &call->args[0];
    return return_matrix(call, x->type.array_rank ? from_rows(call, x->dims[0], x->dims[1])
                                                  : matrix_of(x));
}

static Value reshape(const Call *call) {
    const Value *x = &call->args[0];
    int m = call_int(call, 1), n = call_int(call, 2);
    if (m < 0 || n < 0 || (long)m * n != x->size)
        graph_fail(call->g, "%d values cannot fill a matrix of %d by %d", x->size, m, n);
    if (call->n_args == 3 || call_int(call, 3))
        return return_matrix(call, (Matrix){m, n, x->cells});
    return return_matrix(call, from_rows(call, m, n));
}

static Value to_array_2d(const Call *call) {
    Value result = call->args[0];
    result.cells = matrix_transpose(call->g, call->arena, call_matrix(call, 0)).cells;
    return result;
}

#define COUNTED "int(vector); int(row_vector); int(matrix)"
#define SLICE(sizes) \
    "vector(vector, " sizes "); row_vector(row_vector, " sizes "); T[](T[], " sizes ")"
#define FLAT(type) type "(vector); " type "(row_vector); " type "(matrix); " type "(real[])"
#define RESHAPE(sizes)                                                                \
    "matrix(vector, " sizes "); matrix(row_vector, " sizes "); matrix(matrix, " sizes \
    "); matrix(real[], " sizes ")"
#define DEEP(type)                                                                                \
    type "[](" type "[,]); " type "[](" type "[,,]); " type "[](" type "[,,,]); " type "[](" type \
         "[,,,,]); " type "[](" type "[,,,,,]); " type "[](" type "[,,,,,,]); " type "[](" type   \
         "[,,,,,,,])"

static const Function rows[] = {
    {"size", "int(any)", size, NULL, NULL},
    {"num_elements", COUNTED "; int(T[])", num_elements, NULL, NULL},
    {"rows", COUNTED, row_count, NULL, NULL},
    {"cols", COUNTED, column_count, NULL, NULL},
    {"dims", "int[](any)", dims, NULL, NULL},
    {"head", SLICE("int"), head, NULL, NULL},
    {"tail", SLICE("int"), tail, NULL, NULL},
    {"segment", SLICE("int, int"), segment, NULL, NULL},
    {"reverse", "vector(vector); row_vector(row_vector); T[](T[])", reverse, NULL, NULL},
    {"block", "matrix(matrix, int, int, int, int)", block, NULL, NULL},
    {"col", "vector(matrix, int)", col, NULL, NULL},
    {"row", "row_vector(matrix, int)", row, NULL, NULL},
    {"sub_col", "vector(matrix, int, int, int)", sub_col, NULL, NULL},
    {"sub_row", "row_vector(matrix, int, int, int)", sub_row, NULL, NULL},
    {"diagonal", "vector(matrix)", diagonal, NULL, NULL},
    {"append_col",
     "matrix(matrix, matrix); matrix(matrix, vector); matrix(vector, matrix); matrix(vector, "
     "vector); "
     "row_vector(row_vector, row_vector); row_vector(real, row_vector); row_vector(row_vector, "
     "real)",
     append_col, NULL, NULL},
    {"append_row",
     "matrix(matrix, matrix); matrix(matrix, row_vector); matrix(row_vector, matrix); "
     "matrix(row_vector, row_vector); vector(vector, vector); vector(real, vector); vector(vector, "
     "real)",
     append_row, NULL, NULL},
    {"append_array", "T[](T[], T[])", append_array, NULL, NULL},
    {"to_vector", FLAT("vector"), flatten, NULL, NULL},
    {"to_row_vector", FLAT("row_vector"), flatten, NULL, NULL},
    {"to_array_1d", FLAT("real[]") "; int[](int[]); " DEEP("real") "; " DEEP("int"), flatten, NULL,
     NULL},
    {"to_matrix",
     "matrix(vector); matrix(row_vector); matrix(matrix); matrix(real[,]); matrix(row_vector[])",
     to_matrix, NULL, NULL},
    {"to_matrix", RESHAPE("int, int") "; " RESHAPE("int, int, int"), reshape, NULL, NULL},
    {"to_array_2d", "real[,](matrix)", to_array_2d, NULL, NULL},
};

const Functions shape_functions = {rows, COUNT_OF(rows)};
