#include "model/outcome.h"

#include "model/internal.h"

#include <math.h>

#define ROUNDING 1e-3 /* of the values' range */

typedef struct {
    const char *variable;
    const Symbol *data;
    bool is_logged, is_unclear;
} Search;

/* The n of v[n], or NULL. */
static const Symbol *lone_index(const Expr *expr) {
    bool is_element = expr->kind == EXPR_INDEXED && expr->n_indexes == 1 &&
                      expr->indexes->kind == INDEX_SINGLE && expr->args[0]->kind == EXPR_VARIABLE;
    return is_element && expr->indexes->first->kind == EXPR_VARIABLE ? expr->indexes->first->symbol
                                                                     : NULL;
}

static bool calls(const Expr *expr, const char *start, size_t length) {
    return expr->kind == EXPR_CALL && expr->callee.builtin &&
           strncmp(expr->callee.builtin->name, start, length) == 0;
}

static bool note_assignment(Search *search, const Assignment *assignment) {
    const Expr *density = assignment->value;
    /* Categories may be numbered in any order. */
    if (assignment->combine || !density->has_bar ||
        calls(density, "categorical", strlen("categorical")))
        return false;
    bool is_logged = calls(density->args[0], "log", sizeof "log");
    const Expr *y = is_logged ? density->args[0]->args[0] : density->args[0];
    if (!lone_index(y) || lone_index(y) != lone_index(assignment->target) ||
        (search->data && (search->data != expr_root(y)->symbol || search->is_logged != is_logged)))
        return false;
    search->data = expr_root(y)->symbol;
    search->is_logged = is_logged;
    return search->data->block <= BLOCK_TRANSFORMED_DATA;
}

/* Such as y - offset, which has the density of y. */
static bool shifts_data(const Expr *value) {
    if (!value || !value->spelling || value->n_args != 2 ||
        (strcmp(value->spelling, "-") != 0 && strcmp(value->spelling, "+") != 0))
        return false;
    const Expr *root = expr_root(value->args[0]);
    return root->kind == EXPR_VARIABLE && root->symbol->block == BLOCK_DATA;
}

static void visit(Search *search, const Stmt *statement) {
    if (!statement)
        return;
    if (statement->kind == STMT_DECLARE && statement->declaration.symbol == search->data)
        search->is_unclear |= shifts_data(statement->declaration.value);
    if (statement->kind == STMT_ASSIGN) {
        const Assignment *assignment = &statement->assignment;
        const Symbol *target = expr_root(assignment->target)->symbol;
        if (target == search->data)
            search->is_unclear |= shifts_data(assignment->value);
        else if (strcmp(target->name, search->variable) == 0)
            search->is_unclear |= !note_assignment(search, assignment);
    }
    for (int i = 0; statement->kind == STMT_BLOCK && i < statement->block.count; i++)
        visit(search, statement->block.items[i]);
    visit(search, statement->body);
    visit(search, statement->otherwise);
}

Outcome model_outcome(const Model *model, const char *variable, size_t count, double *values) {
    /* Transformed data come last, when it is known which to look for. */
    static const BlockKind order[] = {BLOCK_TRANSFORMED_PARAMETERS, BLOCK_GENERATED_QUANTITIES,
                                      BLOCK_TRANSFORMED_DATA};
    Search search = {.variable = variable};
    for (size_t b = 0; b < COUNT_OF(order); b++)
        for (int i = 0; i < model->program->blocks[order[b]].count; i++)
            visit(&search, model->program->blocks[order[b]].items[i]);
    if (!search.data || search.is_unclear)
        return (Outcome){0};
    const Value *data = &model->globals[search.data->slot];
    if ((size_t)data->size != count)
        return (Outcome){0};
    for (size_t i = 0; i < count; i++)
        values[i] = search.is_logged ? log(data->cells[i].number) : data->cells[i].number;
    return (Outcome){search.data->name, search.is_logged};
}

size_t outcomes_differ_at(const double *a, const double *b, size_t count) {
    double range = 0;
    for (size_t i = 0; i < count; i++)
        range = fmax(range, fabs(a[i] - a[0]));
    size_t agreed = 0;
    for (int sign = -1; sign <= 1; sign += 2) {
        size_t i = 0;
        while (i < count && !(fabs(a[i] - a[0] - sign * (b[i] - b[0])) > ROUNDING * range))
            i++;
        agreed = MAX(agreed, i);
    }
    return agreed;
}
