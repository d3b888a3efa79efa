#include "table/uses.h"

#include "table/internal.h"

#include <string.h>

static bool are_numbered_alike(Names a, Names b) {
    for (size_t i = 0; i < MIN(a.count, b.count); i++)
        if (strcmp(a.items[i], b.items[i]) != 0)
            return false;
    return true;
}

static void note_index(Uses *uses, const Symbol *indexed, int dimension, const Expr *index) {
    while (index->kind == EXPR_INDEXED)
        index = index->args[0];
    const DataItem *codes = bare_variable(index) ? uses->by_slot[index->symbol->slot].codes : NULL;
    const DataItem **known = &uses->by_slot[indexed->slot].indexes[dimension];
    if (!codes || codes == *known)
        return;
    if (*known && !are_numbered_alike((*known)->levels, codes->levels))
        *uses = (Uses){uses->by_slot, indexed, {*known, codes}};
    else if (!*known || codes->levels.count > (*known)->levels.count)
        *known = codes;
}

static void visit_expr(Uses *uses, const Expr *expr) {
    if (!expr)
        return;
    if (bare_variable(expr))
        uses->by_slot[expr->symbol->slot].is_read = true;
    for (int i = 0; i < expr->n_args; i++)
        visit_expr(uses, expr->args[i]);
    for (int i = 0; i < expr->n_indexes; i++) {
        const Index *index = &expr->indexes[i];
        if (index->kind != INDEX_RANGE && bare_variable(expr->args[0]))
            note_index(uses, expr->args[0]->symbol, i, index->first);
        visit_expr(uses, index->first);
        visit_expr(uses, index->last);
    }
}

static void visit_statement(Uses *uses, const Stmt *statement) {
    if (!statement)
        return;
    switch (statement->kind) {
    case STMT_DECLARE:
        visit_expr(uses, statement->declaration.value);
        break;
    case STMT_ASSIGN:
        visit_expr(uses, statement->assignment.target);
        visit_expr(uses, statement->assignment.value);
        break;
    case STMT_TILDE:
        visit_expr(uses, statement->tilde.density);
        break;
    case STMT_BLOCK:
        for (int i = 0; i < statement->block.count; i++)
            visit_statement(uses, statement->block.items[i]);
        break;
    default:
        visit_expr(uses, statement->expr);
        visit_statement(uses, statement->body);
        visit_statement(uses, statement->otherwise);
    }
}

bool uses_find(Arena *arena, const StanProgram *program, const DataSet *data, Uses *uses) {
    *uses = (Uses){.by_slot = ARENA_NEW(arena, Use, (size_t)program->n_slots + 1)};
    if (!uses->by_slot)
        return false;
    for (int i = 0; i < program->blocks[BLOCK_DATA].count; i++) {
        const Symbol *symbol = program->blocks[BLOCK_DATA].items[i]->declaration.symbol;
        const DataItem *item = data_named(data, symbol->name);
        uses->by_slot[symbol->slot].codes = item && item->levels.count > 0 ? item : NULL;
    }
    for (BlockKind block = BLOCK_TRANSFORMED_DATA; block < BLOCK_COUNT; block++)
        for (int i = 0; i < program->blocks[block].count; i++)
            visit_statement(uses, program->blocks[block].items[i]);
    return true;
}

bool uses_check(Arena *arena, const StanProgram *program, const DataSet *data, Error *error) {
    Uses uses;
    if (!uses_find(arena, program, data, &uses))
        return out_of_memory(error);
    if (!uses.confused)
        return true;
    error_set(error, ERROR_DATA,
              "%s and %s both index %s, but their labels differ, so one number would stand for two "
              "of them; declare both as int<lower=1, upper=K> with the same variable K, which "
              "numbers them together",
              uses.rivals[0]->name, uses.rivals[1]->name, uses.confused->name);
    return error_at_field(error, "data.%s", uses.rivals[1]->name);
}
