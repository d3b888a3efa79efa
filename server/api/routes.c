#include "api/handlers.h"

#define PARAMETERS(...)                   \
    .parameters = (const char *const[]) { \
        __VA_ARGS__, NULL                 \
    }
#define SUMMARY_PARAMETERS PARAMETERS("variables", "quantiles", "wait")
#define DRAWS_PARAMETERS PARAMETERS("variables", "chain", "after", "limit", "thin")

// clang-format off
static const Route routes[] = {
    {"GET", "/v1/jobs/{id}/progress", progress_get, PARAMETERS("after", "wait")},
    {"GET", "/v1/jobs/{id}", jobs_get, PARAMETERS("wait")},
    {"POST", "/v1/jobs", jobs_submit, PARAMETERS("wait")},
    {"GET", "/v1/jobs", jobs_list, PARAMETERS("state", "label", "limit", "after"), .offload = true},
    {"DELETE", "/v1/jobs/{id}", .handler = jobs_delete},
    {"POST", "/v1/jobs/{id}/cancel", .handler = jobs_cancel},
    {"POST", "/v1/jobs/{id}/extend", jobs_extend, PARAMETERS("wait")},
    {"GET", "/v1/jobs/{id}/log", jobs_log, .offload = true},
    {"GET", "/v1/jobs/{id}/summary", summary_json, SUMMARY_PARAMETERS},
    {"GET", "/v1/jobs/{id}/summary.csv", summary_csv, SUMMARY_PARAMETERS},
    {"GET", "/v1/jobs/{id}/summary.txt", summary_text, SUMMARY_PARAMETERS},
    {"GET", "/v1/jobs/{id}/draws.csv", draws_csv, DRAWS_PARAMETERS, .offload = true},
    {"GET", "/v1/jobs/{id}/draws.json", draws_json, DRAWS_PARAMETERS, .offload = true},
    {"GET", "/v1/jobs/{id}/draws.npy", draws_npy, DRAWS_PARAMETERS, .offload = true},
    {"GET", "/v1/jobs/{id}/draws.stan.csv", draws_stan_csv, DRAWS_PARAMETERS, .offload = true},
    {"GET", "/v1/jobs/{id}/diagnostics", diagnostics_get, PARAMETERS("variables", "lags", "bins")},
    {"GET", "/v1/jobs/{id}/query", query_get, PARAMETERS("expr", "quantiles", "wait")},
    {"GET", "/v1/jobs/{id}/loo", loo_get, PARAMETERS("variable", "wait")},
    {"GET", "/v1/compare", loo_compare, PARAMETERS("jobs", "variable")},
    {"POST", "/v1/jobs/{id}/predict", jobs_predict, PARAMETERS("wait")},
    {"GET", "/v1/jobs/{id}/progress.txt", progress_text, .offload = true},
    {"GET", "/v1/jobs/{id}/plots/trace.svg", plots_trace, PARAMETERS("variables", "width")},
    {"GET", "/v1/jobs/{id}/plots/histogram.svg", plots_histogram,
     PARAMETERS("variables", "width", "bins")},
    {"GET", "/v1/jobs/{id}/plots/acf.svg", plots_acf, PARAMETERS("variables", "width", "lags")},
    {"GET", "/v1/jobs/{id}/plots/rank.svg", plots_rank, PARAMETERS("variables", "width")},
    {"GET", "/v1/jobs/{id}/plots/scatter.svg", plots_scatter, PARAMETERS("variables", "width")},
    {"GET", "/v1/jobs/{id}/plots/corner.svg", plots_corner, PARAMETERS("variables", "width")},
    {"GET", "/v1/jobs/{id}/plots/progress.svg", plots_progress, PARAMETERS("width")},
    {"POST", "/v1/batches", batches_submit, PARAMETERS("wait")},
    {"GET", "/v1/batches", batches_list, PARAMETERS("limit", "after"), .offload = true},
    {"GET", "/v1/batches/{id}", batches_get, PARAMETERS("wait")},
    {"GET", "/v1/batches/{id}/results", batches_results, PARAMETERS("after", "limit", "wait")},
    {"POST", "/v1/batches/{id}/cancel", .handler = batches_cancel},
    {"DELETE", "/v1/batches/{id}", .handler = batches_delete},
    {"POST", "/v1/models", .handler = models_put},
    {"GET", "/v1/models", models_list, PARAMETERS("limit")},
    {"GET", "/v1/models/{id}", .handler = models_get},
    {"POST", "/v1/density", .handler = density_post},
    {"GET", "/", dashboard_page, .open = true},
    {"GET", "/web/{id}", dashboard_file, .open = true},
    {"GET", "/healthz", service_health, .open = true},
    {"GET", "/metrics", .handler = service_metrics},
    {"GET", "/openapi.json", .handler = service_openapi},
};
// clang-format on

const Route *api_routes(size_t *count) {
    *count = COUNT_OF(routes);
    return routes;
}
