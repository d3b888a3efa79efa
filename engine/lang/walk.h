/* Visiting the expressions of a checked program, outer ones first. */
#pragma once

#include "lang/ast.h"

/* Returns whether to go on into the expression's arguments and indexes. */
typedef bool ExprVisitor(void *context, const Expr *);

/* The expression may be NULL. */
void walk_expr(const Expr *, ExprVisitor *, void *context);

/* Leaves out declared sizes, what is printed, and the bodies of the functions that are called. */
void walk_statements(Statements, ExprVisitor *, void *context);
