/* Any bytes as a Stan program: parsed and, if it is valid, prepared and evaluated. */
#include "lang/lang.h"
#include "lang/source.h"
#include "model/model.h"

#include <math.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MEMORY_BYTES = 16 << 20, RECURSION = 20, PATIENCE_NS = 100 * 1000 * 1000 };

static const DataItem DATA[] = {
    {.name = "N", .values = (const double[]){3}},
    {.name = "K", .values = (const double[]){2}},
    {.name = "s", .values = (const double[]){0.5}},
    {.name = "k", .rank = 1, .dims = (const int[]){3}, .values = (const double[]){1, 2, 1}},
    {.name = "y", .rank = 1, .dims = (const int[]){3}, .values = (const double[]){0.5, -1, 2}},
    {.name = "X",
     .rank = 2,
     .dims = (const int[]){3, 2},
     .values = (const double[]){1, 2, 0, -1, 3, 1}},
};

typedef struct {
    const char *source;
    atomic_bool stop;
} Trial;

static void require(bool holds) {
    if (!holds)
        abort();
}

static void check_error(const Error *error) {
    require(error->kind != ERROR_NONE && error->kind != ERROR_INTERNAL && error->message[0]);
}

static void check_parse_error(const Error *error) {
    check_error(error);
    require(error->kind == ERROR_LIMIT || error->position.line > 0);
    for (const char *at = error->message; *at;) {
        int code_point;
        at += source_character(at, &code_point);
        require(code_point > 0 && (*at || !error->position.line || code_point == '^'));
    }
}

static void evaluate(Arena *arena, Target *target) {
    double *x = ARENA_NEW(arena, double, target->dim);
    double *gradient = ARENA_NEW(arena, double, target->dim);
    double *row = ARENA_NEW(arena, double, target->n_outputs);
    Rng rng = rng_stream(1, 0);
    for (int point = 0; point < 2; point++) {
        for (size_t i = 0; i < target->dim; i++)
            x[i] = rng_normal(&rng);
        double lp;
        Error error = {0};
        Eval eval = target->log_density(target, SPACE_UNCONSTRAINED, x, &lp, gradient, &error);
        if (eval == EVAL_OK) {
            require(isfinite(lp));
            eval = target->outputs(target, SPACE_UNCONSTRAINED, x, &rng, row, &error);
        } else if (eval == EVAL_REJECT) {
            target->explain(target, SPACE_UNCONSTRAINED, x, &error);
        }
        if (eval != EVAL_OK)
            check_error(&error);
        if (eval == EVAL_FAIL)
            return;
    }
}

static void prepare(Arena *arena, const StanProgram *program, const atomic_bool *stop) {
    ModelSettings settings = {.limits = {MEMORY_BYTES, RECURSION, .stop = stop},
                              .spaces[SPACE_UNCONSTRAINED] = true};
    Error error = {0};
    Model *model = model_new(program, &(DataSet){DATA, COUNT_OF(DATA)}, &settings, &error);
    Target *target = model ? model_target_new(model, &error) : NULL;
    if (target) {
        evaluate(arena, target);
        target->destroy(target);
    } else {
        check_error(&error);
    }
    if (model)
        model_free(model);
}

static void *run(void *argument) {
    Trial *trial = argument;
    Arena arena = {0};
    Error error = {0};
    const StanProgram *program = stan_parse(&arena, trial->source, &error);
    if (program)
        prepare(&arena, program, &trial->stop);
    else
        check_parse_error(&error);
    arena_free(&arena);
    return NULL;
}

/* A program may loop for ever, so it is told to stop; one that then goes on is a finding. */
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    char *source = strndup((const char *)bytes, size);
    Trial trial = {.source = source};
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, MODEL_STACK_BYTES);
    require(source != NULL);
    require(pthread_create(&thread, &attributes, run, &trial) == 0);
    pthread_attr_destroy(&attributes);

    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_nsec += PATIENCE_NS;
    deadline.tv_sec += deadline.tv_nsec / 1000000000;
    deadline.tv_nsec %= 1000000000;
    if (pthread_timedjoin_np(thread, NULL, &deadline) != 0) {
        atomic_store(&trial.stop, true);
        pthread_join(thread, NULL);
    }
    free(source);
    return 0;
}
