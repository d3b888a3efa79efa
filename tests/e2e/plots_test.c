/* Plots, progress as text and the dashboard's files, from the real daemon. */
#include "support/await.h"
#include "support/daemon.h"
#include "support/svg.h"

#include <dirent.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

static const char *const kinds[] = {"trace",   "histogram", "acf",     "rank",
                                    "scatter", "corner",    "progress"};

static const char *fit(Daemon *daemon, const char *program, const char *rest) {
    return daemon_fit_id(daemon, "{'model':{'stan':'%s'},'seed':1%s}", program, rest);
}

static const Reply *ask(Daemon *daemon, const char *id, const char *kind, const char *query) {
    return daemon_get(daemon, "/v1/jobs/%s/plots/%s.svg%s", id, kind, query);
}

static const char *plot(Daemon *daemon, const char *id, const char *kind, const char *query) {
    const Reply *reply = expect_status(ask(daemon, id, kind, query), 200);
    assert_non_null(strstr(reply->head, "image/svg+xml"));
    svg_check(reply->body);
    return reply->body;
}

static double gamma_3_2(double x) {
    return x > 0 ? 4 * x * x * exp(-2 * x) : 0;
}

static double stretched_beta(double x) {
    return 30 * (x - 2) / 4 * pow((6 - x) / 4, 4) / 4;
}

static double half_of_a_normal(double x) {
    return exp(-x * x / 2) / sqrt(8 * M_PI);
}

static double cauchy(double x) {
    return 1 / (M_PI * (1 + x * x));
}

static void the_exact_density_is_exact(void **state) {
    static const struct {
        const char *program, *rest;
        double (*density)(double);
    } cases[] = {
        {"parameters{real<lower=0> x;}model{x~gamma(3,2);}", "", gamma_3_2},
        {"parameters{real x;}model{x~gamma(3,2);}", ",'init':{'x':1},'sampler':{'method':'mh'}",
         gamma_3_2},
        {"parameters{vector<lower=2,upper=6>[1] x;}model{(x-2)/4~beta(2,5);}", "", stretched_beta},
        {"parameters{real x;}model{x~cauchy(0,1);}", "", cauchy},
        /* The chains never find the second mode, which has half of the mass. */
        {"parameters{real x;}model{target+=log_sum_exp(-x^2/2,-(x-50)^2/2);}",
         ",'sampler':{'method':'mh','proposal':{'type':'normal','scale':1}}", half_of_a_normal},
    };
    for (size_t k = 0; k < COUNT_OF(cases); k++) {
        const char *svg =
            plot(*state, fit(*state, cases[k].program, cases[k].rest), "histogram", "");
        size_t count;
        const SvgPoint *curve = svg_values(svg, "exact", &count);
        assert_in_range(count, 250, 300);
        for (size_t i = 0; i < count; i++)
            assert_float_equal(curve[i].y, cases[k].density(curve[i].x), 0.004);
    }
    const char *flat = fit(*state, "parameters{real x;}",
                           ",'sampler':{'method':'mh','proposal':{'type':'normal','scale':1}}");
    assert_non_null(strstr(plot(*state, flat, "histogram", ""), "No exact density"));
    assert_non_null(strstr(plot(*state, flat, "scatter", ""), ">lp__<"));
}

static void a_prediction_has_no_density_from_its_new_data(void **state) {
    const char *id =
        fit(*state, "data{real y;}parameters{real x;}model{y~normal(x,1);}", ",'data':{'y':0}");
    const Reply *job = daemon_post(*state, "{\"data\":{\"y\":2},\"vary\":\"y\"}",
                                   "/v1/jobs/%s/predict?wait=60", id);
    id = reply_string(expect_status(job, 200), "id");
    for (size_t k = 0; k < COUNT_OF(kinds); k++)
        plot(*state, id, kinds[k], "");
    assert_null(strstr(plot(*state, id, "histogram", ""), "class=\"exact\""));
}

static const char several[] = "parameters{vector[30] z;corr_matrix[2] r;real s;}"
                              "model{z~std_normal();r~lkj_corr(2);s~std_normal();}"
                              "generated quantities{vector[0] none;}";

static void variables_are_chosen_or_checked(void **state) {
    const char *id = fit(*state, several, "");
    for (size_t k = 0; k < COUNT_OF(kinds); k++)
        plot(*state, id, kinds[k], "?width=280");
    const char *svg = plot(*state, id, "histogram", "");
    assert_true(strstr(svg, ">z[1]<") && strstr(svg, ">s<") && strstr(svg, ">r[2,1]<"));
    assert_false(strstr(svg, ">r[1,1]<") || strstr(svg, "Exact"));
    svg = plot(*state, id, "trace", "?variables=s,r[1,2],z");
    assert_true(strstr(svg, ">s<") < strstr(svg, ">r[1,2]<"));
    assert_int_equal(svg_count(svg, "class=\"frame\""), 12);
    assert_non_null(strstr(svg, "first 12 of the 32"));
    expect_problem(ask(*state, id, "trace", "?variables=zz"), 422, "variables", "'z'");
    expect_problem(ask(*state, id, "rank", "?variables=none"), 422, "variables", "no elements");
    expect_problem(ask(*state, id, "acf", "?lags=201"), 422, "lags", "200");
    expect_problem(ask(*state, id, "trase", ""), 404, NULL, "trace.svg");
    expect_status(ask(*state, "nothing", "trace", ""), 404);

    id = fit(*state, several, ",'draws':50,'save':['s']");
    assert_int_equal(svg_count(plot(*state, id, "trace", ""), "class=\"frame\""), 1);
    expect_problem(ask(*state, id, "trace", "?variables=z[2]"), 409, "save", "z[2]");
    id = fit(*state, several, ",'draws':50,'save':[]");
    expect_problem(ask(*state, id, "corner", ""), 409, "save", "save");
}

