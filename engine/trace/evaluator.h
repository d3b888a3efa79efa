/* Runs a checked program on Reals: on numbers this interprets it, and on symbols it records a
 * graph. A branch on a symbol runs both ways, each under its predicate; assignments there become
 * selects, and a failure there becomes a check on the predicate. */
#pragma once

#include "graph/nodes.h"
#include "lang/ast.h"

typedef struct {
    Value value;
    Real predicate; /* under which it was declared */
} Binding;

typedef struct Frame Frame;
struct Frame {
    Binding *bindings; /* by slot */
    const UserFunction *function;
    const Frame *caller;
    Real entry;                       /* the predicate of the call */
    Real broken, continued, returned; /* predicates of the points that left by each */
    Value result; /* no cells until a return; then growable, unless it is scalar */
    Real scalar_result;
    int level;
};

typedef struct {
    int recursion; /* calls of user functions that may still nest */
    int callbacks; /* routines within routines that led here */
} Depth;

typedef struct {
    Graph *g;
    Arena *arena; /* the graph's scratch, used as a stack */
    Frame *frame, top;
    Depth depth;
    uintptr_t stack_base;
    bool with_jacobian; /* whether `jacobian +=` counts */
    double target_constant;
    LIST(Real) target_terms;
} Evaluator;

/* `globals` are the first values of the program's slots, and may be NULL. They are only read. */
void evaluator_open(Evaluator *, Graph *, int n_slots, const Value *globals, Depth);

typedef void Work(Evaluator *, void *context);
/* False if the program fails in `work`: the graph's trap then has the error, and the evaluator is
 * back in the frame that it was in. Other failures leave as usual. */
bool evaluator_try(Evaluator *, Work *, void *context);

static inline Value *evaluator_variable(const Evaluator *ev, const Symbol *symbol) {
    return &ev->frame->bindings[symbol->slot].value;
}

/* Errors from here on are the evaluator's own, at this position. */
static inline Graph *evaluator_at(Evaluator *ev, Position position) {
    ev->g->position = position;
    ev->g->caller = NULL;
    ev->g->strand = 0;
    return ev->g;
}

void target_add(Evaluator *, Real);
Real target_total(Evaluator *);

/* Expressions. A value may share cells with a variable. */
Value eval_value(Evaluator *, const Expr *);
/* The same, but a variable keeps its own cells, which are not narrowed (see predicate.h). */
static inline Value eval_indexable(Evaluator *ev, const Expr *expr) {
    return expr->kind == EXPR_VARIABLE ? *evaluator_variable(ev, expr->symbol)
                                       : eval_value(ev, expr);
}
Real eval_scalar(Evaluator *, const Expr *);
int eval_int(Evaluator *, const Expr *);
/* As a predicate. */
Real eval_condition(Evaluator *, const Expr *);

/* Calls. */
Value *eval_arguments(Evaluator *, const Expr *call);
Value eval_call(Evaluator *, const Expr *);
Real eval_scalar_call(Evaluator *, const Expr *);
Value call_callee(Evaluator *, Callee, Position, Type result, int n_args, const Value *args);
/* The log density on the right of a `~`. */
Real call_tilde(Evaluator *, const Expr *density, const Value *args);

/* Indexing. */
Value eval_indexed(Evaluator *, const Expr *);
Real eval_indexed_scalar(Evaluator *, const Expr *);
void run_assignment(Evaluator *, const Stmt *);
/* Of a declaration that has a value, and is bound. */
void run_initializer(Evaluator *, const Stmt *);

/* Statements. The variables that a list declares stay in the arena. */
void run_statement(Evaluator *, const Stmt *);
void run_statements(Evaluator *, Statements);
void run_loop(Evaluator *, const Stmt *);
void run_tilde(Evaluator *, const Stmt *);
void run_message(Evaluator *, const Stmt *);

/* The declared type and sizes, with no cells. */
Value declaration_shape(Evaluator *, const Stmt *);
/* Makes the variable, with undefined cells. */
Value *declaration_bind(Evaluator *, const Stmt *);
Constraint declaration_constraint(Evaluator *, const Stmt *);
