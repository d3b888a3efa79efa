/* Statements and declarations. */
#include "lang/checker.h"

static void require_assignable(Checker *c, const Expr *value, Type to, const char *name) {
    if (type_converts(value->type, to))
        return;
    bool is_narrowing = type_converts(to, value->type);
    bool is_crosswise = to.array_rank + value->type.array_rank == 0 && type_rank(to) == 1 &&
                        type_rank(value->type) == 1;
    FAIL(c->front, value->position, "cannot assign %s to '%s', which is %s here%s",
         type_text(c, value->type), name, type_text(c, to),
         is_narrowing   ? "; reals never become integers by themselves"
         : is_crosswise ? "; transpose it with '"
                        : "");
}

/* The variables of one declaration share their sizes and bounds, which are checked once. */
static bool is_checked(const Expr *e) {
    return e->kind != EXPR_NUMBER && e->type.base != BASE_VOID;
}

static void check_bound(Checker *c, Expr *bound, Type variable, const char *role) {
    if (!bound || is_checked(bound))
        return;
    Type type = check_expr(c, bound);
    Type scalar = {.base = variable.base == BASE_INT ? BASE_INT : BASE_REAL};
    if (type_converts(type, scalar) || type_converts(type, variable))
        return;
    FAIL(c->front, bound->position, "%s must be %s%s%s, but is %s", role, type_text(c, scalar),
         type_is_scalar(variable) ? "" : " or ",
         type_is_scalar(variable) ? "" : type_text(c, variable), type_text(c, type));
}

static void check_declaration(Checker *c, const Declaration *d) {
    const Symbol *symbol = d->symbol;
    bool is_parameter = c->block == BLOCK_PARAMETERS || c->block == BLOCK_TRANSFORMED_PARAMETERS;
    if (symbol->is_global && is_parameter && symbol->type.base == BASE_INT)
        FAIL(c->front, symbol->position, "'%s' holds integers, which %s cannot be; %s",
             symbol->name, block_name(c->block),
             c->block == BLOCK_PARAMETERS ? "sum discrete unknowns out of the model"
                                          : "declare it inside braces, as a local variable");
    c->in_global_size = symbol->is_global;
    for (int i = 0; i < type_rank(symbol->type); i++)
        if (!is_checked(d->sizes[i]))
            check_int(c, d->sizes[i], "a size");
    c->in_global_size = false;
    check_bound(c, d->lower, symbol->type, "the lower bound");
    check_bound(c, d->upper, symbol->type, "the upper bound");
    check_bound(c, d->offset, symbol->type, "the offset");
    check_bound(c, d->multiplier, symbol->type, "the multiplier");
    scope_declare(c, symbol);
    if (d->value) {
        check_expr(c, d->value);
        require_assignable(c, d->value, symbol->type, symbol->name);
    }
}

static bool has_multiple_index(const Expr *e) {
    for (int i = 0; i < e->n_indexes; i++)
        if (e->indexes[i].kind != INDEX_SINGLE)
            return true;
    return false;
}

static const Symbol *check_destination(Checker *c, Expr *target) {
    const Expr *e = expr_root(target);
    if (e->kind != EXPR_VARIABLE)
        FAIL(c->front, target->position, "only a variable, or a part of one, can be assigned to");
    c->destination = e;
    check_expr(c, target);
    c->destination = NULL;
    for (const Expr *part = target; part != e; part = part->args[0])
        if (part != target && has_multiple_index(part))
            FAIL(c->front, e->position,
                 "on the left of an assignment, only the last brackets can hold a range or an "
                 "array; write 'x[a:b, i]', not 'x[a:b][i]'");
    for (int i = 0; i < target->n_indexes && !type_is_scalar(target->type); i++)
        if (target->indexes[i].kind == INDEX_SINGLE)
            note_shapers(c, target->indexes[i].first);
    const Symbol *symbol = e->symbol;
    if (symbol->is_read_only)
        FAIL(c->front, e->position,
             "cannot assign to '%s': a function's arguments and a loop's variable are read-only",
             symbol->name);
    if (symbol->block != c->block)
        FAIL(c->front, e->position, "cannot assign to '%s', which belongs to the '%s' block",
             symbol->name, block_name(symbol->block));
    front_name(c->front, symbol->name)->assigned_after = c->reads.count;
    return symbol;
}

static void check_assignment(Checker *c, Assignment *a) {
    const Symbol *symbol = check_destination(c, a->target);
    check_expr(c, a->value);
    if (a->operation) {
        if (a->operation->spelling[0] == '.' && type_is_scalar(a->target->type))
            FAIL(c->front, a->operation->position, "'%s=' is for vectors and matrices; write '%s='",
                 a->operation->spelling, a->operation->spelling + 1);
        resolve_operator(c, a->operation);
        a->combine = a->operation->callee.builtin;
    }
    require_assignable(c, a->operation ? a->operation : a->value, a->target->type, symbol->name);
}

static void require_model(Checker *c, const Stmt *s, const char *what) {
    if (c->block != BLOCK_MODEL && c->suffix != SUFFIX_LP)
        FAIL(c->front, s->position,
             "'%s' can be used only in the model block and functions that end in _lp%s", what,
             s->kind == STMT_TILDE && c->block == BLOCK_GENERATED_QUANTITIES
                 ? "; to draw a value, write 'y = normal_rng(...)'"
                 : "");
}

static void check_return(Checker *c, const Stmt *s) {
    if (!c->function)
        FAIL(c->front, s->position, "'return' can be used only in a function");
    Type result = c->function->result;
    Type given = s->expr ? check_expr(c, s->expr) : (Type){.base = BASE_VOID};
    if (!type_converts(given, result))
        FAIL(c->front, s->position, "'%s' is declared to return %s, but this returns %s",
             c->function->name, type_text(c, result), s->expr ? type_text(c, given) : "nothing");
}

