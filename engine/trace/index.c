/* Indexing, for reading and for assigning. */
#include "trace/predicate.h"

#include "lib/formula.h"

#include <limits.h>

/* The longest dimension that an index which is a symbol may range over. Without derivatives,
 * interpreting soon costs less than enumerating, but a few long dimensions are still worth it,
 * since the whole block would be interpreted for their sake. */
enum { ENUMERATED_FOR_VALUES = 32, ENUMERATED_FOR_GRADIENTS = 4096, FEW_POSITIONS = 24000 };

/* Part of a value: `shape.cells` itself, or if there are offsets, the cells at them. */
typedef struct {
    Value shape;
    const int *offsets;
} Place;

/* The positions that one index picks, from 1: a list, or else `count` from `first`. */
typedef struct {
    Real first;
    int count;
    const Real *list;
} Selection;

static _Noreturn void fail_index(Evaluator *ev, const Expr *expr, int d, double index, int size) {
    const Expr *root = expr_root(expr);
    const char *name = root->kind == EXPR_VARIABLE ? root->symbol->name : "this expression";
    const char *which =
        expr->n_indexes > 1 ? arena_printf(ev->arena, " in position %d", d + 1) : "";
    graph_fail(evaluator_at(ev, expr->position),
               "index %.0f%s is out of range for %s, whose size there is %d%s", index, which, name,
               size,
               index == INT_MIN ? "; an int has that value until it is assigned"
               : index == 0     ? "; indexes start at 1"
                                : "");
}

static inline int checked_index(Evaluator *ev, const Expr *expr, int d, Real index, int size) {
    double number = real_is_constant(index) ? index.number : graph_concrete(ev->g, index);
    if (!(number >= 1 && number <= size))
        fail_index(ev, expr, d, number, size);
    return (int)number - 1;
}

static Selection eval_selection(Evaluator *ev, const Expr *expr, int d, int size) {
    const Index *index = &expr->indexes[d];
    if (index->kind == INDEX_SINGLE)
        return (Selection){eval_scalar(ev, index->first), 1, NULL};
    if (index->kind == INDEX_ARRAY) {
        Value list = eval_value(ev, index->first);
        return (Selection){{0}, list.size, list.cells};
    }
    int first = index->first ? eval_int(ev, index->first) : 1;
    int last = index->last ? eval_int(ev, index->last) : size;
    if (last < first)
        return (Selection){real_constant(first), 0, NULL};
    checked_index(ev, expr, d, real_constant(first), size);
    checked_index(ev, expr, d, real_constant(last), size);
    return (Selection){real_constant(first), last - first + 1, NULL};
}

static Selection *eval_selections(Evaluator *ev, const Expr *expr, const Value *whole) {
    Selection *selections = ARENA_NEW(ev->arena, Selection, type_rank(whole->type));
    for (int d = 0; d < type_rank(whole->type); d++)
        selections[d] = d < expr->n_indexes ? eval_selection(ev, expr, d, whole->dims[d])
                                            : (Selection){real_constant(1), whole->dims[d], NULL};
    return selections;
}

/* Fills the offset of each picked cell, in the memory order of the result. */
static void list_offsets(Evaluator *ev, const Expr *expr, const Value *whole,
                         const Selection *selections, int size, int *offsets) {
    int strides[MAX_RANK], filled = 1;
    value_strides(whole, strides);
    for (int step = type_rank(whole->type) - 1; step >= 0; step--) {
        int d = value_dim_in_memory(whole->type, step);
        const Selection *s = &selections[d];
        int first = s->list || !s->count ? 0 : checked_index(ev, expr, d, s->first, whole->dims[d]);
        for (int k = s->count - 1; k >= 0; k--) {
            int shift =
                (s->list ? checked_index(ev, expr, d, s->list[k], whole->dims[d]) : first + k) *
                strides[d];
            for (int i = 0; i < filled && size; i++)
                offsets[k * filled + i] = offsets[i] + shift;
        }
        filled *= s->count;
    }
}

