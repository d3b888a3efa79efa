/* The Stan front end. */
#pragma once

#include "lang/ast.h"

enum {
    STAN_MAX_SOURCE_BYTES = 1 << 20, /* the tree takes up to 150 times as much */
    STAN_MAX_DEPTH = 5000, /* of statements and expressions together; a + b + c is 3 deep */
    STAN_MAX_NAME_LENGTH = 255,
    STAN_MAX_OVERLOADS = 256, /* that a program defines for one name */
};

/* Parses and checks a program. The result, with a copy of the source, lives in the arena, which
 * needs no trap. NULL on failure, with a position and its source line in the error. Thread-safe;
 * the deepest program takes under 1 MB of stack. */
const StanProgram *stan_parse(Arena *, const char *source, Error *);

/* The same for a program that is known to be right, with a scalar expression as its `query`. The
 * expression sees what the end of generated quantities sees, and errors are placed in it. */
const StanProgram *stan_parse_query(Arena *, const char *source, const char *expression, Error *);

/* Appends the source line of the error's position, with a caret, if it has a position and does not
 * show it yet. */
void stan_show_position(const char *source, Error *);
