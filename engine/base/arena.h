/* Memory that is freed all at once. A zeroed Arena is ready and unlimited. Not thread-safe. */
#pragma once

#include "base/error.h"

#include <stdatomic.h>
#include <stddef.h>

/* A cap on many budgets together, in any threads. It refuses only those that hold much. */
typedef struct {
    size_t limit;
    atomic_size_t used;
} MemoryPool;

/* A cap that several arenas of one thread may share. With a trap, running out throws
 * ERROR_LIMIT and allocation never returns NULL. */
typedef struct {
    size_t limit, used;
    Trap *trap;
    MemoryPool *pool; /* may be NULL */
} Budget;

/* Runs `work` with a trap in the budget; false if something was thrown. */
bool budget_try(Budget *, void (*work)(void *context), void *context, Error *);

typedef struct ArenaBlock ArenaBlock;

typedef struct {
    Budget *budget; /* may be NULL */
    ArenaBlock *blocks, *spare, *growable;
    char *next, *end;
} Arena;

typedef struct {
    ArenaBlock *block;
    char *next, *end;
} ArenaMark;

/* Zeroed and aligned to 16 bytes; NULL when memory or the budget runs out. */
void *arena_alloc(Arena *, size_t count, size_t size);
#define ARENA_NEW(arena, Type, count) ((Type *)arena_alloc(arena, count, sizeof(Type)))

void *arena_copy(Arena *, const void *source, size_t bytes);
char *arena_printf(Arena *, const char *format, ...) PRINTF_LIKE(2, 3);

/* realloc, for memory that the arena frees in the end. It is not zeroed, and marks do not affect
 * it. `memory` is NULL or came from here; a count of 0 frees it. */
void *arena_resize(Arena *, void *memory, size_t count, size_t size);

/* A growable array; zeroed means empty. Its arena must have a trap. */
#define LIST(Type)              \
    struct {                    \
        Type *items;            \
        size_t count, capacity; \
    }
void *arena_grow(Arena *, void *items, size_t *capacity, size_t needed, size_t size);
#define LIST_RESERVE(arena, list, extra)                                                        \
    ((list).count + (extra) > (list).capacity                                                   \
         ? (void)((list).items =                                                                \
                      arena_grow(arena, (list).items, &(list).capacity, (list).count + (extra), \
                                 sizeof(__typeof__(*(list).items))))                            \
         : (void)0)
#define LIST_PUSH(arena, list, ...) \
    (LIST_RESERVE(arena, list, 1), (list).items[(list).count] = (__VA_ARGS__), (void)(list).count++)

static inline ArenaMark arena_mark(const Arena *arena) {
    return (ArenaMark){arena->blocks, arena->next, arena->end};
}

/* Frees what was allocated since the mark. */
void arena_release(Arena *, ArenaMark);
/* Frees one allocation early, if it is this arena's and has a block of its own, as large ones do.
 * No mark may be outstanding. */
void arena_drop(Arena *, const void *memory);
/* Frees everything; the arena can be used again. */
void arena_free(Arena *);
