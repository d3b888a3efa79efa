/* Any bytes as a table: bound to a program, checked, and bound again as new data for itself. */
#include "lang/lang.h"
#include "table/table.h"

#include <stdint.h>
#include <stdlib.h>

enum { MEMORY_BYTES = 16 << 20, RECURSION = 20 };

static const char *const PROGRAMS[] = {
    "data { int N; vector[N] y; }",
    "data { int N; int K; array[N] int<lower=1, upper=K> g, h; real s; }",
    "data { int N; int K; array[N] int<lower=1> g; matrix<lower=0>[N, K] X; vector[N] y; }",
};

static void bind_to(Arena *arena, const char *source, TableRequest request) {
    Error error = {0};
    DataSet data, again;
    const TablePlaces *places;
    const StanProgram *program = stan_parse(arena, source, &error);
    if (!table_bind(arena, program, &request, &data, &places, &error)) {
        if (!error.message[0] || !error.field[0])
            abort();
        return;
    }
    if (!model_check_data(program, &data,
                          &(ModelLimits){.memory = MEMORY_BYTES, .recursion = RECURSION}, &error))
        table_explain(places, &error);
    request.training = &data;
    table_bind(arena, program, &request, &again, &places, &error);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    static const char *const headings[] = {"a", "b"};
    static const Choice matrix = {"X", {headings, COUNT_OF(headings)}};
    Arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(PROGRAMS); i++)
        bind_to(
            &arena, PROGRAMS[i],
            (TableRequest){{bytes, size}, .columns = {&matrix, i == 2}, .memory = MEMORY_BYTES});
    arena_free(&arena);
    return 0;
}
