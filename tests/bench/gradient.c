/* Times a model's preparation and gradient. POINTS holds unconstrained points, as raw doubles.
 * It prints the seconds that preparation took, then the gradient at the first point. Then, for each
 * count that it reads, it goes that often over the points and prints the seconds per gradient. */
#include "spec/spec.h"
#include "util/text.h"

#include <cblas.h>
#include <err.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static const SpecLimits limits = {.document = {.memory = (size_t)8 << 30, .nesting = 64},
                                  .model = {.memory = (size_t)8 << 30, .recursion = 1000},
                                  .chains = 4,
                                  .values = UINT64_MAX};

static double cpu_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static Text read_file(const char *path) {
    FILE *file = fopen(path, "rbe");
    if (!file)
        err(1, "%s", path);
    Text text = {0};
    char block[1 << 16];
    while (!feof(file) && !ferror(file))
        text_add_bytes(&text, block, fread(block, 1, sizeof block, file));
    if (ferror(file) || text.failed)
        errx(1, "cannot read %s", path);
    fclose(file);
    return text;
}

static void evaluate(Target *target, const double *x, double *gradient) {
    Error error;
    double lp;
    Eval result = target->log_density(target, SPACE_UNCONSTRAINED, x, &lp, gradient, &error);
    if (result == EVAL_REJECT)
        target->explain(target, SPACE_UNCONSTRAINED, x, &error);
    if (result != EVAL_OK)
        errx(1, "%s", error.message);
}

static void time_gradients(Target *target, const double *points, size_t n_values) {
    size_t dim = target->dim;
    double *gradient = calloc(dim, sizeof *gradient);
    if (!gradient || dim == 0 || n_values == 0 || n_values % dim != 0)
        errx(1, "the points do not have %zu values each", dim);
    evaluate(target, points, gradient);
    for (size_t i = 0; i < dim; i++)
        printf("%.17g ", gradient[i]);
    putchar('\n');

    size_t n_points = n_values / dim;
    for (char line[32]; fgets(line, sizeof line, stdin);) {
        size_t rounds = strtoul(line, NULL, 10);
        double start = cpu_seconds();
        for (size_t round = 0; round < rounds; round++)
            for (size_t p = 0; p < n_points; p++)
                evaluate(target, points + p * dim, gradient);
        printf("%g\n", (cpu_seconds() - start) / (double)(rounds * n_points));
    }
    free(gradient);
}

static void *run(void *arguments) {
    char **argv = arguments;
    Text program = read_file(argv[1]), data = read_file(argv[2]), points = read_file(argv[3]);
    SpecRequest request = {.model = {program.bytes, program.length},
                           .data = {data.bytes, data.length}};
    ModelSettings settings = {.limits = limits.model, .spaces[SPACE_UNCONSTRAINED] = true};
    Error error;

    double start = cpu_seconds();
    JobSpec *spec = spec_read(&request, &limits, NULL, &error);
    text_free(&data);
    Model *model = spec ? model_new(spec->program, &spec->data, &settings, &error) : NULL;
    Target *target = model ? model_target_new(model, &error) : NULL;
    if (!target)
        errx(1, "%s", error.message);
    printf("%g\n", cpu_seconds() - start);

    time_gradients(target, (const void *)points.bytes, points.length / sizeof(double));
    target->destroy(target);
    model_free(model);
    spec_free(spec);
    text_free(&program);
    text_free(&points);
    return NULL;
}

int main(int argc, char **argv) {
    if (argc != 4)
        errx(2, "usage: gradient PROGRAM DATA POINTS");
    setlinebuf(stdout);
    openblas_set_num_threads(1);
    pthread_attr_t attributes;
    pthread_t thread;
    if (pthread_attr_init(&attributes) ||
        pthread_attr_setstacksize(&attributes, MODEL_STACK_BYTES) ||
        pthread_create(&thread, &attributes, run, argv))
        errx(1, "cannot start a thread");
    return pthread_join(thread, NULL);
}
