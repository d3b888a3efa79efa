#include "lib/check.h"

#include "lib/formula.h"
#include "lib/matrix.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

typedef struct {
    double low, high;
    const char *text;
} Range;

static const Range ranges[] = {
    [DOMAIN_NOT_NAN] = {-INFINITY, INFINITY, "a number"},
    [DOMAIN_FINITE] = {-DBL_MAX, DBL_MAX, "finite"},
    [DOMAIN_POSITIVE] = {DBL_TRUE_MIN, INFINITY, "positive"},
    [DOMAIN_POSITIVE_FINITE] = {DBL_TRUE_MIN, DBL_MAX, "positive and finite"},
    [DOMAIN_NONNEGATIVE] = {0, INFINITY, "at least 0"},
    [DOMAIN_NONNEGATIVE_FINITE] = {0, DBL_MAX, "finite and at least 0"},
    [DOMAIN_UNIT] = {0, 1, "between 0 and 1"},
    [DOMAIN_OPEN_UNIT] = {DBL_TRUE_MIN, 1 - DBL_EPSILON / 2, "above 0 and below 1"},
    [DOMAIN_COUNTING] = {1, INFINITY, "at least 1"},
    [DOMAIN_ANGLE] = {-M_PI, M_PI, "between -pi and pi"},
};

static bool within(Graph *g, Real x, double low, double high) {
    return (x.number >= low && x.number <= high) || graph_require_range(g, x, low, high);
}

static bool in_domain(Graph *g, Real x, Domain domain) {
    return domain == DOMAIN_ANY || within(g, x, ranges[domain].low, ranges[domain].high);
}

static bool near(Graph *g, Real x, double wanted) {
    return within(g, x, wanted - CONSTRAINT_TOLERANCE, wanted + CONSTRAINT_TOLERANCE);
}

/* NaN is printed without the sign that it happens to have. */
static double shown(Real x) {
    return isnan(x.number) ? NAN : x.number;
}

Origin check_origin(Real x) {
    Origin origin = {""};
    if (real_unassigned_line(x))
        snprintf(origin.text, sizeof origin.text,
                 "; a value declared on line %d was never assigned", real_unassigned_line(x));
    return origin;
}

static _Noreturn void reject_cell(Graph *g, Arena *arena, const char *name, const Value *value,
                                  int cell, const char *wanted) {
    graph_reject(g, "%s%s is %.12g, but must be %s%s", name, value_index_text(arena, value, cell),
                 shown(value->cells[cell]), wanted, check_origin(value->cells[cell]).text);
}

void check_real(Graph *g, const char *name, Real x, Domain domain) {
    if (!in_domain(g, x, domain))
        graph_reject(g, "%s is %.12g, but must be %s%s", name, shown(x), ranges[domain].text,
                     check_origin(x).text);
}

void check_cell(Graph *g, Arena *arena, const char *name, const Value *value, int cell,
                Domain domain) {
    if (!in_domain(g, value->cells[cell], domain))
        reject_cell(g, arena, name, value, cell, ranges[domain].text);
}

void check_cells(Graph *g, Arena *arena, const char *name, const Value *value, Domain domain) {
    for (int i = 0; i < value->size; i++)
        check_cell(g, arena, name, value, i, domain);
}

void check_real_between(Graph *g, const char *name, Real x, double low, double high) {
    if (!within(g, x, low, high))
        graph_reject(g, "%s is %.12g, but must be between %.12g and %.12g", name, shown(x), low,
                     high);
}

void check_cells_between(Graph *g, Arena *arena, const char *name, const Value *value, double low,
                         double high) {
    for (int i = 0; i < value->size; i++)
        if (!within(g, value->cells[i], low, high))
            reject_cell(g, arena, name, value, i,
                        arena_printf(arena, "between %.12g and %.12g", low, high));
}

bool require_order(Graph *g, Real a, Real b, bool strict) {
    if (real_is_constant(a) && real_is_constant(b))
        return strict ? a.number < b.number : a.number <= b.number;
    if (real_is_constant(a))
        return within(g, b, strict ? nextafter(a.number, INFINITY) : a.number, INFINITY);
    if (real_is_constant(b))
        return within(g, a, -INFINITY, strict ? nextafter(b.number, -INFINITY) : b.number);
    return within(g, SUB(b, a), strict ? DBL_TRUE_MIN : 0, INFINITY);
}

void check_less(Graph *g, const char *name, Real x, const char *bound_name, Real bound) {
    if (!require_order(g, x, bound, true))
        graph_reject(g, "%s is %.12g, but must be less than %s, which is %.12g", name, shown(x),
                     bound_name, shown(bound));
}

void check_at_most(Graph *g, const char *name, Real x, const char *bound_name, Real bound) {
    if (!require_order(g, x, bound, false))
        graph_reject(g, "%s is %.12g, but must be at most %s, which is %.12g", name, shown(x),
                     bound_name, shown(bound));
}

void check_same_size(Graph *g, const char *what, int size, const char *other, int other_size) {
    if (size != other_size)
        graph_fail(g, "%s (%d) and %s (%d) must be equal", what, size, other, other_size);
}

void check_square(Graph *g, const char *name, const Value *matrix) {
    const int *dims = matrix->dims + matrix->type.array_rank;
    if (dims[0] != dims[1])
        graph_fail(g, "%s must be square, but is %d by %d", name, dims[0], dims[1]);
}

/* One vector or matrix of a value that may be an array of them. */
typedef struct {
    Arena *arena;
    const char *name;
    const Value *whole;
    int index;
    Matrix m; /* a row vector too has one column */
} Part;

