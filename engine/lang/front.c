#include "lang/front.h"

#include "base/hash.h"

#include <string.h>

Name *front_intern(Front *front, const char *text, size_t length) {
    uint64_t hash = hash_text(text, length);
    Name **link = &front->names;
    for (uint64_t path = hash; *link; path >>= 2) {
        Name *name = *link;
        if (name->hash == hash && name->length == length && memcmp(name->text, text, length) == 0)
            return name;
        link = &name->children[path & 3];
    }
    Name *name = ARENA_NEW(front->scratch, Name, 1);
    name->text = memcpy(ARENA_NEW(front->arena, char, length + 1), text, length);
    name->length = length;
    name->hash = hash;
    *link = name;
    return name;
}

Name *front_name(Front *front, const char *text) {
    return front_intern(front, text, strlen(text));
}

void front_refuse_feature(Front *front, Position position, const char *feature) {
    trap_throw(&front->trap, ERROR_UNSUPPORTED, position, "%s are not supported", feature);
}

void front_descend(Front *front, Position position) {
    if (++front->depth > STAN_MAX_DEPTH)
        trap_throw(&front->trap, ERROR_LIMIT, position,
                   "the program nests more than %d deep, counting each operator of a chain and "
                   "each 'else if'; split it into several statements",
                   STAN_MAX_DEPTH);
}

Type front_type(Front *front, Position position, BaseType base, int array_rank) {
    if (array_rank + type_base_rank((Type){.base = base}) > MAX_RANK)
        trap_throw(&front->trap, ERROR_LIMIT, position,
                   "this has more than the %d dimensions allowed", MAX_RANK);
    return (Type){base, (uint8_t)array_rank};
}

const char *block_name(BlockKind block) {
    static const char *const names[BLOCK_COUNT] = {"functions",
                                                   "data",
                                                   "transformed data",
                                                   "parameters",
                                                   "transformed parameters",
                                                   "model",
                                                   "generated quantities"};
    return names[block];
}

bool has_suffix(const char *text, const char *suffix) {
    size_t length = strlen(text), tail = strlen(suffix);
    return length >= tail && memcmp(text + length - tail, suffix, tail) == 0;
}
