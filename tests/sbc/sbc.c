/* Simulation-based calibration (Talts et al. 2018) of the default sampler, through its warm-up.
 *
 *     sbc DATASETS PROGRAM...
 *
 * Each program draws true values from its prior, and data from them, in transformed data. Each of
 * its generated quantities is a draw less the true value. The number of negative draws is the true
 * value's rank, which is uniform over datasets if the sampler is right. */
#include "lang/lang.h"
#include "mcmc/chain.h"
#include "model/model.h"

#include <cblas.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { CHAINS = 4, DRAWS = 25, THIN = 10, RANKED = CHAINS * DRAWS - 1, BINS = 20 };
enum { MAX_QUANTITIES = 16, MAX_ROW = 256, MAX_SOURCE = 1 << 16 };

/* Uniform ranks exceed each of these about once in 10,000 tries. */
#define CHI_SQUARE_LIMIT 50.8
#define Z_LIMIT 3.9

typedef struct {
    char name[64];
    int bins[BINS];
    double sum, squares; /* of standardised ranks */
} Tally;

static Error error;

static void require(bool condition) {
    if (!condition) {
        fprintf(stderr, "%s\n", error.message);
        exit(2);
    }
}

static const StanProgram *read_program(Arena *arena, const char *path) {
    static char source[MAX_SOURCE];
    FILE *file = fopen(path, "r");
    require(file || error_set(&error, ERROR_NOT_FOUND, "cannot read %s", path));
    source[fread(source, 1, sizeof source - 1, file)] = '\0';
    fclose(file);
    const StanProgram *program = stan_parse(arena, source, &error);
    require(program);
    return program;
}

/* Returns how many generated quantities there are; they end each row. */
static size_t name_quantities(const ModelLayout *layout, Tally *tallies) {
    size_t count = 0;
    for (const Variable *v = layout->variables; v < layout->variables + layout->n_variables; v++) {
        for (size_t i = 0; v->kind == VARIABLE_GENERATED && i < v->count; i++, count++) {
            require(count < MAX_QUANTITIES ||
                    error_set(&error, ERROR_LIMIT, "too many quantities"));
            snprintf(tallies[count].name, sizeof tallies->name, v->rank ? "%s[%zu]" : "%s", v->name,
                     i + 1);
        }
    }
    return count;
}

static void rank_truth(ChainSet *set, size_t count, int *ranks) {
    double row[MAX_ROW];
    size_t size = chain_set_row_size(set);
    require(size <= MAX_ROW || error_set(&error, ERROR_LIMIT, "too many outputs"));
    for (int drawn = 0, c = 0; drawn < RANKED; c = (c + 1) % CHAINS) {
        ChainStatus status;
        while ((status = chain_advance(chain_set_chain(set, c), row, &error)) == CHAIN_MOVED)
            continue;
        require(status != CHAIN_FAILED);
        if (status == CHAIN_PARKED && c == CHAINS - 1)
            require(chain_set_meet(set, &error));
        for (size_t k = 0; status == CHAIN_DREW && k < count; k++)
            ranks[k] += row[size - count + k] < 0;
        drawn += status == CHAIN_DREW;
    }
}

static size_t run_dataset(const StanProgram *program, const SamplerSettings *sampler, uint64_t seed,
                          Tally *tallies) {
    ModelSettings model_settings = {.limits = {.memory = 1 << 30, .recursion = 100},
                                    .seed = seed,
                                    .spaces[SPACE_UNCONSTRAINED] = true};
    Model *model = model_new(program, &(DataSet){0}, &model_settings, &error);
    require(model);
    Target *targets[CHAINS];
    for (size_t c = 0; c < CHAINS; c++) {
        targets[c] = model_target_new(model, &error);
        require(targets[c]);
    }
    ChainSettings settings = {sampler, CHAINS, DRAWS, THIN, WARMUP_AUTO, .seed = seed};
    ChainSet *set = chain_set_new(&settings, targets, &error);
    require(set);

    size_t count = name_quantities(model_layout(model), tallies);
    int ranks[MAX_QUANTITIES] = {0};
    rank_truth(set, count, ranks);
    for (size_t k = 0; k < count; k++) {
        double score = (ranks[k] - 0.5 * RANKED) / sqrt(RANKED * (RANKED + 2) / 12.0);
        tallies[k].bins[ranks[k] * BINS / (RANKED + 1)]++;
        tallies[k].sum += score;
        tallies[k].squares += score * score;
    }

    chain_set_free(set);
    for (size_t c = 0; c < CHAINS; c++)
        targets[c]->destroy(targets[c]);
    model_free(model);
    return count;
}

/* A shift of the ranks shows bias, and their spread a posterior that is too narrow or too wide. */
static bool report(const Tally *tally, double datasets) {
    double chi_square = 0, expected = datasets / BINS;
    for (int bin = 0; bin < BINS; bin++)
        chi_square += (tally->bins[bin] - expected) * (tally->bins[bin] - expected) / expected;
    double shift = tally->sum / sqrt(datasets);
    double spread = (tally->squares - datasets) / sqrt(0.8 * datasets);
    bool uniform = chi_square < CHI_SQUARE_LIMIT && fabs(shift) < Z_LIMIT && fabs(spread) < Z_LIMIT;
    printf("  %-4s %-18s chi-square %5.1f on %d, shift z %5.2f, spread z %5.2f\n",
           uniform ? "ok" : "FAIL", tally->name, chi_square, BINS - 1, shift, spread);
    return uniform;
}

int main(int argc, char **argv) {
    long datasets = argc > 2 ? strtol(argv[1], NULL, 10) : 0;
    require(datasets > 0 || error_set(&error, ERROR_INVALID, "usage: sbc DATASETS PROGRAM..."));
    openblas_set_num_threads(1);
    Arena arena = {0};
    SamplerSettings *sampler = arena_alloc(&arena, 1, sampler_options.size);
    option_defaults(&sampler_options, sampler);
    bool passed = true;
    for (int i = 2; i < argc; i++) {
        const StanProgram *program = read_program(&arena, argv[i]);
        Tally tallies[MAX_QUANTITIES] = {0};
        size_t count = 0;
        for (long seed = 1; seed <= datasets; seed++)
            count = run_dataset(program, sampler, (uint64_t)seed, tallies);
        require(count > 0 || error_set(&error, ERROR_INVALID, "%s generates nothing", argv[i]));
        printf("%s, %ld datasets\n", argv[i], datasets);
        for (size_t k = 0; k < count; k++)
            passed &= report(&tallies[k], (double)datasets);
    }
    arena_free(&arena);
    return !passed;
}
