#include "spec/items.h"

#include "spec/data.h"
#include "spec/fields.h"
#include "util/names.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    BatchSpec *spec;
    const SpecLimits *limits;
    ModelInput input;
    Arena scratch; /* for one item */
    Text json;
} Reading;

/* The first 32 bits of the SHA-256 of "SEED:KEY". */
static int64_t item_seed(int64_t batch_seed, const char *key) {
    char text[LONGEST_ITEM_KEY + 32], digest[DIGEST_SIZE];
    int length = snprintf(text, sizeof text, "%" PRId64 ":%s", batch_seed, key);
    store_digest(&(Bytes){text, (size_t)length}, 1, digest);
    digest[8] = '\0';
    return strtoll(digest, NULL, 16);
}

static void *keep(Reading *reading, const void *bytes, size_t size, Error *error) {
    void *copy = arena_copy(&reading->spec->arena, bytes, size);
    if (!copy)
        error_set(error, ERROR_LIMIT,
                  "the items need more than the %zu MB allowed (--json-memory); split the batch",
                  reading->spec->budget.limit >> 20);
    return copy;
}

static bool read_key(Reading *reading, const cJSON *node, size_t index, NewItem *item,
                     Error *error) {
    static const char *const known[] = {"key", "data"};
    char field[SPEC_FIELD_SIZE];
    snprintf(field, sizeof field, "items[%zu]", index + 1);
    if (!field_object(node, field, error) ||
        !field_check_keys(node, field, known, COUNT_OF(known), error))
        return false;
    const char *key = field_text(field_member(node, "key"));
    if (!key || !*key || strlen(key) > LONGEST_ITEM_KEY) {
        error_set(error, ERROR_INVALID, "%s needs a key: a string of 1 to %d bytes", field,
                  LONGEST_ITEM_KEY);
        return error_at_field(error, "%s.key", field);
    }
    return (item->key = keep(reading, key, strlen(key) + 1, error));
}

static bool write_spec(Reading *reading, NewItem *item, Error *error) {
    JobSpec spec = *reading->spec->shared;
    spec.seed = item_seed(spec.seed, item->key);
    ModelInput model = reading->input;
    if (strcmp(model.key, "stan") == 0) /* the source is stored once */
        model = (ModelInput){.key = "batch", .value = reading->spec->batch.id};
    text_clear(&reading->json);
    spec_write(&reading->json, &spec, &model);
    item->spec.size = reading->json.length;
    return text_check(&reading->json, error) &&
           (item->spec.data = keep(reading, reading->json.bytes, item->spec.size, error));
}

static bool check_data(Reading *reading, const cJSON *node, DataSet *own, Error *error) {
    const JobSpec *shared = reading->spec->shared;
    DataSet all;
    GivenData given = {.program = shared->program, .builtin = reading->input.builtin};
    if (!input_read_given(&reading->scratch, &reading->scratch, node, (Bytes){0}, reading->limits,
                          &given, error))
        return false;
    *own = given.data;
    return input_check_spelling(&given, &shared->data, error) &&
           data_overlay(&reading->scratch, own, &shared->data, &all, error) &&
           model_check_data(shared->program, &all, &reading->limits->model, error);
}

static bool read_data(Reading *reading, const cJSON *node, NewItem *item, Error *error) {
    DataSet own;
    Error fault;
    if (!check_data(reading, node, &own, &fault)) {
        if (fault.kind != ERROR_STOPPED && fault.kind != ERROR_UNAVAILABLE)
            return (item->error = keep(reading, &fault, sizeof fault, error));
        *error = fault;
        return false;
    }
    Codec saved;
    if (!data_save(&own, &saved, error))
        return false;
    item->data = (Bytes){keep(reading, saved.bytes, saved.size, error), saved.size};
    free(saved.bytes);
    return item->data.data;
}

static int compare_keys(const void *left, const void *right) {
    const NewItem *a = *(const NewItem *const *)left, *b = *(const NewItem *const *)right;
    int order = strcmp(a->key, b->key);
    return order ? order : (a > b) - (a < b);
}