static Place select_place(Evaluator *ev, const Expr *expr, Place whole,
                          const Selection *selections) {
    int rank = type_rank(whole.shape.type), n_single = 0;
    while (n_single < expr->n_indexes && expr->indexes[n_single].kind == INDEX_SINGLE)
        n_single++;
    if (n_single == expr->n_indexes && n_single <= whole.shape.type.array_rank && !whole.offsets) {
        for (int d = 0; d < n_single; d++)
            whole.shape = value_element(
                &whole.shape, checked_index(ev, expr, d, selections[d].first, whole.shape.dims[0]));
        return whole;
    }
    int *dims = ARENA_NEW(ev->arena, int, rank), kept = 0;
    for (int d = 0; d < rank; d++)
        if (d >= expr->n_indexes || expr->indexes[d].kind != INDEX_SINGLE)
            dims[kept++] = selections[d].count;
    int size = value_size(evaluator_at(ev, expr->position), ev->arena, kept, dims);
    int *offsets = ARENA_NEW(ev->arena, int, size);
    list_offsets(ev, expr, &whole.shape, selections, size, offsets);
    for (int i = 0; whole.offsets && i < size; i++)
        offsets[i] = whole.offsets[offsets[i]];
    return (Place){{expr->type, size, dims, whole.shape.cells}, offsets};
}

static Real *place_cell(const Place *place, int i) {
    return &place->shape.cells[place->offsets ? place->offsets[i] : i];
}

static Place eval_place(Evaluator *ev, const Expr *expr) {
    if (expr->kind == EXPR_VARIABLE)
        return (Place){*evaluator_variable(ev, expr->symbol), NULL};
    Place whole = eval_place(ev, expr->args[0]);
    return select_place(ev, expr, whole, eval_selections(ev, expr, &whole.shape));
}

/* Whether the indexes come from a table, as in a[group[n]], so that many rows share each cell. */
static bool is_lookup(const Expr *expr) {
    for (int d = 0; d < expr->n_indexes; d++)
        if (expr->indexes[d].kind == INDEX_ARRAY ||
            (expr->indexes[d].kind == INDEX_SINGLE && expr->indexes[d].first->kind == EXPR_INDEXED))
            return true;
    return false;
}

static inline Real read_cell(Evaluator *ev, const Expr *expr, Real cell) {
    if (real_is_constant(cell))
        return cell;
    if (symbol_form_length(cell) > 1 && is_lookup(expr))
        return real_settle(evaluator_at(ev, expr->position), cell);
    return predicate_narrow(ev->g, cell);
}

static Value read_place(Evaluator *ev, const Expr *expr, const Place *place) {
    Value value = place->shape;
    value.type = expr->type;
    if (!place->offsets && real_is_constant(ev->g->predicate))
        return value;
    value.cells = ARENA_NEW(ev->arena, Real, value.size);
    for (int i = 0; i < value.size; i++)
        value.cells[i] = read_cell(ev, expr, *place_cell(place, i));
    return value;
}

/* Readies an index that is a symbol for being compared with each position in turn. */
static void open_enumeration(Graph *g, Real index, int size) {
    bool is_short = size <= (g->unroll_limit ? ENUMERATED_FOR_GRADIENTS : ENUMERATED_FOR_VALUES);
    if (size == 0 || (!is_short && g->speculation + size > FEW_POSITIONS))
        graph_give_up(g);
    graph_speculate(g, size);
    predicate_signal_outside(g, SIGNAL_FATAL, index, 1, size);
}

/* The indexes that a selection was given; a range stands by its first, which is a number. */
static const Real *given_indexes(const Selection *s, int *count) {
    *count = s->list ? s->count : 1;
    return s->list ? s->list : &s->first;
}

static bool has_symbol(const Selection *s) {
    int count;
    const Real *indexes = given_indexes(s, &count);
    for (int i = 0; i < count; i++)
        if (!real_is_constant(indexes[i]))
            return true;
    return false;
}

/* The same selection, with this position in place of each symbol. */
static Selection selection_at(Arena *arena, const Selection *s, int position) {
    Real *list = s->list ? arena_copy(arena, s->list, s->count * sizeof *list) : NULL;
    for (int i = 0; list && i < s->count; i++)
        list[i] = real_is_constant(list[i]) ? list[i] : real_constant(position);
    return (Selection){real_constant(position), s->count, list};
}

/* How far apart in the result lie the cells that neighbours in the list of dimension d pick. */
static int stride_in_result(const Expr *expr, int d, const Value *result) {
    int strides[MAX_RANK], kept = 0;
    if (expr->indexes[d].kind != INDEX_ARRAY)
        return 1;
    for (int before = 0; before < d; before++)
        kept += expr->indexes[before].kind != INDEX_SINGLE;
    value_strides(result, strides);
    return strides[kept];
}

