#include "lang/walk.h"

void walk_expr(const Expr *expr, ExprVisitor *visit, void *context) {
    if (!expr || !visit(context, expr))
        return;
    for (int i = 0; i < expr->n_args; i++)
        walk_expr(expr->args[i], visit, context);
    for (int i = 0; i < expr->n_indexes; i++) {
        walk_expr(expr->indexes[i].first, visit, context);
        walk_expr(expr->indexes[i].last, visit, context);
    }
}

static void walk_statement(const Stmt *statement, ExprVisitor *visit, void *context) {
    if (!statement)
        return;
    switch (statement->kind) {
    case STMT_DECLARE:
        walk_expr(statement->declaration.lower, visit, context);
        walk_expr(statement->declaration.upper, visit, context);
        walk_expr(statement->declaration.offset, visit, context);
        walk_expr(statement->declaration.multiplier, visit, context);
        walk_expr(statement->declaration.value, visit, context);
        break;
    case STMT_ASSIGN:
        walk_expr(statement->assignment.target, visit, context);
        walk_expr(statement->assignment.value, visit, context);
        break;
    case STMT_TILDE:
        walk_expr(statement->tilde.density, visit, context);
        walk_expr(statement->tilde.lower, visit, context);
        walk_expr(statement->tilde.upper, visit, context);
        break;
    case STMT_BLOCK:
        walk_statements(statement->block, visit, context);
        break;
    default:
        walk_expr(statement->expr, visit, context);
        walk_expr(statement->last, visit, context);
        walk_statement(statement->body, visit, context);
        walk_statement(statement->otherwise, visit, context);
    }
}

void walk_statements(Statements block, ExprVisitor *visit, void *context) {
    for (int i = 0; i < block.count; i++)
        walk_statement(block.items[i], visit, context);
}