static void every_divergence_is_marked(void **state) {
    const char *id =
        fit(*state, "parameters{vector[2] x;}model{x~std_normal();if(x[1]>1.5)reject(0);}",
            ",'draws':300,'sampler':{'method':'hmc','step_size':0.3,'leapfrog_steps':5,'step_"
            "adaptation':'none'}");
    const Reply *progress = daemon_get(*state, "/v1/jobs/%s/progress", id);
    size_t divergences = 0, crosses;
    for (int c = 0; c < 4; c++)
        divergences +=
            (size_t)reply_number(progress, daemon_printf(*state, "chains.%d.divergences", c));
    svg_pixels(plot(*state, id, "scatter", ""), "divergent", &crosses);
    assert_true(divergences > 0);
    assert_int_equal(crosses, divergences);
}

static void long_chains_use_every_draw(void **state) {
    const char *id =
        fit(*state, "parameters{real x;}model{x~std_normal();}",
            ",'chains':2,'draws':1050001,'report_every':1000,'sampler':{'method':'mh'}");
    const Reply *ends = daemon_get(*state, "/v1/jobs/%s/diagnostics?bins=1&lags=0", id);
    size_t count;
    const SvgPoint *points = svg_values(plot(*state, id, "trace", ""), "chain", &count);
    double low = 0, high = 0;
    for (size_t i = 0; i < count; i++) {
        low = fmin(low, points[i].y);
        high = fmax(high, points[i].y);
    }
    assert_float_equal(low, reply_number(ends, "variables.0.histogram.edges.0"), 0.01);
    assert_float_equal(high, reply_number(ends, "variables.0.histogram.edges.1"), 0.01);
    assert_true(fabs(points[count - 1].x - 1050001) < 5000);
    points = svg_values(plot(*state, id, "scatter", ""), "dots", &count);
    double farthest = 0;
    for (size_t i = 0; i < count; i++)
        farthest = fmax(farthest, points[i].x);
    assert_float_equal(farthest, high, 0.01);
    svg_pixels(plot(*state, id, "progress", ""), "chain", &count);
    assert_in_range(count, 4 * 2 * 200, 4 * 2 * 300);
    expect_status(daemon_delete(*state, "/v1/jobs/%s", id), 204);
}

static void running_jobs_can_be_watched(void **state) {
    static const char job[] = "{'model':{'name':'normal'},'chains':2,%s}";
    const char *id = daemon_submit(
        *state, daemon_json(*state, job, "'warmup':100000000,'sampler':{'method':'mh'}"));
    assert_non_null(strstr(plot(*state, id, "corner", ""), "No draws yet"));
    plot(*state, id, "progress", "");
    expect_status(daemon_post(*state, "", "/v1/jobs/%s/cancel", id), 200);
    expect_problem(ask(*state, id, "trace", ""), 409, NULL, "no draws");

    id = daemon_submit(*state, daemon_json(*state, job, "'draws':1000000,'thin':500"));
    AWAIT(!strstr(plot(*state, id, "trace", ""), "No draws yet"));
    for (size_t k = 0; k < COUNT_OF(kinds); k++)
        assert_non_null(strstr(plot(*state, id, kinds[k], ""), "class=\"frame\""));
    const char *text = daemon_get(*state, "/v1/jobs/%s/progress.txt", id)->body;
    assert_true(strstr(text, "running  [") == text && strstr(text, " left\n"));
    expect_status(daemon_delete(*state, "/v1/jobs/%s", id), 204);
}

static void progress_has_a_text_form(void **state) {
    const char *id = fit(*state, "parameters{real x;}model{x~std_normal();}",
                         ",'chains':3,'warmup':100,'draws':250");
    const char *text = expect_status(daemon_get(*state, "/v1/jobs/%s/progress.txt", id), 200)->body;
    assert_ptr_equal(strstr(text, "done  [##############################]  100%\n\nchain  "), text);
    assert_non_null(strstr(text, "\nchain     phase  iteration  draws "));
    assert_non_null(strstr(text, "\n    3  sampling        350    250 "));
    assert_int_equal(svg_count(text, "\n"), 6);
}

static void every_file_of_the_dashboard_is_served(void **state) {
    const Reply *page = expect_status(daemon_get(*state, "/"), 200);
    assert_non_null(strstr(page->head, "Content-Security-Policy: default-src 'none'"));
    assert_null(strstr(page->head, "unsafe"));
    DIR *folder = opendir("server/web");
    assert_non_null(folder);
    for (const struct dirent *file; folder && (file = readdir(folder));) {
        if (file->d_name[0] != '.' && strcmp(file->d_name, "index.html") != 0)
            expect_status(daemon_get(*state, "/web/%s", file->d_name), 200);
    }
    if (folder)
        closedir(folder);
    assert_non_null(reply_at(daemon_get(*state, "/web/examples.json"), "6.model"));
    expect_status(daemon_get(*state, "/web/other.js"), 404);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_exact_density_is_exact),
        cmocka_unit_test(a_prediction_has_no_density_from_its_new_data),
        cmocka_unit_test(variables_are_chosen_or_checked),
        cmocka_unit_test(every_divergence_is_marked),
        cmocka_unit_test(long_chains_use_every_draw),
        cmocka_unit_test(running_jobs_can_be_watched),
        cmocka_unit_test(progress_has_a_text_form),
        cmocka_unit_test(every_file_of_the_dashboard_is_served),
    };
    return cmocka_run_group_tests(tests, daemon_setup, daemon_teardown);
}
