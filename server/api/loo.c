/* GET /v1/jobs/{id}/loo and GET /v1/compare. Draws are read a few observations at a time. */
#include "diag/loo.h"

#include "api/columns.h"
#include "api/handlers.h"
#include "model/outcome.h"
#include "spec/prediction.h"
#include "store/draws.h"
#include "util/json.h"
#include "util/names.h"

#include <math.h>
#include <string.h>

enum { VALUES_AT_ONCE = 1 << 20, MOST_JOBS = 32, WORST_NAMED = 5 };

/* One job's log likelihood, and what comes of it. */
typedef struct {
    JobInfo job;
    const JobLayout *layout;
    const char *variable;
    Columns columns; /* one for each observation */
    uint64_t *counts;
    size_t n_draws;
    Novelty novelty;
    LooPoint *points;
    LooEstimate elpd;
    const char *outcome; /* such as "log(y)"; NULL if the observations do not show */
    double *observed;
} Fit;

static bool find_observations(Request *request, Fit *fit, Error *error) {
    const char *asked = request_parameter(request, "variable");
    fit->variable = asked ? asked : "log_lik";
    if (!columns_parse(fit->layout, fit->variable, &request->arena, &fit->columns, error)) {
        if (error->kind == ERROR_INVALID && !asked)
            error_set(error, ERROR_INVALID,
                      "the program has no log_lik; put the log likelihood of each observation "
                      "in a generated quantity of that name, or name another with `variable`");
        return error_at_field(error, "variable");
    }
    if (fit->columns.count > 0)
        return columns_check_saved(fit->layout, fit->columns, error);
    error_set(error, ERROR_INVALID,
              "%.100s is empty. A built-in model fills it if its data has \"with_log_lik\": 1; "
              "POST that data to /v1/jobs/%s/predict for a job that has it, with no new fit",
              fit->variable, fit->job.id);
    return error_at_field(error, "variable");
}

/* Makes every check that reads no draw. */
static bool open_fit(Request *request, const char *id, Fit *fit, Error *error) {
    const App *app = request->app;
    Arena *arena = &request->arena;
    if (!store_get_job(app->store, id, arena, &fit->job, error) ||
        !store_get_layout(app->store, fit->job.key, arena, &fit->layout, error))
        return false;
    if (!fit->layout || !job_has_ended(fit->job.state))
        return columns_fail_no_results(&fit->job, "results", error);
    if (!find_observations(request, fit, error) ||
        !prediction_novelty(app->store, fit->job.key, &fit->novelty, error) ||
        !(fit->counts = columns_count_draws(request, &fit->job, &fit->n_draws, error)))
        return false;
    if (fit->novelty == NOVELTY_IN_DENSITY)
        return error_set(
            error, ERROR_CONFLICT,
            "the job is a prediction that replaced the fitted data, so there is nothing to "
            "leave out; ask the job that was fitted. For a held-out row, query "
            "exp(log_lik[n]), whose mean is its predictive density");
    return fit->n_draws >= LOO_MIN_DRAWS ||
           error_set(error, ERROR_CONFLICT, "the job has %zu draws, and LOO needs at least %d",
                     fit->n_draws, LOO_MIN_DRAWS);
}

static bool fail_on_nonfinite(const Fit *fit, size_t observation, SeriesSet draws, Error *error) {
    char name[COLUMN_NAME_SIZE];
    for (size_t c = 0; c < draws.n_chains; c++) {
        for (size_t i = 0; i < draws.chains[c].count; i++) {
            double value = draws.chains[c].values[i];
            if (isfinite(value))
                continue;
            error_set(error, ERROR_INVALID,
                      "%s is %s in draw %zu of chain %zu, but a log likelihood must be finite",
                      column_name(fit->layout, fit->columns.items[observation], name),
                      isnan(value) ? "NaN" : "infinite", i + 1, c + 1);
            return error_at_field(error, "variable");
        }
    }
    return false;
}

static bool estimate_group(Store *store, Fit *fit, Loo *loo, size_t first, size_t count,
                           Error *error) {
    Arena arena = {0};
    const SeriesSet *draws = store_read_columns(store, fit->job.key, fit->counts, fit->job.n_chains,
                                                fit->columns.items + first, count, &arena, error);
    bool ok = draws != NULL;
    for (size_t i = 0; ok && i < count; i++)
        ok = loo_point(loo, draws[i], &fit->points[first + i]) ||
             fail_on_nonfinite(fit, first + i, draws[i], error);
    arena_free(&arena);
    return ok;
}

static bool estimate(Request *request, const SpecLimits *limits, Fit *fit, Error *error) {
    const App *app = request->app;
    size_t n = fit->columns.count, at_once = MAX(VALUES_AT_ONCE / fit->n_draws, 1);
    fit->points = ARENA_NEW(&request->arena, LooPoint, n);
    Loo *loo = loo_new(fit->n_draws);
    bool ok = (fit->points && loo) || out_of_memory(error);
    for (size_t first = 0; ok && first < n; first += at_once)
        ok = api_check_stop(limits, error) &&
             estimate_group(app->store, fit, loo, first, MIN(at_once, n - first), error);
    loo_free(loo);
    if (ok)
        fit->elpd = loo_elpd(fit->points, n);
    return ok;
}