/* An index that is a symbol selects among all the elements that it could name. */
static Value read_selected(Evaluator *ev, const Expr *expr, const Value *whole,
                           Selection *selections) {
    Graph *g = ev->g;
    int d = 0;
    while (d < expr->n_indexes && (g->eager || !has_symbol(&selections[d])))
        d++;
    if (d >= expr->n_indexes) {
        Place place = select_place(ev, expr, (Place){*whole, NULL}, selections);
        return read_place(ev, expr, &place);
    }
    const Selection given = selections[d];
    int size = whole->dims[d], count;
    const Real *indexes = given_indexes(&given, &count);
    for (int j = 0; j < count; j++)
        open_enumeration(evaluator_at(ev, expr->position), indexes[j], size);
    selections[d] = selection_at(ev->arena, &given, 1);
    Value first = read_selected(ev, expr, whole, selections),
          result = value_copy(ev->arena, &first);
    for (int k = 2; k <= size; k++) {
        selections[d] = selection_at(ev->arena, &given, k);
        Value element = read_selected(ev, expr, whole, selections);
        graph_speculate(g, element.size);
        for (int i = 0, stride = stride_in_result(expr, d, &result); i < result.size; i++) {
            Real chosen = real_binary(g, OP_EQUAL, indexes[i / stride % count], real_constant(k));
            result.cells[i] = real_select(g, chosen, element.cells[i], result.cells[i]);
        }
    }
    selections[d] = given;
    return result;
}

Value eval_indexed(Evaluator *ev, const Expr *expr) {
    Value whole = eval_indexable(ev, expr->args[0]);
    return read_selected(ev, expr, &whole, eval_selections(ev, expr, &whole));
}

/* Evaluates the single indexes that name a scalar; false if one is a symbol. */
static inline bool eval_indexes(Evaluator *ev, const Expr *expr, Real *indexes) {
    bool constant = true;
    for (int d = 0; d < expr->n_indexes; d++) {
        indexes[d] = eval_scalar(ev, expr->indexes[d].first);
        constant &= real_is_constant(indexes[d]);
    }
    return constant;
}

static inline Real *scalar_cell(Evaluator *ev, const Expr *expr, const Value *whole,
                                const Real *indexes) {
    size_t offset = 0;
    for (int step = 0; step < expr->n_indexes; step++) {
        int d = value_dim_in_memory(whole->type, step);
        offset = offset * whole->dims[d] + checked_index(ev, expr, d, indexes[d], whole->dims[d]);
    }
    return whole->cells + offset;
}

/* Reads from a container of constants in one step, where comparing positions would take many.
 * Recognising the container takes time, so it must not be far larger than those positions. */
static bool look_up(Evaluator *ev, const Expr *expr, const Value *whole, const Real *indexes,
                    Real *cell) {
    enum { FEWEST_POSITIONS = 16, MOST_CELLS_A_POSITION = 32 };
    Graph *g = evaluator_at(ev, expr->position);
    double positions = 1;
    for (int d = 0; d < expr->n_indexes; d++)
        positions *= real_is_constant(indexes[d]) ? 1 : whole->dims[d];
    if (g->eager || positions < FEWEST_POSITIONS || whole->size > MOST_CELLS_A_POSITION * positions)
        return false;
    int strides[MAX_RANK];
    value_strides(whole, strides);
    Real offset = real_constant(0);
    for (int d = 0; d < expr->n_indexes; d++) {
        if (real_is_constant(indexes[d]))
            checked_index(ev, expr, d, indexes[d], whole->dims[d]);
        else
            predicate_signal_outside(g, SIGNAL_FATAL, indexes[d], 1, whole->dims[d]);
        offset = ADD(offset, MUL(strides[d], SUB(indexes[d], 1)));
    }
    const Primitive *table =
        real_is_constant(offset) ? NULL : graph_table(g, whole->cells, whole->size);
    if (table)
        *cell = APPLY(*table, offset);
    return table;
}

Real eval_indexed_scalar(Evaluator *ev, const Expr *expr) {
    Value whole = eval_indexable(ev, expr->args[0]);
    Real indexes[MAX_RANK];
    if (eval_indexes(ev, expr, indexes))
        return read_cell(ev, expr, *scalar_cell(ev, expr, &whole, indexes));
    Real cell;
    if (look_up(ev, expr, &whole, indexes, &cell))
        return cell;
    Selection *selections = ARENA_NEW(ev->arena, Selection, expr->n_indexes);
    for (int d = 0; d < expr->n_indexes; d++)
        selections[d] = (Selection){indexes[d], 1, NULL};
    Value element = read_selected(ev, expr, &whole, selections);
    return element.cells[0];
}

