/* POST /v1/jobs/{id}/predict. Once its request is read, a prediction is submitted like any job. */
#include "api/columns.h"
#include "api/handlers.h"
#include "spec/prediction.h"

static bool check_parameters_saved(const JobLayout *layout, Arena *arena, Error *error) {
    Columns parameters;
    if (!columns_all(layout, layout->n_stats, false, arena, &parameters, error))
        return false;
    parameters.count = layout_parameter_count(layout);
    return columns_check_saved(layout, parameters, error) ||
           error_append(error, "; a prediction needs every parameter");
}

/* A job that was stopped has chains of different lengths; a prediction has the shortest's. */
static bool count_draws(Request *request, const JobInfo *parent, int64_t *draws, Error *error) {
    size_t total;
    const uint64_t *counts = columns_count_draws(request, parent, &total, error);
    if (!counts)
        return false;
    *draws = INT64_MAX;
    for (size_t c = 0; c < parent->n_chains; c++)
        *draws = MIN(*draws, (int64_t)counts[c]);
    return *draws > 0 || columns_fail_no_results(parent, "draws in some of its chains", error);
}

static JobSpec *read_prediction(Request *request, const SpecRequest *texts,
                                const SpecLimits *limits, Error *error) {
    const App *app = request->app;
    JobInfo parent;
    const JobLayout *layout;
    int64_t draws;
    if (!columns_open_job(request, &parent, &layout, error))
        return NULL;
    if (!job_has_ended(parent.state)) {
        columns_fail_no_results(&parent, "final draws", error);
        return NULL;
    }
    if (!check_parameters_saved(layout, &request->arena, error) ||
        !count_draws(request, &parent, &draws, error))
        return NULL;
    JobSpec *spec = prediction_read(texts, limits, app->store, &parent, layout, draws, error);
    if (!spec) /* if the parent has been deleted meanwhile, that is the cause */
        store_get_job(app->store, request->id, &request->arena, &parent, error);
    return spec;
}

bool jobs_predict(Request *request, Error *error) {
    return api_submit(request, read_prediction, error);
}
