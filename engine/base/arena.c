#include "base/arena.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef __SANITIZE_ADDRESS__
enum { BLOCK_BYTES = 0 }; /* a block for each allocation, so that overruns are seen */
#else
enum { BLOCK_BYTES = 32 * 1024 };
#endif
enum { ALIGNMENT = 16, ALWAYS_GRANTED = 16 << 20 };

struct ArenaBlock {
    ArenaBlock *older, *newer; /* only growable blocks use `newer` */
    size_t bytes;
    _Alignas(ALIGNMENT) char memory[];
};

bool budget_try(Budget *budget, void (*work)(void *context), void *context, Error *error) {
    Trap trap = {.error = error}, *outer = budget->trap;
    budget->trap = &trap;
    if (setjmp(trap.jump)) {
        budget->trap = outer;
        return false;
    }
    work(context);
    budget->trap = outer;
    return true;
}

static bool within_own_limit(const Budget *budget, size_t released, size_t taken) {
    return !budget || budget->used - released + taken <= budget->limit;
}

static bool within_pool(const Budget *budget, size_t released, size_t taken) {
    return !budget || !budget->pool || taken <= released ||
           budget->used + taken <= ALWAYS_GRANTED ||
           atomic_load(&budget->pool->used) - released + taken <= budget->pool->limit;
}

static void *refuse(Arena *arena, const char *whose, size_t limit) {
    Trap *trap = arena->budget ? arena->budget->trap : NULL;
    if (!trap)
        return NULL;
    error_set(trap->error, ERROR_LIMIT, "%s more than the %zu MB of memory allowed", whose,
              limit >> 20);
    trap->error->cause = CAUSE_BUDGET;
    trap_rethrow(trap);
}

static void *run_out(Arena *arena) {
    return refuse(arena, "the model needs", arena->budget ? arena->budget->limit : 0);
}

static bool affordable(Arena *arena, size_t released, size_t taken) {
    if (!within_own_limit(arena->budget, released, taken))
        return false;
    return within_pool(arena->budget, released, taken) ||
           refuse(arena, "this model and the others that are running need",
                  arena->budget->pool->limit);
}

static void charge(Arena *arena, size_t released, size_t taken) {
    Budget *budget = arena->budget;
    if (budget)
        budget->used += taken - released;
    if (budget && budget->pool)
        atomic_fetch_add(&budget->pool->used, taken - released);
}

static bool byte_count(size_t count, size_t size, size_t *bytes) {
    return !__builtin_mul_overflow(count, size, bytes) && *bytes < SIZE_MAX / 4;
}

static void free_block(Arena *arena, ArenaBlock *block) {
    charge(arena, block->bytes, 0);
    free(block);
}

static void *alloc_in_new_block(Arena *arena, size_t bytes) {
    size_t capacity = MAX(bytes, (size_t)BLOCK_BYTES);
    ArenaBlock *block = arena->spare;
    if (block && block->bytes == capacity) {
        arena->spare = NULL;
        memset(block->memory, 0, bytes);
    } else {
        if (!affordable(arena, 0, capacity))
            return run_out(arena);
        /* calloc leaves a large block's pages untouched. */
        block =
            capacity == bytes ? calloc(1, sizeof *block + bytes) : malloc(sizeof *block + capacity);
        if (!block)
            return run_out(arena);
        if (capacity != bytes)
            memset(block->memory, 0, bytes);
        charge(arena, 0, capacity);
    }
    block->bytes = capacity;
    block->older = arena->blocks;
    arena->blocks = block;
    if (capacity - bytes >= (size_t)(arena->end - arena->next)) {
        arena->next = block->memory + bytes;
        arena->end = block->memory + capacity;
    }
    return block->memory;
}

void *arena_alloc(Arena *arena, size_t count, size_t size) {
    size_t bytes;
    if (!byte_count(count, size, &bytes))
        return run_out(arena);
    if (BLOCK_BYTES > 0)
        bytes = (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (bytes >= (size_t)(arena->end - arena->next))
        return alloc_in_new_block(arena, bytes);
    void *memory = arena->next;
    arena->next += bytes;
    return memset(memory, 0, bytes);
}

void *arena_copy(Arena *arena, const void *source, size_t bytes) {
    void *copy = arena_alloc(arena, bytes, 1);
    return copy && bytes ? memcpy(copy, source, bytes) : copy;
}

char *arena_printf(Arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t bytes = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = arena_alloc(arena, bytes, 1);
    if (text) {
        va_start(arguments, format);
        vsnprintf(text, bytes, format, arguments);
        va_end(arguments);
    }
    return text;
}

void *arena_resize(Arena *arena, void *memory, size_t count, size_t size) {
    ArenaBlock *old = memory ? (ArenaBlock *)((char *)memory - offsetof(ArenaBlock, memory)) : NULL;
    ArenaBlock links = old ? *old : (ArenaBlock){.older = arena->growable};
    ArenaBlock *block = NULL;
    size_t bytes;
    if (!byte_count(count, size, &bytes) || !affordable(arena, links.bytes, bytes))
        return run_out(arena);
    if (count == 0) {
        free(old);
    } else {
        block = realloc(old, sizeof *block + bytes);
        if (!block)
            return run_out(arena);
        *block = links;
        block->bytes = bytes;
    }
    charge(arena, links.bytes, bytes);
    if (links.older)
        links.older->newer = block ? block : links.newer;
    *(links.newer ? &links.newer->older : &arena->growable) = block ? block : links.older;
    return block ? block->memory : NULL;
}

void *arena_grow(Arena *arena, void *items, size_t *capacity, size_t needed, size_t size) {
    size_t wanted = MAX(needed, *capacity + *capacity / 2 + 16);
    items = arena_resize(arena, items, wanted, size);
    *capacity = wanted;
    return items;
}

void arena_release(Arena *arena, ArenaMark mark) {
    while (arena->blocks != mark.block) {
        ArenaBlock *block = arena->blocks;
        arena->blocks = block->older;
        if (!arena->spare && block->bytes == BLOCK_BYTES)
            arena->spare = block;
        else
            free_block(arena, block);
    }
    arena->next = mark.next;
    arena->end = mark.end;
}

void arena_drop(Arena *arena, const void *memory) {
    for (ArenaBlock *block = arena->growable; block; block = block->older) {
        if (block->memory == memory) {
            arena_resize(arena, block->memory, 0, 1);
            return;
        }
    }
    for (ArenaBlock **link = &arena->blocks, *block; (block = *link); link = &block->older) {
        if (block->memory == memory && block->bytes > BLOCK_BYTES) {
            if (arena->end == block->memory + block->bytes)
                arena->next = arena->end = NULL;
            *link = block->older;
            free_block(arena, block);
            return;
        }
    }
}

void arena_free(Arena *arena) {
    arena_release(arena, (ArenaMark){0});
    if (arena->spare)
        free_block(arena, arena->spare);
    while (arena->growable) {
        ArenaBlock *block = arena->growable;
        arena->growable = block->older;
        free_block(arena, block);
    }
    *arena = (Arena){.budget = arena->budget};
}
