#include "support/cases.h"

#include "support/files.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

int suite_load(void **state, const char *path) {
    Suite *suite = *state = calloc(1, sizeof *suite);
    suite->trap.error = &suite->error;
    suite->budget = (Budget){.limit = SIZE_MAX, .trap = &suite->trap};
    suite->arena.budget = &suite->budget;
    char *rest = file_text(&suite->arena, path);
    for (char *line = strsep(&rest, "\n"); line; line = strsep(&rest, "\n")) {
        char *colon = strstr(line, " : ");
        if (*line == '#' || !colon)
            continue;
        *colon = '\0';
        LIST_PUSH(&suite->arena, suite->cases, (Case){*line, line + 2, colon + 3});
    }
    return suite->cases.count == 0;
}

int suite_unload(void **state) {
    arena_free(&((Suite *)*state)->arena);
    free(*state);
    return 0;
}

void suite_fault(Suite *suite, const char *subject, const char *what, const char *detail) {
    print_error("%s: %s (%s)\n", subject, what, detail);
    suite->faults++;
}

void suite_finish(Suite *suite) {
    int faults = suite->faults;
    suite->faults = 0;
    assert_int_equal(faults, 0);
}

void suite_expect_message(Suite *suite, const Case *c, Error *error) {
    error->message[strcspn(error->message, "\n")] = '\0'; /* the rest quotes the source */
    if (error->kind == ERROR_PROGRAM || !strstr(error->message, c->expected))
        suite_fault(suite, c->expression, "wrong message", error->message);
}
