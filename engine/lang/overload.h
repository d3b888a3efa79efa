/* The functions that share a name, from the library and the program, and the choice among them. */
#pragma once

#include "lang/front.h"
#include "lang/signature.h"

typedef struct {
    const Signature *signature;
    Callee callee;
    bool was_declared; /* a definition that has a forward declaration */
} Overload;

struct Overloads {
    const char *name;
    LIST(Overload) all;
    size_t n_builtin; /* the library's come first */
};

/* Never NULL, but may be empty. */
Overloads *overloads_of(Front *, const char *word);

/* Adds a definition or a forward declaration, and fails if it clashes with an earlier function. */
void overloads_declare(Front *, const UserFunction *);

static inline bool overloads_have_user(const Overloads *overloads) {
    return overloads->all.count > overloads->n_builtin;
}

typedef struct {
    Position position;
    const Operand *operands;
    int n_operands;
    const Overloads *callbacks; /* what the function argument may mean, or NULL */
    bool library_only;
} Request;

typedef struct {
    Match match; /* if nothing fits, `not_data` may still say why */
    Callee callee;
    const UserFunction *callback;
} Choice;

/* The fewest promotions win; then the program's function, or else the library's first. Fails if
 * two of the program's tie. */
Choice overloads_choose(Front *, const Overloads *, const Request *);

/* Fails, showing the types given and the signatures nearest to them. */
_Noreturn void overloads_refuse(Front *, const Overloads *, const Request *);