/* Fails unless the value fits a variable, or a part of it, that has this shape. */
static void check_assignable(Evaluator *ev, const char *name, const Value *shape,
                             const Value *value) {
    int rank = type_rank(shape->type);
    /* An empty array has no elements whose sizes could differ. */
    for (int d = 0; d < rank && (d == 0 || d > shape->type.array_rank || shape->dims[d - 1]); d++)
        if (shape->dims[d] != value->dims[d])
            graph_fail(ev->g, "cannot assign a value of size %s to %s, where the size is %s",
                       value_dims_text(ev->arena, rank, value->dims), name,
                       value_dims_text(ev->arena, rank, shape->dims));
}

static inline void write_cell(Graph *g, const Binding *binding, Real *cell, Real x) {
    *cell =
        real_same(g->predicate, binding->predicate) ? x : real_select(g, g->predicate, x, *cell);
}

static inline void update_cell(Evaluator *ev, const Stmt *stmt, const Binding *binding, Real *cell,
                               Real x) {
    const Function *combine = stmt->assignment.combine;
    Graph *g = evaluator_at(ev, stmt->position);
    if (combine)
        x = combine->scalar(g, combine, (Real[]){predicate_narrow(g, *cell), x});
    write_cell(g, binding, cell, x);
}

/* An index that is a symbol assigns to each cell that it could name, under a predicate. */
static void update_selected(Evaluator *ev, const Stmt *stmt, const Binding *binding, Real *indexes,
                            Real x) {
    const Expr *target = stmt->assignment.target;
    Graph *g = evaluator_at(ev, target->position);
    int d = 0;
    while (d < target->n_indexes && (real_is_constant(indexes[d]) || g->eager))
        d++;
    if (d >= target->n_indexes) {
        update_cell(ev, stmt, binding, scalar_cell(ev, target, &binding->value, indexes), x);
        return;
    }
    const Real index = indexes[d], outer = g->predicate;
    open_enumeration(g, index, binding->value.dims[d]);
    for (int k = 1; k <= binding->value.dims[d]; k++) {
        indexes[d] = real_constant(k);
        g->predicate = predicate_and(g, outer, real_binary(g, OP_EQUAL, index, indexes[d]));
        update_selected(ev, stmt, binding, indexes, x);
    }
    g->predicate = outer;
    indexes[d] = index;
}

static void assign_scalar(Evaluator *ev, const Stmt *stmt, const Binding *binding) {
    const Expr *target = stmt->assignment.target;
    Real x = eval_scalar(ev, stmt->assignment.value), indexes[MAX_RANK];
    if (target->kind == EXPR_VARIABLE) {
        update_cell(ev, stmt, binding, binding->value.cells, x);
    } else if (target->args[0]->kind == EXPR_VARIABLE) {
        eval_indexes(ev, target, indexes);
        update_selected(ev, stmt, binding, indexes, x);
    } else {
        Place place = eval_place(ev, target);
        update_cell(ev, stmt, binding, place_cell(&place, 0), x);
    }
}

void run_assignment(Evaluator *ev, const Stmt *stmt) {
    const Assignment *assignment = &stmt->assignment;
    const Symbol *symbol = expr_root(assignment->target)->symbol;
    const Binding *binding = &ev->frame->bindings[symbol->slot];
    if (type_is_scalar(assignment->target->type) && type_is_scalar(assignment->value->type) &&
        (!assignment->combine || assignment->combine->scalar)) {
        assign_scalar(ev, stmt, binding);
        return;
    }
    Value value = eval_value(ev, assignment->value);
    Place place = eval_place(ev, assignment->target);
    if (assignment->combine) {
        Value args[] = {read_place(ev, assignment->target, &place), value};
        value = call_callee(ev, (Callee){assignment->combine, NULL}, stmt->position,
                            assignment->target->type, 2, args);
    }
    Graph *g = evaluator_at(ev, stmt->position);
    check_assignable(ev, symbol->name, &place.shape, &value);
    if ((uintptr_t)value.cells - (uintptr_t)binding->value.cells <
        binding->value.size * sizeof(Real))
        value = value_copy(ev->arena, &value); /* the right side overlaps the left */
    for (int i = 0; i < value.size; i++)
        write_cell(g, binding, place_cell(&place, i), value.cells[i]);
}

void run_initializer(Evaluator *ev, const Stmt *stmt) {
    const Symbol *symbol = stmt->declaration.symbol;
    const Binding *binding = &ev->frame->bindings[symbol->slot];
    Value value = eval_value(ev, stmt->declaration.value);
    Graph *g = evaluator_at(ev, stmt->position);
    check_assignable(ev, symbol->name, &binding->value, &value);
    for (int i = 0; i < value.size; i++)
        write_cell(g, binding, &binding->value.cells[i], value.cells[i]);
}
