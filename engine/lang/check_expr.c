/* The types of expressions other than calls. */
#include "lang/checker.h"

static const Type INT = {BASE_INT, 0};

void check_int(Checker *c, Expr *e, const char *role) {
    if (!type_equals(check_expr(c, e), INT))
        FAIL(c->front, e->position, "%s must be int, but is %s", role, type_text(c, e->type));
}

void check_condition(Checker *c, Expr *e) {
    if (!type_equals(check_expr(c, e), INT))
        FAIL(c->front, e->position, "a condition must be int, but is %s%s", type_text(c, e->type),
             type_is_scalar(e->type) ? "; compare it, as in 'x != 0'" : "");
}

void note_shapers(Checker *c, const Expr *e) {
    if (!e || !type_equals(e->type, INT))
        return;
    if (e->kind == EXPR_VARIABLE)
        LIST_PUSH(c->front->scratch, c->shapers, e->symbol);
    for (int i = 0; i < e->n_args; i++)
        note_shapers(c, e->args[i]);
    for (int i = 0; i < e->n_indexes; i++)
        note_shapers(c, e->indexes[i].first);
}

static void check_variable(Checker *c, Expr *e) {
    Name *name = front_name(c->front, e->text);
    const Symbol *symbol = name->variable;
    if (!symbol)
        refuse_variable(c, e);
    LIST_PUSH(c->front->scratch, c->reads, name);
    bool is_fixed = symbol->block == BLOCK_DATA || symbol->block == BLOCK_TRANSFORMED_DATA;
    if (c->in_global_size && !is_fixed)
        FAIL(c->front, e->position,
             "the size of a top-level variable can depend only on data, but '%s' is from the '%s' "
             "block",
             e->text, block_name(symbol->block));
    if (c->destination && c->destination != e && c->destination->text == e->text)
        FAIL(c->front, e->position,
             "'%s' cannot be read in its own index on the left of an assignment; compute the index "
             "first",
             e->text);
    e->symbol = symbol;
    e->type = symbol->type;
    e->is_data = is_fixed || symbol->is_data;
}

/* Sets the kind that a lone expression turns out to have. */
static void check_index(Checker *c, Index *index) {
    if (index->kind == INDEX_RANGE) {
        if (index->first)
            check_int(c, index->first, "the start of a range");
        if (index->last)
            check_int(c, index->last, "the end of a range");
        note_shapers(c, index->first);
        note_shapers(c, index->last);
        return;
    }
    Type type = check_expr(c, index->first);
    if (type.base != BASE_INT || type.array_rank > 1)
        FAIL(c->front, index->first->position,
             "an index must be int, array[] int or a range, but is %s", type_text(c, type));
    index->kind = type.array_rank ? INDEX_ARRAY : INDEX_SINGLE;
}

/* What is left when a single index picks the element, row or column on that axis. */
static BaseType without_axis(BaseType base, int axis) {
    if (base != BASE_MATRIX)
        return BASE_REAL;
    return axis == 0 ? BASE_ROW_VECTOR : BASE_VECTOR;
}

static void check_indexed(Checker *c, Expr *e) {
    Type whole = check_expr(c, e->args[0]);
    int rank = type_rank(whole);
    if (rank == 0)
        FAIL(c->front, e->position, "this is %s, which cannot be indexed", type_text(c, whole));
    if (e->n_indexes > rank)
        FAIL(c->front, e->position, "this is %s, which takes at most %d %s, but has %d",
             type_text(c, whole), rank, rank == 1 ? "index" : "indexes", e->n_indexes);
    e->type = whole;
    e->is_data = e->args[0]->is_data;
    for (int i = 0; i < e->n_indexes; i++) {
        check_index(c, &e->indexes[i]);
        if (e->indexes[i].kind != INDEX_SINGLE)
            continue;
        if (i < whole.array_rank)
            e->type.array_rank--;
        else
            e->type.base = without_axis(e->type.base, i - whole.array_rank);
    }
}

/* The one type of args[first...], after promotion. */
static Type check_alike(Checker *c, Expr *e, int first, const char *role) {
    Type common = check_expr(c, e->args[first]);
    e->is_data = e->args[first]->is_data;
    for (int i = first + 1; i < e->n_args; i++) {
        Expr *arg = e->args[i];
        if (!type_widen(&common, check_expr(c, arg)))
            FAIL(c->front, arg->position, "%s must have one type, but this is %s after %s", role,
                 type_text(c, arg->type), type_text(c, common));
        e->is_data &= arg->is_data;
    }
    return common;
}

static void check_row(Checker *c, Expr *e) {
    e->is_data = true;
    Type element = e->n_args ? check_alike(c, e, 0, "the elements in '[...]'") : INT;
    if (type_is_scalar(element))
        e->type.base = BASE_ROW_VECTOR;
    else if (type_equals(element, (Type){.base = BASE_ROW_VECTOR}))
        e->type.base = BASE_MATRIX;
    else
        FAIL(c->front, e->args[0]->position,
             "the elements in '[...]' must be scalars or row vectors, but this is %s",
             type_text(c, element));
}

static void check_by_kind(Checker *c, Expr *e) {
    switch (e->kind) {
    case EXPR_NUMBER:
    case EXPR_STRING:
        e->is_data = true;
        break;
    case EXPR_VARIABLE:
        check_variable(c, e);
        break;
    case EXPR_CALL:
        check_call(c, e);
        if (e->type.base == BASE_VOID)
            FAIL(c->front, e->position, "'%s' is void, so it has no value to use", e->text);
        break;
    case EXPR_AND:
    case EXPR_OR:
        check_condition(c, e->args[0]);
        check_condition(c, e->args[1]);
        e->type = INT;
        break;
    case EXPR_CONDITIONAL:
        check_condition(c, e->args[0]);
        e->type = check_alike(c, e, 1, "the two values after '?'");
        break;
    case EXPR_INDEXED:
        check_indexed(c, e);
        break;
    case EXPR_ARRAY:
        e->type = check_alike(c, e, 0, "the elements of an array");
        e->type = front_type(c->front, e->position, e->type.base, e->type.array_rank + 1);
        break;
    case EXPR_ROW:
        check_row(c, e);
        break;
    case EXPR_TARGET:
        check_placement(c, e->position, SUFFIX_LP, "target()");
        e->type.base = BASE_REAL;
        break;
    }
}

Type check_expr(Checker *c, Expr *e) {
    front_descend(c->front, e->position);
    check_by_kind(c, e);
    front_ascend(c->front);
    /* Stan's `data` means "needs no gradient". */
    e->is_data |= e->type.base == BASE_INT || c->block == BLOCK_GENERATED_QUANTITIES;
    return e->type;
}