static bool check_keys_differ(const NewBatch *batch, Arena *scratch, Error *error) {
    const NewItem **sorted = ARENA_NEW(scratch, const NewItem *, batch->n_items + 1);
    if (!sorted)
        return out_of_memory(error);
    for (size_t i = 0; i < batch->n_items; i++)
        sorted[i] = &batch->items[i];
    qsort(sorted, batch->n_items, sizeof(const NewItem *), compare_keys);
    for (size_t i = 1; i < batch->n_items; i++) {
        if (strcmp(sorted[i - 1]->key, sorted[i]->key) == 0) {
            ptrdiff_t later = sorted[i] - batch->items + 1;
            error_set(error, ERROR_INVALID, "items %td and %td have the same key, '%s'",
                      sorted[i - 1] - batch->items + 1, later, sorted[i]->key);
            return error_at_field(error, "items[%td].key", later);
        }
    }
    return true;
}

static bool read_items(Reading *reading, const cJSON *list, Error *error) {
    NewBatch *batch = &reading->spec->batch;
    NewItem *items = ARENA_NEW(&reading->spec->arena, NewItem, batch->n_items + 1);
    if (!items)
        return out_of_memory(error);
    batch->items = items;
    const cJSON *node = list->child;
    for (size_t i = 0; i < batch->n_items; i++, node = node->next) {
        if (*reading->limits->model.stop)
            return error_set(error, ERROR_STOPPED, "the request was stopped");
        if (!read_key(reading, node, i, &items[i], error) ||
            !write_spec(reading, &items[i], error) || !read_data(reading, node, &items[i], error))
            return false;
        arena_free(&reading->scratch);
    }
    return check_keys_differ(batch, &reading->scratch, error);
}

/* Takes the list out of the root, which leaves a job's keys. */
static const cJSON *detach_items(const cJSON *root, size_t *count, Error *error) {
    const cJSON *list = cJSON_DetachItemFromObjectCaseSensitive((cJSON *)root, "items");
    *count = cJSON_IsArray(list) ? (size_t)cJSON_GetArraySize(list) : 0;
    if (*count > MOST_ITEMS)
        error_set(error, ERROR_LIMIT, "%zu items are more than the %d that a batch may have",
                  *count, MOST_ITEMS);
    else if (*count == 0)
        error_set(error, ERROR_INVALID, "items is required: a list of one or more {key, data}");
    else
        return list;
    error_at_field(error, "items");
    return NULL;
}

static bool check_shared_data(const DataSet *data, Error *error) {
    for (size_t i = 0; i < data->count; i++) {
        char field[sizeof error->field];
        snprintf(field, sizeof field, "data.%s", data->items[i].name);
        if (!data_check_item(&data->items[i], field, ERROR_DATA, error))
            return false;
    }
    return true;
}

bool batch_spec_read(BatchSpec *spec, const SpecRequest *request, const SpecLimits *limits,
                     Store *store, Error *error) {
    *spec = (BatchSpec){.budget.limit = limits->document.memory, .arena.budget = &spec->budget};
    Reading reading = {.spec = spec, .limits = limits};
    SpecRequest shared = *request;
    shared.is_partial = true;
    Arena document = {0};
    const cJSON *root = input_read_root(&document, request, limits, error);
    const cJSON *list = root ? detach_items(root, &spec->batch.n_items, error) : NULL;
    bool ok =
        list &&
        (spec->shared = spec_read_root(root, &shared, limits, store, &reading.input, error)) &&
        check_shared_data(&spec->shared->data, error) && store_new_id(spec->batch.id, error) &&
        read_items(&reading, list, error);
    text_free(&reading.json);
    arena_free(&reading.scratch);
    arena_free(&document);
    return ok;
}

void batch_spec_free(BatchSpec *spec) {
    spec_free(spec->shared);
    spec->shared = NULL;
    arena_free(&spec->arena);
}
