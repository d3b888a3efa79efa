/* A checked Stan program: names are resolved, every expression has its type, and operators have
 * become calls. Integers promote to reals with no node of their own. Immutable once checked. */
#pragma once

#include "lib/constraint.h"
#include "lib/function.h"

typedef struct Expr Expr;
typedef struct Stmt Stmt;
typedef struct UserFunction UserFunction;

typedef enum {
    BLOCK_FUNCTIONS,
    BLOCK_DATA,
    BLOCK_TRANSFORMED_DATA,
    BLOCK_PARAMETERS,
    BLOCK_TRANSFORMED_PARAMETERS,
    BLOCK_MODEL,
    BLOCK_GENERATED_QUANTITIES,
    BLOCK_COUNT
} BlockKind;

typedef struct {
    const char *name;
    Type type;
    BlockKind block;
    int slot; /* unique in its function; outside functions, unique in the program */
    Position position;
    bool is_global;    /* declared at the top level of a block other than `model` */
    bool is_read_only; /* a function's argument or a loop's variable */
    bool is_data;      /* an argument declared with `data` */
} Symbol;

/* Exactly one is set, or neither where there is no function. */
typedef struct {
    const Function *builtin;
    const UserFunction *user; /* the definition, never a forward declaration */
} Callee;

typedef enum { INDEX_SINGLE, INDEX_ARRAY, INDEX_RANGE } IndexKind;

typedef struct {
    IndexKind kind;
    Expr *first, *last; /* only a range has `last`, and may lack either */
} Index;

typedef enum {
    EXPR_NUMBER,
    EXPR_STRING, /* only in print, reject and fatal_error */
    EXPR_VARIABLE,
    EXPR_CALL,        /* callee(args), with `callback` as its function argument */
    EXPR_AND,         /* args[0] && args[1] */
    EXPR_OR,          /* args[0] || args[1] */
    EXPR_CONDITIONAL, /* args[0] ? args[1] : args[2] */
    EXPR_INDEXED,     /* args[0][indexes] */
    EXPR_ARRAY,       /* {args} */
    EXPR_ROW,         /* [args]: scalars make a row vector, row vectors a matrix */
    EXPR_TARGET,      /* target() */
} ExprKind;

struct Expr {
    ExprKind kind;
    Type type;
    Position position;
    int n_args, n_indexes;
    Expr **args;
    Index *indexes;
    double number;
    const char *text; /* a string's contents, or a name */
    const Symbol *symbol;
    Callee callee;
    const UserFunction *callback;
    const char *spelling; /* an operator as written, else NULL */
    bool has_bar;         /* written f(y | ...) */
    bool is_data;         /* Stan lets it stand for a `data` argument; true of every integer */
};

/* What an expression indexes, or the expression itself. */
static inline const Expr *expr_root(const Expr *expr) {
    while (expr->kind == EXPR_INDEXED)
        expr = expr->args[0];
    return expr;
}

typedef struct {
    const Symbol *symbol;
    ConstraintKind constraint;
    Expr **sizes; /* one for each of the type's dimensions: cov_matrix[K] has K twice */
    Expr *lower, *upper, *offset, *multiplier, *value; /* each may be NULL */
} Declaration;

typedef struct {
    Expr *target; /* a variable, under any number of EXPR_INDEXED */
    Expr *value;
    const Function *combine; /* for `+=` and its kin, else NULL */
    Expr *operation;         /* with `combine`: target + value as a call, on the same nodes */
} Assignment;

/* density->args[0] ~ distribution(density->args[1...]) T[lower, upper] */
typedef struct {
    Expr *density;       /* a call of the _lpdf or _lpmf */
    Expr *lower, *upper; /* scalars; each may be NULL */
    /* Called with a bound, then the distribution's arguments with containers replaced by one
     * element (whole, if the density is a user's). lccdf is set for a lower bound alone, lcdf
     * whenever there is an upper one. */
    Callee lcdf, lccdf;
    bool discrete;
} Tilde;

typedef struct {
    Stmt **items;
    int count;
} Statements;

typedef enum {
    STMT_DECLARE, /* one variable: `real a, b;` makes two statements */
    STMT_ASSIGN,
    STMT_TILDE,
    STMT_TARGET,   /* target += expr */
    STMT_JACOBIAN, /* jacobian += expr */
    STMT_CALL,     /* expr, of type void */
    STMT_BLOCK,    /* also `profile` and the empty statement */
    STMT_IF,       /* if (expr) body else otherwise */
    STMT_WHILE,    /* while (expr) body */
    STMT_FOR,      /* for (variable in expr:last) body */
    STMT_FOREACH,  /* for (variable in expr) body */
    STMT_BREAK,
    STMT_CONTINUE,
    STMT_RETURN, /* expr may be NULL */
    STMT_PRINT,  /* these three have args */
    STMT_REJECT,
    STMT_FATAL_ERROR,
} StmtKind;

struct Stmt {
    StmtKind kind;
    Position position;
    Expr *expr, *last;
    Stmt *body, *otherwise;
    const Symbol *variable;
    bool last_moves; /* the body assigns to a variable that `last` reads */
    Expr **args;
    int n_args;
    /* Integers that decide sizes, slices or a loop's start in it, and that it does not assign to.
     */
    const Symbol **shapers;
    int n_shapers;
    union {
        Declaration declaration;
        Assignment assignment;
        Tilde tilde;
        Statements block;
    };
};

struct UserFunction {
    const char *name;
    Position position;
    Type result;
    int n_parameters;
    Symbol *parameters; /* in slots 0 to n_parameters - 1 */
    int n_slots;
    Stmt *body; /* may end with no return, as after a loop that holds one but never runs */
};

typedef struct {
    const char *source;
    Statements blocks[BLOCK_COUNT]; /* empty for BLOCK_FUNCTIONS */
    UserFunction **functions;
    int n_functions;
    int n_slots;
    Expr *query; /* see stan_parse_query; otherwise NULL */
} StanProgram;