/* Counts the observations whose k is too high, and lists the worst of them, worst first. */
static size_t find_unreliable(const Fit *fit, size_t worst[WORST_NAMED + 1]) {
    double threshold = loo_k_threshold(fit->n_draws);
    size_t count = 0;
    for (size_t i = 0; i < fit->columns.count; i++) {
        double k = fit->points[i].pareto_k;
        if (!(k > threshold))
            continue;
        size_t place = MIN(count, (size_t)WORST_NAMED);
        for (; place > 0 && fit->points[worst[place - 1]].pareto_k < k; place--)
            worst[place] = worst[place - 1];
        worst[place] = i;
        count++;
    }
    return count;
}

static void describe_unreliable(Text *message, const Fit *fit) {
    size_t worst[WORST_NAMED + 1], count = find_unreliable(fit, worst);
    if (count == 0)
        return;
    text_printf(message, "Pareto k is above %.2g for %zu of %zu observations, most of all for",
                loo_k_threshold(fit->n_draws), count, fit->columns.count);
    for (size_t i = 0; i < MIN(count, (size_t)WORST_NAMED); i++) {
        char name[COLUMN_NAME_SIZE];
        text_printf(message, "%s %s (%.2f)", i ? "," : "",
                    column_name(fit->layout, fit->columns.items[worst[i]], name),
                    fit->points[worst[i]].pareto_k);
    }
    text_add(message, fit->points[worst[0]].pareto_k <= loo_k_threshold(SIZE_MAX)
                          ? ". There are too few draws for elpd_loo to be reliable; take more."
                          : ". Leaving one of these out moves the posterior too far, so elpd_loo "
                            "is unreliable and probably too high. Check them for errors, try a "
                            "likelihood with heavier tails, or refit without each.");
}

static void write_verdict(Text *out, const Fit *fit) {
    Text unreliable = {0};
    describe_unreliable(&unreliable, fit);
    out->failed |= unreliable.failed;
    bool is_doubtful = fit->job.verdict && strcmp(fit->job.verdict, "ok") != 0;
    json_string(out, "verdict",
                unreliable.length || is_doubtful || fit->novelty != NOVELTY_NONE ? "warning"
                                                                                 : "ok");
    json_begin_array(out, "warnings");
    if (unreliable.length)
        api_write_warning(out, "pareto_k", unreliable.bytes);
    if (is_doubtful)
        api_write_warning(out, "sampling",
                          "The job's summary has warnings, and LOO is no better than its draws.");
    if (fit->novelty != NOVELTY_NONE)
        api_write_warning(out, "new_data",
                          "This job is a prediction on new data. LOO holds only for the log "
                          "likelihood of observations that the draws were fitted to.");
    json_end_array(out);
    text_free(&unreliable);
}

static void write_totals(Text *out, const Fit *fit) {
    LooEstimate p = loo_p(fit->points, fit->columns.count);
    json_number(out, "elpd_loo", fit->elpd.value);
    json_statistic(out, "se_elpd_loo", fit->elpd.se);
    json_number(out, "p_loo", p.value);
    json_statistic(out, "se_p_loo", p.se);
    json_integer(out, "draws", (int64_t)fit->n_draws);
    json_number(out, "k_threshold", loo_k_threshold(fit->n_draws));
    write_verdict(out, fit);
}

static bool write_loo(Request *request, const SpecLimits *limits, Error *error) {
    Fit fit = {0};
    if (!open_fit(request, request->id, &fit, error) || !estimate(request, limits, &fit, error))
        return false;
    Text *out = &request->response.body;
    json_begin_object(out, NULL);
    write_totals(out, &fit);
    json_integer(out, "observations", (int64_t)fit.columns.count);
    json_begin_array(out, "pareto_k");
    for (size_t i = 0; i < fit.columns.count; i++)
        json_statistic(out, NULL, fit.points[i].pareto_k);
    json_end_array(out);
    json_begin_array(out, "pointwise_elpd");
    for (size_t i = 0; i < fit.columns.count; i++)
        json_number(out, NULL, fit.points[i].elpd);
    json_end_array(out);
    json_end_object(out);
    return true;
}

static bool start_loo(Request *request, Error *error) {
    return api_work(request, write_loo, NULL, error);
}

bool loo_get(Request *request, Error *error) {
    return api_after_wait(request, NULL, start_loo, error);
}

