#include "support/store.h"

#include "support/files.h"

#include <stdio.h>
#include <stdlib.h>

static Error error;
static Postgres *server;
static bool is_on_postgres;

int fixture_set_up(void **state) {
    Fixture *f = *state = malloc(sizeof *f);
    if (!f)
        return -1;
    *f = (Fixture){.folder = "/tmp/mcmcd-store-XXXXXX", .postgres = is_on_postgres ? server : NULL};
    if (!mkdtemp(f->folder))
        return -1;
    if (f->postgres)
        postgres_new_url(f->postgres, f->location);
    else
        snprintf(f->location, sizeof f->location, "%s/db", f->folder);
    f->store = store_open(f->location, &error);
    return f->store ? 0 : -1;
}

int fixture_tear_down(void **state) {
    Fixture *f = *state;
    store_close(f->store);
    remove_folder(f->folder);
    arena_free(&f->arena);
    free(f);
    return 0;
}

static void free_server(void) {
    postgres_free(server);
}

int run_on_postgres(const struct CMUnitTest *tests, size_t count) {
    if (!server) {
        server = postgres_new();
        atexit(free_server);
    }
    is_on_postgres = true;
    int failed = _cmocka_run_group_tests("PostgreSQL", tests, count, NULL, NULL);
    is_on_postgres = false;
    return failed;
}

NewJob plain_job(void) {
    return (NewJob){
        .n_chains = 2, .ttl_ms = -1, .spec = {"{}", 2}, .program = {"", 0}, .data = {"a\0b", 3}};
}

AddedJob add_job(Fixture *f, NewJob job) {
    AddedJob added;
    SUCCEEDS(store_add_job(f->store, &job, &added, &error));
    return added;
}

Claim claim_job(Fixture *f) {
    Claim claim;
    SUCCEEDS(store_claim(f->store, &claim, &error));
    return claim;
}

Claim start_job(Fixture *f) {
    add_job(f, plain_job());
    return claim_job(f);
}

JobInfo get_job(Fixture *f, const char *id) {
    JobInfo job;
    SUCCEEDS(store_get_job(f->store, id, &f->arena, &job, &error));
    return job;
}

void tidy(Fixture *f) {
    while (store_is_untidy(f->store))
        SUCCEEDS(store_tidy(f->store, &error));
    SUCCEEDS(store_settle(f->store, true, &error));
}
