/* Stan programs, stored under the digest of their source. */
#include "store/internal.h"
#include "util/timestamp.h"

#include <nettle/sha2.h>
#include <stdio.h>
#include <string.h>

void store_digest(const Bytes *texts, size_t n_texts, char digest[DIGEST_SIZE]) {
    struct sha256_ctx hash;
    sha256_init(&hash);
    for (size_t i = 0; i < n_texts; i++) {
        if (n_texts > 1) { /* so that moving a boundary changes the digest */
            char length[24];
            int digits = snprintf(length, sizeof length, "%zu:", texts[i].size);
            sha256_update(&hash, (size_t)digits, (const uint8_t *)length);
        }
        if (texts[i].size)
            sha256_update(&hash, texts[i].size, texts[i].data);
    }
    uint8_t bytes[SHA256_DIGEST_SIZE];
    sha256_digest(&hash, sizeof bytes, bytes);
    store_hex(bytes, sizeof bytes, digest);
}

static bool add_model(void *context, Db *db, Error *error) {
    const Bytes *source = context;
    char id[DIGEST_SIZE];
    store_digest(source, 1, id);
    return db_execute(db,
                      "INSERT INTO models (id, created_ms, source) VALUES ($1, $2, $3) "
                      "ON CONFLICT (id) DO NOTHING",
                      DB_ARGS(DB_TEXT(id), DB_INT(timestamp_now()), DB_TEXT(source->data)), error);
}

bool store_add_model(Store *store, const char *source, Error *error) {
    return store_write(store, add_model, &(Bytes){source, strlen(source)}, error);
}

typedef struct {
    Arena *arena;
    StoredModel *models;
    size_t count;
} ModelQuery;

static bool take_model(void *context, DbRow *row, Error *error) {
    ModelQuery *query = context;
    StoredModel *model = &query->models[query->count++];
    *model = (StoredModel){.created_ms = db_int(row, 1)};
    snprintf(model->id, sizeof model->id, "%s", db_text(row, 0));
    const char *source = db_text(row, 2);
    return !source || (model->source = arena_copy(query->arena, source, strlen(source) + 1)) ||
           out_of_memory(error);
}

bool store_get_model(Store *store, const char *id, Arena *arena, StoredModel *model, Error *error) {
    ModelQuery query = {.arena = arena, .models = model};
    return store_query(store, "SELECT id, created_ms, source FROM models WHERE id = $1",
                       DB_ARGS(DB_TEXT(id)), take_model, &query, error) &&
           (query.count || error_set(error, ERROR_NOT_FOUND, "there is no model '%.64s'", id));
}

bool store_list_models(Store *store, size_t limit, Arena *arena, StoredModel **models,
                       size_t *count, Error *error) {
    ModelQuery query = {.arena = arena, .models = ARENA_NEW(arena, StoredModel, limit + 1)};
    bool ok = query.models
                  ? store_query(
                        store, "SELECT id, created_ms, NULL FROM models ORDER BY seq DESC LIMIT $1",
                        DB_ARGS(DB_INT(limit)), take_model, &query, error)
                  : out_of_memory(error);
    *models = query.models;
    *count = query.count;
    return ok;
}
