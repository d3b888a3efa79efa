#include "base/arena.h"

#include <setjmp.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

static const size_t MB = (size_t)1 << 20;

static void released_memory_comes_back_zeroed_and_uncharged(void **state) {
    (void)state;
    Budget budget = {.limit = 8 * MB};
    Arena arena = {.budget = &budget};
    char *kept = arena_printf(&arena, "kept %d", 7);
    for (size_t size = 1; size < 4 * MB; size *= 3) {
        ArenaMark mark = arena_mark(&arena);
        for (int i = 0; i < 2; i++) {
            char *memory = arena_alloc(&arena, size, 1);
            assert_true(memory && (uintptr_t)memory % 16 == 0 && !memory[0] && !memory[size - 1]);
            memset(memory, 1, size);
        }
        arena_release(&arena, mark);
    }
    assert_string_equal(kept, "kept 7");
    assert_null(arena_alloc(&arena, 9, MB));
    assert_null(arena_alloc(&arena, SIZE_MAX, 2));
    arena_free(&arena);
    assert_int_equal(budget.used, 0);
}

static void a_full_pool_refuses_only_large_holders(void **state) {
    (void)state;
    MemoryPool pool = {.limit = 50 * MB};
    Budget budgets[2] = {{.limit = 100 * MB, .pool = &pool}, {.limit = 100 * MB, .pool = &pool}};
    Arena first = {.budget = &budgets[0]}, second = {.budget = &budgets[1]};
    assert_non_null(arena_resize(&first, NULL, 48, MB));
    assert_non_null(arena_alloc(&second, 10, MB));
    assert_null(arena_alloc(&second, 20, MB));
    arena_free(&first);
    assert_non_null(arena_alloc(&second, 20, MB));
    arena_free(&second);
    assert_int_equal(pool.used, 0);
}

static void only_allocations_with_a_block_of_their_own_are_dropped(void **state) {
    (void)state;
    Budget budget = {.limit = 8 * MB};
    Arena arena = {.budget = &budget};
    char *kept = arena_printf(&arena, "kept");
    size_t before = budget.used;
    void *large = arena_alloc(&arena, 1, MB), *growable = arena_resize(&arena, NULL, 2, MB);
    arena_drop(&arena, large);
    assert_int_equal(budget.used, before + 2 * MB);
    arena_drop(&arena, growable);
    arena_drop(&arena, kept + 1);
    assert_int_equal(budget.used, before);
    assert_string_equal(arena_printf(&arena, "%s too", kept), "kept too");
    arena_free(&arena);
    assert_int_equal(budget.used, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(released_memory_comes_back_zeroed_and_uncharged),
        cmocka_unit_test(a_full_pool_refuses_only_large_holders),
        cmocka_unit_test(only_allocations_with_a_block_of_their_own_are_dropped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
