/* GET /v1/jobs/{id}/draws.stan.csv: one chain, as CmdStan writes it. Its readers want the comments
 * and columns of NUTS whatever the sampler, whole variables, and chains of one length. */
#include "api/export.h"
#include "api/handlers.h"
#include "spec/fields.h"
#include "store/chains.h"
#include "util/names.h"

#include <math.h>
#include <string.h>

static const char *const nuts_columns[] = {"lp__",        "accept_stat__", "stepsize__",
                                           "treedepth__", "n_leapfrog__",  "divergent__",
                                           "energy__"};

typedef struct {
    const char *method;
    double thin, seed;
    ChainReport report;
    size_t places[COUNT_OF(nuts_columns)]; /* among the sampler's columns, or past them */
} StanFile;

static bool read_settings(Request *request, const Export *export, StanFile *file, Error *error) {
    Arena *arena = &request->arena;
    Bytes json;
    ChainReport *reports;
    size_t n_reports;
    if (!store_get_part(export->store, export->job.key, PART_SPEC, arena, &json, error) ||
        !store_get_reports(export->store, export->job.key, arena, &reports, &n_reports, error))
        return false;
    if (!json.data || export->chain >= n_reports)
        return columns_fail_no_results(&export->job, "draws", error);
    file->report = reports[export->chain];
    const cJSON *spec = document_read_stored(arena, json.data, error);
    if (!spec)
        return false;
    file->method = field_text(field_member(field_member(spec, "sampler"), "method"));
    return field_number(field_member(spec, "thin"), "thin", &file->thin, error) &&
           field_number(field_member(spec, "seed"), "seed", &file->seed, error);
}

/* The sampler's columns, then the variables that were asked for. */
static bool choose_columns(Request *request, Export *export, Error *error) {
    const JobLayout *layout = export->layout;
    Columns asked = export->columns;
    Columns chosen = {ARENA_NEW(&request->arena, size_t, layout->n_stats + asked.count), 0};
    bool *taken = ARENA_NEW(&request->arena, bool, layout->n_variables);
    if (!chosen.items || !taken)
        return out_of_memory(error);
    for (; chosen.count < layout->n_stats; chosen.count++)
        chosen.items[chosen.count] = chosen.count;
    for (size_t i = 0; i < asked.count;) {
        if (asked.items[i] < layout->n_stats) {
            i++;
            continue;
        }
        size_t v = layout_variable_at(layout, asked.items[i] - layout->n_stats);
        const Variable *variable = &layout->variables[v];
        for (size_t cell = 0; cell < variable->count; cell++, i++) {
            if (taken[v] || i == asked.count ||
                asked.items[i] != layout->n_stats + variable->first + cell) {
                error_set(error, ERROR_INVALID,
                          "Stan CSV holds whole variables, each once: ask for %s", variable->name);
                return error_at_field(error, "variables");
            }
            chosen.items[chosen.count++] = asked.items[i];
        }
        taken[v] = true;
    }
    export->columns = chosen;
    return true;
}

static bool prepare(Request *request, Export *export, Error *error) {
    if (export->end_chain - export->first_chain > 1) {
        error_set(error, ERROR_INVALID,
                  "a Stan CSV file holds one chain: give chain=1 to chain=%zu",
                  export->job.n_chains);
        return error_at_field(error, "chain");
    }
    StanFile *file = export->state = ARENA_NEW(&request->arena, StanFile, 1);
    if (!file)
        return out_of_memory(error);
    if (!read_settings(request, export, file, error) || !choose_columns(request, export, error))
        return false;
    for (size_t i = 0; i < COUNT_OF(nuts_columns); i++)
        file->places[i] =
            names_find(export->layout->stat_names, export->layout->n_stats, nuts_columns[i]);
    export_cut_to_shortest(export, 0, export->job.n_chains);
    /* A chain's time is not kept by phase. */
    double seconds = file->report.snapshot.cpu_s;
    export->end = arena_printf(&request->arena,
                               "# \n"
                               "#  Elapsed Time: 0 seconds (Warm-up)\n"
                               "#                %.6f seconds (Sampling)\n"
                               "#                %.6f seconds (Total)\n"
                               "# \n",
                               seconds, seconds);
    return export->end || out_of_memory(error);
}

