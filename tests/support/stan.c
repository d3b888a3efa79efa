#include "support/stan.h"

#include "lang/lang.h"

#include <math.h>
#include <stdio.h>

static bool keep_line(void *context, const char *line) {
    StanRun *run = context;
    size_t used = strlen(run->printed), room = sizeof run->printed - used;
    return (size_t)snprintf(run->printed + used, room, "%s\n", line) < room;
}

bool stan_open(StanRun *run, const char *source, bool compiled) {
    *run = (StanRun){0};
    ModelSettings settings = {.limits = {.memory = (size_t)1 << 30, .recursion = 200},
                              .seed = 1,
                              .spaces = {compiled, compiled, compiled},
                              .printer = {keep_line, run}};
    const StanProgram *program = stan_parse(&run->arena, source, &run->error);
    run->model = program ? model_new(program, &(DataSet){0}, &settings, &run->error) : NULL;
    run->target = run->model ? model_target_new(run->model, &run->error) : NULL;
    return run->target != NULL;
}

void stan_close(StanRun *run) {
    if (run->target)
        run->target->destroy(run->target);
    model_free(run->model);
    arena_free(&run->arena);
}

static double density_at(StanRun *run, double *x, size_t i, double shift) {
    double lp, centre = x[i];
    x[i] = centre + shift;
    run->target->log_density(run->target, SPACE_UNCONSTRAINED, x, &lp, NULL, &run->error);
    x[i] = centre;
    return lp;
}

static double slope_at(StanRun *run, double *x, size_t i, double relative_step) {
    double h = relative_step * fmax(1, fabs(x[i]));
    double near = density_at(run, x, i, h) - density_at(run, x, i, -h);
    double far = density_at(run, x, i, 2 * h) - density_at(run, x, i, -2 * h);
    return (8 * near - far) / (12 * h);
}

double stan_gradient_error(StanRun *run, const double *x) {
    Target *target = run->target;
    double *point = arena_copy(&run->arena, x, target->dim * sizeof *x);
    double *gradient = ARENA_NEW(&run->arena, double, target->dim), lp, worst = 0;
    if (target->log_density(target, SPACE_UNCONSTRAINED, x, &lp, gradient, &run->error) != EVAL_OK)
        return INFINITY;
    for (size_t i = 0; i < target->dim; i++) {
        double gap = fabs(slope_at(run, point, i, 1e-4) - gradient[i]);
        if (gap > 1e-7) /* a wrong gradient is wrong at every step */
            gap = fmin(gap, fabs(slope_at(run, point, i, 1e-7) - gradient[i]));
        double error = gap / (1 + fabs(gradient[i]));
        worst = isnan(error) ? INFINITY : fmax(worst, error);
    }
    return worst;
}
