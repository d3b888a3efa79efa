/* What a declaration says of sizes and levels. */
#pragma once

#include "lang/ast.h"

/* The variable that an expression is, or NULL. The expression may be NULL. */
const Symbol *bare_variable(const Expr *);
/* Whether one of its sizes is just that variable. */
bool is_sized_by(const Declaration *, const Symbol *);
/* Whether it declares integers with lower=1. */
bool takes_levels(const Declaration *);
/* The K of `int<lower=1, upper=K>`, or NULL. */
const Symbol *level_count(const Declaration *);