static void write_settings(const Export *export, const StanFile *file, Text *out) {
    const ChainFacts *facts = &file->report.facts;
    bool is_nuts = strcmp(file->method, "nuts") == 0, is_hmc = strcmp(file->method, "hmc") == 0;
    double thin = file->thin * (double)export->thin;
    text_printf(out,
                "# stan_version_major = 2\n"
                "# stan_version_minor = 39\n"
                "# stan_version_patch = 0\n"
                "# written_by = mcmcd " MCMCD_VERSION "\n"
                "# model = mcmcd_%s\n"
                "# method = sample\n"
                "# num_samples = %.0f\n"
                "# num_warmup = %lld\n"
                "# save_warmup = 0\n"
                "# thin = %.0f\n"
                "# algorithm = %s\n"
                "# engine = %s\n"
                "# max_depth = %lld\n"
                "# metric = diag_e\n"
                "# id = %zu\n"
                "# seed = %.0f\n",
                export->job.id, (double)export->limit * thin,

                /* CmdStanPy refuses a file that claims no warm-up. */
                (long long)MAX(facts->phases[PHASE_WARMUP].iterations, 1), thin,
                is_nuts || is_hmc                 ? "hmc"
                : strcmp(file->method, "mh") == 0 ? "metropolis"
                                                  : file->method,
                is_nuts ? "nuts" : "static",
                /* Readers warn of every depth that is as great as this. */
                (long long)MAX(facts->max_depth, 1), export->chain + 1, file->seed);
}

/* m[2,1] is m.2.1 */
static void write_names(const Export *export, Text *out) {
    for (size_t i = 0; i < COUNT_OF(nuts_columns); i++)
        text_printf(out, "%s%s", i ? "," : "", nuts_columns[i]);
    for (size_t i = export->layout->n_stats; i < export->columns.count; i++) {
        char name[COLUMN_NAME_SIZE];
        text_add_char(out, ',');
        for (const char *at = column_name(export->layout, export->columns.items[i], name);
             *at && *at != ']'; at++)
            text_add_bytes(out, *at == '[' || *at == ',' ? "." : at, 1);
    }
    text_add_char(out, '\n');
}

static void begin(const Export *export, Text *out) {
    const StanFile *file = export->state;
    const ChainFacts *facts = &file->report.facts;
    write_settings(export, file, out);
    write_names(export, out);
    text_add(out, "# Adaptation terminated\n# Step size = ");
    text_add_number(out, isfinite(facts->step_size) ? facts->step_size : 0);
    text_add(out, "\n# Diagonal elements of inverse mass matrix:\n# ");
    for (size_t d = 0; d < MAX(export->layout->dim, 1); d++) {
        text_add(out, d ? ", " : "");
        text_add_number(out,
                        facts->inverse_mass && d < file->report.dim ? facts->inverse_mass[d] : 1);
    }
    text_add_char(out, '\n');
}

static void write_row(const Export *export, const double *values, Text *out) {
    const StanFile *file = export->state;
    size_t n_stats = export->layout->n_stats;
    double stats[COUNT_OF(nuts_columns)];
    for (size_t i = 0; i < COUNT_OF(stats); i++)
        stats[i] = file->places[i] < n_stats ? values[file->places[i]] : 0;
    text_add_numbers(out, stats, COUNT_OF(stats), 0);
    if (export->columns.count > n_stats)
        text_add_char(out, ',');
    text_add_numbers(out, values + n_stats, export->columns.count - n_stats, 0);
    text_add_char(out, '\n');
}

bool draws_stan_csv(Request *request, Error *error) {
    static const ExportForm form = {"text/csv; charset=utf-8", begin, .row = write_row,
                                    .chain_end = "", .prepare = prepare};
    return export_draws(request, &form, error);
}
