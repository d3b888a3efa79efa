/* Walks a variable's cells or elements, and hands each to its transform. */
#include "lib/constraint.h"

#include "lib/bounds.h"
#include "lib/constraint_types.h"
#include "lib/each.h"
#include "lib/formula.h"

#include <math.h>

static size_t element_free_size(Graph *g, ConstraintKind kind, const Value *value) {
    const ConstrainedType *type = constrained_type(kind);
    Matrix m = matrix_inner(value, 0);
    if (m.rows < type->least_rows || m.cols < type->least_cols)
        graph_fail(g, "this constrained type cannot have size 0");
    if (kind == CONSTRAINT_CHOLESKY_FACTOR_COV && m.rows < m.cols)
        graph_fail(g, "a Cholesky factor cannot have %d rows and %d columns", m.rows, m.cols);
    return type->free_size(m.rows, m.cols);
}

size_t constraint_free_size(Graph *g, ConstraintKind kind, const Value *value) {
    size_t count = value_inner_count(value);
    if (kind != CONSTRAINT_NONE)
        return count ? count * element_free_size(g, kind, value) : 0;
    return type_base_rank(value->type) ? count * matrix_size(matrix_inner(value, 0)) : count;
}

static void check_setting_sizes(Graph *g, Arena *arena, const Constraint *c, const Value *value) {
    static const char *const names[] = {"lower bound", "upper bound", "offset", "multiplier"};
    const Value *settings[] = {c->lower, c->upper, c->offset, c->multiplier};
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        const Value *s = settings[i];
        if (s && !type_is_scalar(s->type) && !value_same_dims(s, value))
            graph_fail(g, "the %s has size %s, but the variable has size %s", names[i],
                       value_dims_text(arena, type_rank(s->type), s->dims),
                       value_dims_text(arena, type_rank(value->type), value->dims));
    }
}

static Real setting(const Value *value, int cell, double otherwise) {
    return value ? value->cells[type_is_scalar(value->type) ? 0 : cell] : real_constant(otherwise);
}

static Real apply_cells(Graph *g, Arena *arena, const Constraint *c, const Real *y, Value *value) {
    check_setting_sizes(g, arena, c, value);
    Real *terms = ARENA_NEW(arena, Real, value->size);
    for (int i = 0; i < value->size; i++) {
        each_element(g, i, value->size);
        if (c->lower || c->upper)
            value->cells[i] = bounds_apply(g, y[i], setting(c->lower, i, -INFINITY),
                                           setting(c->upper, i, INFINITY), &terms[i]);
        else if (c->offset || c->multiplier)
            value->cells[i] = affine_apply(g, y[i], setting(c->offset, i, 0),
                                           setting(c->multiplier, i, 1), &terms[i]);
        else
            value->cells[i] = y[i];
    }
    each_done(g);
    return real_sum(g, terms, value->size);
}

Real constraint_apply(Graph *g, Arena *arena, const Constraint *c, const Real *y, Value *value) {
    if (c->kind == CONSTRAINT_NONE)
        return apply_cells(g, arena, c, y, value);
    size_t count = value_inner_count(value);
    Real *terms = ARENA_NEW(arena, Real, count);
    for (int i = 0; i < value->size; i++)
        value->cells[i] = real_constant(0);
    for (size_t i = 0; i < count; i++) {
        size_t size = element_free_size(g, c->kind, value);
        terms[i] = constrained_type(c->kind)->apply(g, arena, y + i * size, matrix_inner(value, i));
        graph_tick(g);
    }
    return real_sum(g, terms, count);
}

void constraint_remove(Graph *g, Arena *arena, const Constraint *c, const Value *value, Real *y) {
    if (c->kind != CONSTRAINT_NONE) {
        for (size_t i = 0, count = value_inner_count(value); i < count; i++) {
            size_t size = element_free_size(g, c->kind, value);
            constrained_type(c->kind)->remove(g, arena, matrix_inner(value, i), y + i * size);
            graph_tick(g);
        }
        return;
    }
    check_setting_sizes(g, arena, c, value);
    for (int i = 0; i < value->size; i++) {
        each_element(g, i, value->size);
        if (c->offset || c->multiplier)
            y[i] = affine_remove(g, value->cells[i], setting(c->offset, i, 0),
                                 setting(c->multiplier, i, 1));
        else
            y[i] = bounds_remove(g, value->cells[i], setting(c->lower, i, -INFINITY),
                                 setting(c->upper, i, INFINITY));
    }
}

static bool require_bound(Graph *g, Real x, Real bound, bool lower) {
    if (real_is_constant(bound) && !isnan(bound.number))
        return graph_require_range(g, x, lower ? bound.number : -INFINITY,
                                   lower ? INFINITY : bound.number);
    return graph_require_range(g, lower ? LESS_EQUAL(bound, x) : LESS_EQUAL(x, bound), 1, 1);
}

static void check_bound(Graph *g, Arena *arena, const char *name, const Value *value,
                        const Value *bounds, bool lower) {
    for (int i = 0; bounds && i < value->size; i++) {
        Real x = value->cells[i], bound = setting(bounds, i, 0);
        if (!require_bound(g, x, bound, lower))
            graph_reject(g, "%s%s is %.15g, but must be at %s %.15g", name,
                         value_index_text(arena, value, i), graph_concrete(g, x),
                         lower ? "least" : "most", graph_concrete(g, bound));
    }
}

void constraint_check(Graph *g, Arena *arena, const Constraint *c, const char *name,
                      const Value *value) {
    if (c->kind != CONSTRAINT_NONE) {
        constrained_type(c->kind)->check(g, arena, name, value);
        return;
    }
    check_setting_sizes(g, arena, c, value);
    check_bound(g, arena, name, value, c->lower, true);
    check_bound(g, arena, name, value, c->upper, false);
}