static Flow check_block(Checker *c, Statements block) {
    size_t mark = c->scope.count;
    Flow flow = FLOW_GOES_ON;
    for (int i = 0; i < block.count; i++) {
        Flow next = check_statement(c, block.items[i]);
        if (flow == FLOW_GOES_ON)
            flow = next;
    }
    scope_leave(c, mark);
    return flow;
}

static Flow check_if(Checker *c, const Stmt *s) {
    check_condition(c, s->expr);
    Flow taken = check_statement(c, s->body);
    Flow other = s->otherwise ? check_statement(c, s->otherwise) : FLOW_GOES_ON;
    if (taken == FLOW_MAY_BREAK || other == FLOW_MAY_BREAK)
        return FLOW_MAY_BREAK;
    return taken == other ? taken : FLOW_GOES_ON;
}

static void check_foreach_range(Checker *c, Stmt *s) {
    Type whole = check_expr(c, s->expr);
    if (type_is_scalar(whole))
        FAIL(c->front, s->expr->position,
             "a loop runs over a container or a range such as '1:N', but this is %s",
             type_text(c, whole));
    Symbol *variable = arena_copy(c->front->arena, s->variable, sizeof *variable);
    variable->type = whole.array_rank ? (Type){whole.base, (uint8_t)(whole.array_rank - 1)}
                                      : (Type){.base = BASE_REAL};
    s->variable = variable;
}

/* As Stan does, this takes a loop to run at least once, and `while (1)` to end only by `break`. */
static Flow check_loop(Checker *c, Stmt *s) {
    if (s->kind == STMT_WHILE)
        check_condition(c, s->expr);
    else if (s->kind == STMT_FOR)
        check_int(c, s->expr, "the start of a range");
    else
        check_foreach_range(c, s);
    size_t first_read = c->reads.count;
    if (s->kind == STMT_FOR) {
        note_shapers(c, s->expr);
        check_int(c, s->last, "the end of a range");
    }
    size_t end_of_reads = c->reads.count, mark = c->scope.count;
    if (s->variable)
        scope_declare(c, s->variable);
    bool was_in_loop = c->in_loop;
    c->in_loop = true;
    Flow body = check_statement(c, s->body);
    c->in_loop = was_in_loop;
    scope_leave(c, mark);
    for (size_t i = first_read; i < end_of_reads; i++)
        s->last_moves |= c->reads.items[i]->assigned_after > end_of_reads;
    bool is_endless = s->kind == STMT_WHILE && s->expr->kind == EXPR_NUMBER && s->expr->number != 0;
    return body == FLOW_LEAVES || (is_endless && body == FLOW_GOES_ON) ? FLOW_LEAVES : FLOW_GOES_ON;
}

static Flow check_by_kind(Checker *c, Stmt *s) {
    switch (s->kind) {
    case STMT_DECLARE:
        check_declaration(c, &s->declaration);
        break;
    case STMT_ASSIGN:
        check_assignment(c, &s->assignment);
        break;
    case STMT_TILDE:
        require_model(c, s, "~");
        check_tilde(c, &s->tilde);
        break;
    case STMT_TARGET:
        require_model(c, s, "target +=");
        check_expr(c, s->expr);
        break;
    case STMT_JACOBIAN:
        check_placement(c, s->position, SUFFIX_JACOBIAN, "jacobian +=");
        check_expr(c, s->expr);
        break;
    case STMT_CALL:
        check_call(c, s->expr);
        if (s->expr->type.base != BASE_VOID)
            FAIL(c->front, s->position,
                 "the value of '%s' is not used; only a void function can "
                 "stand as a statement",
                 s->expr->text);
        break;
    case STMT_BLOCK:
        return check_block(c, s->block);
    case STMT_IF:
        return check_if(c, s);
    case STMT_WHILE:
    case STMT_FOR:
    case STMT_FOREACH:
        return check_loop(c, s);
    case STMT_BREAK:
    case STMT_CONTINUE:
        if (!c->in_loop)
            FAIL(c->front, s->position, "'%s' can be used only in a loop",
                 s->kind == STMT_BREAK ? "break" : "continue");
        return s->kind == STMT_BREAK ? FLOW_MAY_BREAK : FLOW_GOES_ON;
    case STMT_RETURN:
        check_return(c, s);
        return FLOW_LEAVES;
    case STMT_PRINT:
    case STMT_REJECT:
    case STMT_FATAL_ERROR:
        for (int i = 0; i < s->n_args; i++)
            check_expr(c, s->args[i]);
        return s->kind == STMT_PRINT ? FLOW_GOES_ON : FLOW_LEAVES;
    }
    return FLOW_GOES_ON;
}

static NOINLINE void take_shapers(Checker *c, Stmt *s, size_t first, size_t first_read) {
    s->shapers = ARENA_NEW(c->front->arena, const Symbol *, c->shapers.count - first);
    for (size_t i = first; i < c->shapers.count; i++)
        if (front_name(c->front, c->shapers.items[i]->name)->assigned_after <= first_read)
            s->shapers[s->n_shapers++] = c->shapers.items[i];
    c->shapers.count = first;
}

Flow check_statement(Checker *c, Stmt *s) {
    front_descend(c->front, s->position);
    size_t first_shaper = c->shapers.count, first_read = c->reads.count;
    Flow flow = check_by_kind(c, s);
    if (c->shapers.count > first_shaper)
        take_shapers(c, s, first_shaper, first_read);
    front_ascend(c->front);
    return flow;
}
