/* What the lexer, parser and checker share while they read one program. Errors leave by its trap.
 */
#pragma once

#include "lang/lang.h"

typedef struct Overloads Overloads;
typedef struct Name Name;

/* One for each distinct word, with all that the word means at the moment. */
struct Name {
    const char *text; /* lasts as long as the program */
    size_t length;
    int keyword;            /* a TokenKind, or 0 */
    const Symbol *variable; /* in scope; Stan lets none hide another */
    Position declared_at;   /* of the latest variable, even when out of scope */
    size_t assigned_after;  /* how many reads of variables precede its latest assignment */
    Overloads *overloads;   /* NULL until a function of this name is wanted */
    uint64_t hash;
    Name *children[4]; /* a trie on the hash, two bits a level */
};

typedef struct {
    Arena *arena;   /* for the program */
    Arena *scratch; /* for all else */
    Trap trap;
    Name *names;
    int depth;
} Front;

Name *front_intern(Front *, const char *text, size_t length);
Name *front_name(Front *, const char *text);

#define FAIL(front, position, ...) trap_throw(&(front)->trap, ERROR_PROGRAM, position, __VA_ARGS__)
_Noreturn void front_refuse_feature(Front *, Position, const char *feature);

/* Call these around every step of a recursion over the program. */
void front_descend(Front *, Position);
static inline void front_ascend(Front *front) {
    front->depth--;
}

/* Fails if the type has more than MAX_RANK dimensions. */
Type front_type(Front *, Position, BaseType, int array_rank);

/* As written, such as "transformed data". */
const char *block_name(BlockKind);
bool has_suffix(const char *text, const char *suffix);
