#include "support/fit.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

static const cJSON *find(const Reply *job, const char *list, const char *key, const char *value) {
    const cJSON *item;
    cJSON_ArrayForEach (item, reply_at(job, list)) {
        if (strcmp(cJSON_GetObjectItem(item, key)->valuestring, value) == 0)
            return item;
    }
    fail_msg("no %s in %s of %.2000s", value, list, job->body);
    return NULL;
}

double fit_statistic(const Reply *job, const char *name, const char *statistic) {
    const cJSON *row = find(job, "summary.variables", "name", name);
    assert_true(cJSON_HasObjectItem(row, statistic));
    return cJSON_GetNumberValue(cJSON_GetObjectItem(row, statistic));
}

void expect_moments(const Reply *job, const char *name, double mean, double sd) {
    double found_mean = fit_statistic(job, name, "mean"), found_sd = fit_statistic(job, name, "sd");
    double ess = fmin(fit_statistic(job, name, "ess_bulk"), fit_statistic(job, name, "ess_tail"));
    if (!(ess > 200 && fabs(found_mean - mean) < 5 * fit_statistic(job, name, "mcse_mean") &&
          fabs(found_sd / sd - 1) < 6 / sqrt(ess)))
        fail_msg("%s has mean %g and sd %g, not %g and %g; its ESS is %g", name, found_mean,
                 found_sd, mean, sd, ess);
}

void expect_no_warning(const Reply *job) {
    if (strcmp(reply_string(job, "summary.verdict"), "ok") != 0)
        fail_msg("%s", reply_string(job, "summary.warnings.0.message"));
}

void expect_warning(const Reply *job, const char *code, const char *words) {
    const cJSON *warning = find(job, "summary.warnings", "code", code);
    const char *message = cJSON_GetObjectItem(warning, "message")->valuestring;
    assert_string_equal(reply_string(job, "summary.verdict"), "warning");
    if (!strstr(message, words))
        fail_msg("no '%s' in: %s", words, message);
}
