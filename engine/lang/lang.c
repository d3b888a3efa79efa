#include "lang/lang.h"

#include "lang/checker.h"
#include "lang/parser.h"

#include <stdint.h>
#include <string.h>

static const StanProgram *read_program(Front *front, const char *source, const char *query) {
    if (setjmp(front->trap.jump))
        return NULL;
    size_t length = strnlen(source, (size_t)STAN_MAX_SOURCE_BYTES + 1);
    if (length > STAN_MAX_SOURCE_BYTES)
        trap_throw(&front->trap, ERROR_LIMIT, (Position){0},
                   "the program is longer than the %d MB allowed; send numbers as data instead",
                   STAN_MAX_SOURCE_BYTES >> 20);
    StanProgram *program = parse_program(front, arena_copy(front->arena, source, length + 1));
    program->query = query ? parse_query(front, query) : NULL;
    check_program(front, program);
    return program;
}

const StanProgram *stan_parse_query(Arena *arena, const char *source, const char *expression,
                                    Error *error) {
    Budget *outer = arena->budget;
    Budget budget = outer ? *outer : (Budget){.limit = SIZE_MAX};
    Arena scratch = {.budget = &budget};
    Front front = {.arena = arena, .scratch = &scratch, .trap.error = error};
    budget.trap = &front.trap;
    arena->budget = &budget;

    const StanProgram *program = read_program(&front, source, expression);

    arena_free(&scratch);
    arena->budget = outer;
    if (outer)
        outer->used = budget.used;
    if (!program)
        stan_show_position(expression ? expression : source, error);
    return program;
}

const StanProgram *stan_parse(Arena *arena, const char *source, Error *error) {
    return stan_parse_query(arena, source, NULL, error);
}
