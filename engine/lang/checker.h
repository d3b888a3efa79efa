/* Resolves names, gives every expression its type, and enforces Stan's rules of placement. */
#pragma once

#include "lang/overload.h"

void check_program(Front *, StanProgram *);

/* The rest is shared by the checker's own files. */

/* What the end of a function's name makes of it. */
typedef enum {
    SUFFIX_NONE,
    SUFFIX_RNG,
    SUFFIX_LP,
    SUFFIX_JACOBIAN,
    SUFFIX_DENSITY,      /* _lpdf, _lpmf; this and those below take a bar */
    SUFFIX_UNNORMALIZED, /* _lupdf, _lupmf */
    SUFFIX_CUMULATIVE,   /* _cdf, _lcdf, _lccdf */
} Suffix;

Suffix suffix_of(const char *name);

typedef struct {
    Front *front;
    BlockKind block;
    const UserFunction *function; /* NULL outside the functions block */
    Suffix suffix;                /* of that function */
    bool in_loop;
    bool in_global_size;
    const Expr *destination; /* the variable on the left of `=`, while its indexes are checked */
    LIST(Name *) scope;      /* the variables in scope, oldest first */
    LIST(Name *) reads;      /* every mention of a variable so far */
    LIST(const Symbol *) shapers; /* of the statements that are being checked; see Stmt */
    LIST(Operand) operands;       /* of the call that is being resolved */
} Checker;

static inline const char *type_text(const Checker *c, Type type) {
    return type_name(c->front->scratch, type);
}

void scope_declare(Checker *, const Symbol *);
/* Ends the variables declared since `scope.count` was `mark`. */
void scope_leave(Checker *, size_t mark);

/* Of an expression that must have a value. */
Type check_expr(Checker *, Expr *);
/* `role` starts the error message, as in "a size". */
void check_int(Checker *, Expr *, const char *role);
void check_condition(Checker *, Expr *);
/* If this checked expression is an integer, its variables become shapers of the statement. */
void note_shapers(Checker *, const Expr *);

/* The result may be void. */
void check_call(Checker *, Expr *);
/* Resolves an operator whose operands are checked. */
void resolve_operator(Checker *, Expr *);
void check_tilde(Checker *, Tilde *);
/* Fails unless a function of that name, or `jacobian +=` or target(), may be used here. */
void check_placement(Checker *, Position, Suffix, const char *name);

/* How a statement can end. */
typedef enum {
    FLOW_GOES_ON,
    FLOW_MAY_BREAK,
    FLOW_LEAVES, /* always, by return, reject or fatal_error */
} Flow;

Flow check_statement(Checker *, Stmt *);

/* These explain a name that is not known, with today's spelling or the nearest known name. */
_Noreturn void refuse_variable(Checker *, const Expr *);
_Noreturn void refuse_function(Checker *, const Expr *);
_Noreturn void refuse_distribution(Checker *, const Expr *);
/* Fails if the name belongs to a part of Stan that is left out. */
void refuse_if_left_out(Checker *, Position, const char *name);
