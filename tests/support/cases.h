/* Test cases in a text file, one a line as `kind expected : expression`; "#" starts a comment. */
#pragma once

#include "base/arena.h"

typedef struct {
    char kind;
    const char *expected, *expression;
} Case;

typedef struct {
    Arena arena; /* has a trap */
    Budget budget;
    Trap trap;
    Error error;
    LIST(Case) cases;
    int faults;
} Suite;

/* The setup and the teardown of a cmocka group, whose state is the Suite. */
int suite_load(void **state, const char *path);
int suite_unload(void **state);

/* A test reports every fault that it finds, and fails at its finish. */
void suite_fault(Suite *, const char *subject, const char *what, const char *detail);
void suite_finish(Suite *);

/* Declares c, for each case whose kind is among the letters; `suite` must be in scope. */
#define FOR_CASES(kinds)                                                                       \
    for (const Case *c = suite->cases.items; c < suite->cases.items + suite->cases.count; c++) \
        if (strchr(kinds, c->kind))

/* A fault unless the error's first line has the text that the case expects. */
void suite_expect_message(Suite *, const Case *, Error *);