static void check_parts(Graph *g, Arena *arena, const char *name, const Value *value,
                        void (*check)(Graph *, const Part *)) {
    for (size_t i = 0, count = value_inner_count(value); i < count; i++) {
        graph_tick(g);
        check(g, &(Part){arena, name, value, (int)i, matrix_inner(value, i)});
    }
}

static const char *part_name(const Part *part) {
    if (part->whole->type.array_rank == 0)
        return part->name;
    return arena_printf(part->arena, "%s%s", part->name,
                        value_inner_text(part->arena, part->whole, part->index));
}

static int cell_at(const Part *part, int i, int j) {
    return (int)(&AT(part->m, i, j) - part->whole->cells);
}

static _Noreturn void reject_at(Graph *g, const Part *part, int i, int j, const char *wanted) {
    reject_cell(g, part->arena, part->name, part->whole, cell_at(part, i, j), wanted);
}

/* "greater than x[1], which is 3" */
static const char *compared_with(const Part *part, const char *relation, int i, int j) {
    return arena_printf(part->arena, "%s %s%s, which is %.12g", relation, part->name,
                        value_index_text(part->arena, part->whole, cell_at(part, i, j)),
                        shown(AT(part->m, i, j)));
}

static void simplex(Graph *g, const Part *part) {
    Real sum = real_sum(g, part->m.cells, part->m.rows);
    if (!near(g, sum, 1))
        graph_reject(g, "%s sums to %.12g, but a simplex must sum to 1", part_name(part),
                     shown(sum));
    for (int i = 0; i < part->m.rows; i++)
        if (!in_domain(g, part->m.cells[i], DOMAIN_NONNEGATIVE))
            reject_at(g, part, i, 0, "at least 0 in a simplex");
}

static void unit_vector(Graph *g, const Part *part) {
    Real sum = real_dot(g, part->m.cells, 1, part->m.cells, 1, part->m.rows);
    if (!near(g, sum, 1))
        graph_reject(g, "%s has squares that sum to %.12g, but those of a unit vector sum to 1",
                     part_name(part), shown(sum));
}

static void ordered(Graph *g, const Part *part) {
    for (int i = 1; i < part->m.rows; i++)
        if (!require_order(g, part->m.cells[i - 1], part->m.cells[i], true))
            reject_at(g, part, i, 0, compared_with(part, "greater than", i - 1, 0));
}

static void positive_ordered(Graph *g, const Part *part) {
    if (part->m.rows > 0 && !in_domain(g, part->m.cells[0], DOMAIN_NONNEGATIVE))
        reject_at(g, part, 0, 0, "at least 0");
    ordered(g, part);
}

static void symmetric(Graph *g, const Part *part) {
    Matrix m = part->m;
    check_square(g, part->name, part->whole);
    for (int j = 0; j < m.cols; j++)
        for (int i = j + 1; i < m.rows; i++) {
            bool same_symbol =
                !real_is_constant(AT(m, i, j)) && real_same(AT(m, i, j), AT(m, j, i));
            if (!same_symbol && !near(g, SUB(AT(m, i, j), AT(m, j, i)), 0))
                reject_at(g, part, i, j, compared_with(part, "symmetric with", j, i));
        }
}

static void lower_triangular(Graph *g, const Part *part) {
    for (int j = 1; j < part->m.cols; j++)
        for (int i = 0; i < MIN(j, part->m.rows); i++)
            if (!within(g, AT(part->m, i, j), 0, 0))
                reject_at(g, part, i, j, "0 in a lower triangular matrix");
}

static void cholesky_factor(Graph *g, const Part *part) {
    if (part->m.cols > part->m.rows || part->m.cols == 0)
        graph_reject(g,
                     "%s is %d by %d, but a Cholesky factor has from 1 column to as many as rows",
                     part_name(part), part->m.rows, part->m.cols);
    lower_triangular(g, part);
    for (int i = 0; i < part->m.cols; i++)
        if (!in_domain(g, AT(part->m, i, i), DOMAIN_POSITIVE))
            reject_at(g, part, i, i, "positive in a Cholesky factor");
}

static void cholesky_factor_corr(Graph *g, const Part *part) {
    Matrix m = part->m;
    check_square(g, part->name, part->whole);
    if (m.rows > 0)
        cholesky_factor(g, part);
    for (int i = 0; i < m.rows; i++) {
        Real sum = real_dot(g, m.cells + i, m.rows, m.cells + i, m.rows, i + 1);
        if (!near(g, sum, 1))
            graph_reject(g,
                         "%s has squares that sum to %.12g in row %d, but in the Cholesky factor "
                         "of a correlation matrix they sum to 1",
                         part_name(part), shown(sum), i + 1);
    }
}

static void cov_matrix(Graph *g, const Part *part) {
    symmetric(g, part);
    matrix_cholesky(g, part->arena, part_name(part), part->m);
}

static void corr_matrix(Graph *g, const Part *part) {
    for (int i = 0; i < MIN(part->m.rows, part->m.cols); i++)
        if (!near(g, AT(part->m, i, i), 1))
            reject_at(g, part, i, i, "1 in a correlation matrix");
    cov_matrix(g, part);
}

#define CHECK_OF_PARTS(kind)                                                          \
    void check_##kind(Graph *g, Arena *arena, const char *name, const Value *value) { \
        check_parts(g, arena, name, value, kind);                                     \
    }

CHECK_OF_PARTS(simplex)
CHECK_OF_PARTS(unit_vector)
CHECK_OF_PARTS(ordered)
CHECK_OF_PARTS(positive_ordered)
CHECK_OF_PARTS(symmetric)
CHECK_OF_PARTS(lower_triangular)
CHECK_OF_PARTS(cholesky_factor)
CHECK_OF_PARTS(cholesky_factor_corr)
CHECK_OF_PARTS(cov_matrix)
CHECK_OF_PARTS(corr_matrix)
