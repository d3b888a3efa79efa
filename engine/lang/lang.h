/* The Stan front end. */
#pragma once

#include "lang/ast.h"

/* Parses and checks a program. The result, with a copy of the source, lives in the arena, which
 * needs no trap. NULL on failure, with a position in the error. Thread-safe. */
const StanProgram *stan_parse(Arena *, const char *source, Error *);

/* Appends the source line of the error's position, with a caret, if it has a position. */
void stan_show_position(const char *source, Error *);