static bool read_ids(Request *request, const char *ids[MOST_JOBS], size_t *count, Error *error) {
    const char *list = request_parameter(request, "jobs");
    char *rest = arena_printf(&request->arena, "%s", list ? list : "");
    if (!rest)
        return out_of_memory(error);
    bool ok = true;
    for (*count = 0; ok && rest && *count < MOST_JOBS; ++*count) {
        const char *id = ids[*count] = strsep(&rest, ",");
        ok = *id && names_find(ids, *count, id) == *count;
    }
    if (ok && !rest && *count >= 2)
        return true;
    error_set(error, ERROR_INVALID, "jobs takes the ids of 2 to %d different jobs, between commas",
              MOST_JOBS);
    return error_at_field(error, "jobs");
}

static bool blame_job(const char *id, Error *error) {
    return error->kind == ERROR_NOT_FOUND ? error_at_field(error, "jobs")
                                          : error_prepend(error, "job %s: ", id);
}

static bool check_observations(const Fit *first, const Fit *other, Error *error) {
    if (first->columns.count == other->columns.count)
        return true;
    error_set(error, ERROR_INVALID,
              "job %s has %zu observations and job %s has %zu; models can be compared only on the "
              "same observations",
              first->job.id, first->columns.count, other->job.id, other->columns.count);
    return error_at_field(error, "jobs");
}

static bool find_outcome(Request *request, const SpecLimits *limits, Fit *fit, Error *error) {
    const App *app = request->app;
    JobSpec *spec = spec_load(app->store, fit->job.key, error);
    if (!spec)
        return false;
    ModelSettings settings = {.limits = limits->model, .seed = spec_data_seed(spec)};
    Model *model = model_new(spec->program, &spec->data, &settings, error);
    fit->observed = ARENA_NEW(&request->arena, double, fit->columns.count);
    bool ok = model && (fit->observed || out_of_memory(error));
    Outcome outcome =
        ok ? model_outcome(model, fit->variable, fit->columns.count, fit->observed) : (Outcome){0};
    if (outcome.name) {
        fit->outcome =
            arena_printf(&request->arena, outcome.is_logged ? "log(%s)" : "%s", outcome.name);
        ok = fit->outcome || out_of_memory(error);
    }
    model_free(model);
    spec_free(spec);
    return ok;
}

/* Against the first of the earlier fits whose outcome shows. */
static bool check_outcome(const Fit *first, const Fit *fit, Error *error) {
    while (first < fit && !first->outcome)
        first++;
    size_t count = fit->columns.count;
    size_t at = fit->outcome ? outcomes_differ_at(first->observed, fit->observed, count) : count;
    if (at == count)
        return true;
    error_set(error, ERROR_INVALID,
              "observation %zu is %g in job %s (%.60s) but %g in job %s (%.60s); models can be "
              "compared only on the same observations, in the same order and units. If one "
              "transforms them, add the log of the Jacobian to its %.60s",
              at + 1, first->observed[at], first->job.id, first->outcome, fit->observed[at],
              fit->job.id, fit->outcome, fit->variable);
    return error_at_field(error, "jobs");
}

static void write_ranking(Text *out, const Fit *const *ranked, size_t count) {
    size_t n = ranked[0]->columns.count;
    json_begin_object(out, NULL);
    json_integer(out, "observations", (int64_t)n);
    json_begin_array(out, "jobs");
    for (size_t i = 0; i < count; i++) {
        LooEstimate difference = loo_difference(ranked[i]->points, ranked[0]->points, n);
        json_begin_object(out, NULL);
        json_string(out, "id", ranked[i]->job.id);
        json_string(out, "label", ranked[i]->job.label);
        json_number(out, "elpd_diff", difference.value);
        json_statistic(out, "se_diff", difference.se);
        write_totals(out, ranked[i]);
        json_end_object(out);
    }
    json_end_array(out);
    json_end_object(out);
}

static bool write_comparison(Request *request, const SpecLimits *limits, Error *error) {
    const char *ids[MOST_JOBS];
    size_t count = 0;
    if (!read_ids(request, ids, &count, error))
        return false;
    Fit fits[MOST_JOBS] = {0};
    for (size_t i = 0; i < count; i++) {
        if (!open_fit(request, ids[i], &fits[i], error) ||
            !find_outcome(request, limits, &fits[i], error))
            return blame_job(ids[i], error);
        if (!check_observations(fits, &fits[i], error) || !check_outcome(fits, &fits[i], error))
            return false;
    }
    const Fit *ranked[MOST_JOBS] = {fits};
    for (size_t i = 0; i < count; i++) {
        if (!estimate(request, limits, &fits[i], error))
            return blame_job(ids[i], error);
        size_t place = i;
        for (; place > 0 && ranked[place - 1]->elpd.value < fits[i].elpd.value; place--)
            ranked[place] = ranked[place - 1];
        ranked[place] = &fits[i];
    }
    write_ranking(&request->response.body, ranked, count);
    return true;
}

bool loo_compare(Request *request, Error *error) {
    return api_work(request, write_comparison, NULL, error);
}
