/* Any bytes as JSON data: read, saved and loaded again, and bound to a program's declarations as
 * data and as initial values. */
#include "lang/lang.h"
#include "model/model.h"
#include "spec/data.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { MEMORY_BYTES = 16 << 20, NESTING = 32, RECURSION = 20 };

/* Programs of one declaration get past the others' checks, which mutations would seldom pass. */
static const char *const PROGRAMS[] = {
    ("data { int<lower=0> N; int K; array[N] int<lower=1, upper=K> k; vector[N] y; matrix[N, K] X;"
     " real<lower=0> s; } parameters { vector[K] b; } model { y ~ normal(X * b + b[k], s); }"),
    "data { int N; int K; array[N, K] row_vector[N - K] y; }",
    "data { int N; array[N] simplex[N] X; }",
    "data { int K; cov_matrix[K] X; }",
    "data { int N; int K; cholesky_factor_cov[N, K] X; }",
    "parameters { real<lower=0> s; ordered[3] y; matrix<upper=3>[3, 2] X; }",
};

static void require(bool holds) {
    if (!holds)
        abort();
}

static void require_explained(bool succeeded, const Error *error) {
    require(succeeded ||
            (error->kind != ERROR_NONE && error->kind != ERROR_INTERNAL && error->message[0]));
}

static bool same_item(const DataItem *a, const DataItem *b) {
    bool same = strcmp(a->name, b->name) == 0 && a->rank == b->rank;
    size_t count = 1;
    for (int i = 0; same && i < a->rank; i++) {
        same = a->dims[i] == b->dims[i];
        count *= (size_t)a->dims[i];
    }
    return same && (count == 0 || memcmp((const void *)a->values, (const void *)b->values,
                                         count * sizeof(double)) == 0);
}

static void check_round_trip(Arena *arena, const DataSet *data) {
    for (size_t i = 0; i < data->count; i++)
        if (data->items[i].problem)
            return;
    Codec saved;
    DataSet loaded;
    Error error;
    require(data_save(data, &saved, &error));
    require(data_load(arena, saved.bytes, saved.size, &loaded, &error));
    require(loaded.count == data->count);
    for (size_t i = 0; i < data->count; i++)
        require(same_item(&data->items[i], &loaded.items[i]));
    free(saved.bytes);
}

static void bind_to(Arena *arena, const char *source, const DataSet *data) {
    ModelSettings settings = {.limits = {.memory = MEMORY_BYTES, .recursion = RECURSION}};
    Error error = {0};
    const StanProgram *program = stan_parse(arena, source, &error);
    require(program != NULL);
    bool is_valid = model_check_data(program, data, &settings.limits, &error);
    require_explained(is_valid, &error);
    Model *model = model_new(program, data, &settings, &error);
    require_explained(model != NULL, &error);
    if (!model)
        return;
    require(is_valid);
    double *declared = ARENA_NEW(arena, double, model_layout(model)->declared_dim);
    require_explained(model_check_init(program, data, "init", &error) &&
                          model_bind_init(model, data, "init", declared, &error),
                      &error);
    model_free(model);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    Arena arena = {0};
    Error error = {0};
    DataSet data;
    const cJSON *document = document_read(&arena, (const char *)bytes, size, "data",
                                          (DocumentLimits){MEMORY_BYTES, NESTING}, &error);
    require_explained(document != NULL, &error);
    if (cJSON_IsObject(document)) {
        require(data_read_set(&arena, document, NULL, 0, &data, &error));
        check_round_trip(&arena, &data);
        for (size_t i = 0; i < COUNT_OF(PROGRAMS); i++)
            bind_to(&arena, PROGRAMS[i], &data);
    }
    arena_free(&arena);
    return 0;
}
