/* The signature language of lib/function.h: reading it, showing it, and matching calls against it.
 * Every arena here must have a trap. */
#pragma once

#include "lib/function.h"

typedef enum {
    PATTERN_EXACT,
    PATTERN_GENERIC, /* T */
    PATTERN_ANY,
    PATTERN_REALS,
    PATTERN_INTS,
    PATTERN_VECTORS,
} PatternKind;

typedef struct {
    PatternKind kind;
    Type type; /* T and `any` have only the array rank written after them */
    bool is_data;
} Pattern;

typedef struct Signature Signature;
struct Signature {
    Pattern result;
    const Signature *callback; /* the function argument, which is not among `args`; or NULL */
    const Pattern *args;
    int n_args;
    bool is_each, is_arrayed, is_variadic;
};

typedef struct {
    const Signature *items;
    size_t count;
} Signatures;

/* A malformed signature throws ERROR_INTERNAL. */
Signatures signatures_parse(Arena *, const Function *);

/* As Stan's manual would write it: "name(array[] real, int) => real". */
const char *signature_text(Arena *, const char *name, const Signature *);

typedef struct {
    Type type;
    bool is_data;
} Operand;

typedef struct {
    const Signature *callback; /* a user function's, all of exact patterns; or NULL */
    const Operand *items;
    int count;
} Operands;

typedef struct {
    bool fits;
    /* If the types fit but for `data`: the operand at fault, counted from 1. Otherwise 0. */
    int not_data;
    bool is_generic; /* it fits by way of T, `any`, or containers under `each` */
    int promotions;
    Type result;
} Match;

Match signature_match(const Signature *, const Operands *);

static inline bool type_equals(Type a, Type b) {
    return a.base == b.base && a.array_rank == b.array_rank;
}

/* True if the types are equal, or if promoting integers makes them so. */
static inline bool type_converts(Type from, Type to) {
    return from.array_rank == to.array_rank &&
           (from.base == to.base || (from.base == BASE_INT && to.base == BASE_REAL));
}

/* Promotes `*common` if need be, so that `other` converts to it; false if it cannot. */
static inline bool type_widen(Type *common, Type other) {
    if (type_converts(*common, other))
        *common = other;
    return type_converts(other, *common);
}
