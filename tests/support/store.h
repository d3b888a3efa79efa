/* A store on a scratch database, for tests that are to pass on SQLite and on PostgreSQL. */
#pragma once

#include "store/write.h"
#include "support/postgres.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

typedef struct {
    char folder[32], location[POSTGRES_URL_SIZE];
    Postgres *postgres; /* NULL on SQLite */
    Store *store;
    Arena arena;
} Fixture;

/* These two want an Error named `error`. */
#define SUCCEEDS(call)                                \
    do {                                              \
        if (!(call))                                  \
            fail_msg("%s: %s", #call, error.message); \
    } while (0)

#define FAILS(call, expected)                   \
    do {                                        \
        assert_false(call);                     \
        assert_int_equal(error.kind, expected); \
    } while (0)

/* A test whose state is a Fixture. It is on SQLite, except within run_on_postgres. */
#define STORE_TEST(name) cmocka_unit_test_setup_teardown(name, fixture_set_up, fixture_tear_down)
int fixture_set_up(void **state);
int fixture_tear_down(void **state);

#define RUN_ON_SQLITE(tests) cmocka_run_group_tests_name("SQLite", tests, NULL, NULL)
#define RUN_ON_POSTGRES(tests) run_on_postgres(tests, COUNT_OF(tests))
/* Returns how many failed. All calls share one server. */
int run_on_postgres(const struct CMUnitTest *, size_t count);

/* With two chains. */
NewJob plain_job(void);
AddedJob add_job(Fixture *, NewJob);
Claim claim_job(Fixture *);
/* Adds a plain job, and claims the next in turn. */
Claim start_job(Fixture *);
JobInfo get_job(Fixture *, const char *id);
/* Purges all that is due, and gives its space back. */
void tidy(Fixture *);
