/* CSV tables as data, and the labels that they give. */
#include "support/suite.h"
#include "support/walkthrough.h"
#include "util/text.h"

/* Its results repeat its data. */
static const char echo[] =
    "data { int N; int K; array[N] int<lower=1, upper=K> shop; vector[N] x;"
    "       array[N] int<lower=0> n; }"
    "generated quantities { vector[K] a = rep_vector(K, K); array[N] int code = shop;"
    "                       vector[N] xs = x; array[N] int ns = n; }";

/* `keys` are the job's, each after a comma. */
static const Reply *submit(Daemon *daemon, const char *model, const char *table, const char *keys) {
    const char *body = daemon_printf(
        daemon,
        "--cut\r\nContent-Disposition: form-data; name=model\r\n\r\n%s\r\n"
        "--cut\r\nContent-Disposition: form-data; name=data\r\n\r\n%s\r\n"
        "--cut\r\nContent-Disposition: form-data; name=job\r\n\r\n%s\r\n--cut--",
        model, table, daemon_json(daemon, "{'chains': 1, 'draws': 4, 'warmup': 4%s}", keys));
    return daemon_call(daemon,
                       (Call){"POST", "/v1/jobs?wait=60",
                              "Content-Type: multipart/form-data; boundary=cut\r\n", body, 0});
}

/* The summary's means, each after its label if it has one. */
static void expect_results(Daemon *daemon, const Reply *job, const char *expected) {
    const char *found = "";
    const cJSON *row;
    cJSON_ArrayForEach (row, reply_at(expect_status(job, 200), "summary.variables")) {
        const char *label = cJSON_GetStringValue(cJSON_GetObjectItem(row, "label"));
        found = daemon_printf(daemon, "%s%s%s%s%g", found, *found ? " " : "", label ? label : "",
                              label ? "=" : "", cJSON_GetObjectItem(row, "mean")->valuedouble);
    }
    assert_string_equal(found, expected);
}

static void parts_that_are_no_table_or_program_are_told_apart(void **state) {
    expect_problem(submit(*state, echo, "exports/shops.csv", ""), 422, "data", "-F data=@FILE");
    expect_problem(submit(*state, echo, "// shops\n{}", ""), 400, NULL, "JSON has no comments");
    expect_problem(submit(*state, "", "{}", ""), 400, "model", "empty file");
}

static void files_as_spreadsheets_save_them_give_one_result(void **state) {
    static const char *const tables[] = {
        "shop,x,n\nz\u00e9,1.5,2400\nb,-0.125,1\nz\u00e9,1234.5,0\n",
        "\xEF\xBB\xBFshop,x,n\r\nz\u00e9,1.5,2400\r\nb,-0.125,TRUE\r\nze\u0301,1234.5,false",
        "shop,x,n\rz\u00e9,1.5,2400\rb,-0.125,1\rz\u00e9,1234.5,0\r",
        "\"shop\",\"x\",\"n\"\n\"z\u00e9\",\"1.5\",\"2,400\"\n\" b "
        "\",-0.125,1\nz\u00e9,\"1,234.5\",0\n",
        "sep=;\nshop;x;n\nz\u00e9;1,5;2.400\nb;-0,125;1\nz\u00e9;1.234,5;0\n;;\n;;\n",
        "shop\tnote\tx\tn\nz\u00e9\t\t1,5\t2 400\nb\ta, b; c\t-0,125\t1\nz\u00e9\t\t1234,5\t0\n",
        "The \"big\" test, x and n\n\nN , X,SHOP \n2400.0, 1.5e0, z\u00e9\n\n  "
        "\n1,-.125,b\n0,1234.5,z\u00e9\n",
        ",shop,X,x,n,note\n0,z\u00e9,9,1.5,2400,\"a\nb\"\n1,b,9,-0.125,1\n2,z\u00e9,9,1234.5,0,\n",
        "shop|x|n\nz\u00e9|1.5|2400|\nb|-0.125|1|\nz\u00e9|1234.5|0|\n",
    };
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        expect_results(*state, submit(*state, echo, tables[i], ""),
                       "b=2 z\u00e9=2 2 1 2 1.5 -0.125 1234.5 2400 1 0");
}

static void the_alphabet_never_ranks_labels(void **state) {
    static const char *const uses[] = {"ordered_logistic_lpmf(grade | [0, 0, 0]', [0, 1]')",
                                       "0.5 * grade[1]", "to_vector(grade)[1]"};
    static const char table[] = "grade\nlow\nmedium\nhigh\n";
    static const char *const counted[] = {"grade\n3 good\n1 poor\n2 fair\n", "grade\nC\nA\nB\n",
                                          "grade\n2024-09\n2024-10\n2024-11\n"};
    static const char *const unordered[] = {"grade\nL\nM\nH\n", "grade\nt9\nt10\nt11\n",
                                            "grade\nbad\nawful\ncapital\n"};
    for (size_t i = 0; i < COUNT_OF(uses); i++) {
        const char *model = daemon_printf(
            *state,
            "data { int N; array[N] int<lower=1> grade; } generated quantities { real z = %s; }",
            uses[i]);
        expect_problem(submit(*state, model, table, ""), 422, "levels.grade", "\"high\", \"low\"");
        expect_status(
            submit(*state, model, table, ", 'levels': {'grade': ['low', 'medium', 'high']}"), 200);
        expect_status(submit(*state, model, "grade\n1\n2\n3\n", ""), 200);
        expect_status(submit(*state, model, counted[i], ""), 200);
        expect_problem(submit(*state, model, unordered[i], ""), 422, "levels.grade", "lowest");
    }
}

static void what_would_be_a_guess_is_refused_at_its_cell(void **state) {
    static const char *const cases[][2] = {
        {"shop,x,n\na,1,1\nb,,2\n", "row 3, column 2 (\"x\") is empty"},
        {"Title\r\n\r\nshop,x,n\r\n\r\na,1\r\n", "row 5, column 3 (\"n\") is empty"},
        {"shop,x,n\n\"a\nb\",1,1\nb,n/a,2\n", "row 3, column 2 (\"x\") is \"n/a\""},
        {"shop,x,n\nn/a,1,1\n1,1,1\n2,1,1\n", "row 2, column 1 (\"shop\") is \"n/a\", but other"},
        {"shop,x,n\na,1,1\nb,1,1\n2,1,1\n", "row 4, column 1 (\"shop\") is a number"},
        {"shop,x,n\na,1,1\nNA,1,1\n", "row 3, column 1 (\"shop\") is \"NA\", which marks"},
        {"shop,x,n\nab,1,1\nAB,1,1\n", "row 3, column 1 (\"shop\") is \"AB\", but row 2"},
        {"shop,x,n\na,1.5,\"1,234\"\n", "row 2, column 3 (\"n\") is \"1,234\", which is ambiguous"},
        {"shop;x;n\na;1,234;1\n", "row 2, column 2 (\"x\") is \"1,234\", which is ambiguous"},
        {"shop;x;n\na;1.234;1\n", "is \"1.234\", which is ambiguous"},
        {"shop\tx\tn\na\t1\t2.000\n", "is \"2.000\", which is ambiguous"},
        {"shop;x;n\na;1,5;1\na;2.5;1\n", "row 3, column 2 (\"x\") is \"2.5\", but row 2"},
        {"shop,x,n\na,1,1\na,1,1,234\n", "row 3, column 4 is past"},
        {"shop,x,n,note\na,1,1,\na,1,1,234,\n", "row 3, column 5 is past"},
        {"shop,x,n,note\na,1,1,234,\na,1,1,\n", "row 2, column 5 is past"},
        {"shop,x,n\na,12%,1\n", "percent"},
        {"shop,x,n,note\na,1,1,caf\xE9\n", "row 2, column 4 (\"note\") is not UTF-8"},
        {"\xFF\xFEs", "row 1, column 1 is not UTF-8"},
        {"shop,x,n,note\na,1,1,\"5\nb,2,2,\"6\nb,3,3,\n", "row 2, column 4 (\"note\") has a quote"},
        {"shop,x,n,note\na,1,1,\"5\nb,2,2,\n", "row 2, column 4 (\"note\") has a quote"},
        {"shop,x,n\na,1,1\nb,2,2\nTotal,3,3\n", "row 4, column 1 (\"shop\") is \"Total\""},
        {"shop,x,n\na,1,1\nfrom the survey\n", "row 3, column 2 (\"x\") is empty, as the row"},
        {"a,1,1\nshop,x,n\nz,2,2\n", "row 1, column 1 starts what looks like data"},
        {"shop,x,n,x\na,1,1,2\n", "row 1, column 4 and column 2 both match"},
        {"shop,x,n\na,1,1\n\n\nb,2,-1\n", "row 5, column 3 (\"n\"): n[2] is -1"},
        {"shop,x,n\na,1,1.5\n", "row 2, column 3 (\"n\"): n[1] is 1.5"},
        {"shop,y,n\na,1,1\n", "columns are \"shop\", \"y\", \"n\""},
        {"store,x,n\na,1,1\n", "shop is missing"},
        {"a,1,1\nb,2,2\n", "header row"},
        {"shop,x,n\n", "no rows"},
        {"PK\x03\x04", "workbook"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_problem(submit(*state, echo, cases[i][0], ""), 422, NULL, cases[i][1]);
}

static void the_job_says_how_to_read_its_table(void **state) {
    Daemon *daemon = *state;
    const char *table = "shop;x;count\n20;1,234;1.000\nNA;2;3\n";
    const Reply *job = submit(
        daemon, echo, table,
        ", 'columns': {'n': 'Count'}, 'decimal': ',', 'levels': {'shop': ['NA', 'none', '20']}");
    expect_results(daemon, job, "NA=3 none=3 20=3 3 1 1.234 2 1000 3");
    assert_string_equal(reply_string(job, "spec.columns.n"), "count");
    assert_string_equal(reply_string(job, "spec.levels.shop.1"), "none");
    expect_results(daemon, submit(daemon, echo, "shop,x\n3,1\n1,2\n", ", 'data': {'n': [5, 6]}"),
                   "3 3 3 3 1 1 2 5 6");
    expect_results(daemon, submit(daemon, echo, "shop,x,n\na,1,2\n", ", 'data': {'K': 2}"),
                   "a=2 2 1 1 2");
    static const char *const wrong[][3] = {
        {", 'columns': {'x': 'price'}", "columns.x", "no column \"price\""},
        {", 'columns': {'shops': 'x'}", "columns.shops", "did you mean \"shop\""},
        {", 'columns': {'x': ['x', 'n']}", "columns.x", "exactly one column"},
        {", 'columns': {'x': 1}", "columns.x", "string"},
        {", 'data': {'x': [1]}", "data.x", "both"},
        {", 'levels': {'shop': ['b']}", "data", "row 2, column 1 (\"shop\") is \"a\""},
        {", 'levels': {'shop': ['a', 'a']}", "data", "twice"},
        {", 'levels': {'x': ['a']}", "levels.x", "lower=1"},
        {", 'decimal': ';'", "decimal", "must be"},
    };
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        expect_problem(submit(daemon, echo, "shop,x,n\na,1,2\n", wrong[i][0]), 422, wrong[i][1],
                       wrong[i][2]);
    expect_problem(submit(daemon, echo, "{}", ", 'columns': {}"), 422, "columns", "CSV table");
}

static void one_column_and_single_numbers(void **state) {
    Daemon *daemon = *state;
    const char *sum =
        "data { int N; vector[N] y; real s; } generated quantities { real t = s * sum(y); }";
    expect_results(daemon, submit(daemon, sum, "y\n1,5\n\n2,25\n", ", 'data': {'s': 1}"), "3.75");
    expect_problem(submit(daemon, sum, "y\n1\n\"\"\n2\n", ", 'data': {'s': 1}"), 422, "data",
                   "row 3");
    expect_results(daemon, submit(daemon, sum, "y,s\n1,2\n3,2\n", ""), "8");
    expect_problem(submit(daemon, sum, "y,s\n1,2\n3,4\n", ""), 422, "data", "row 3, column 2");
}

static void labels_follow_the_sizes(void **state) {
    Daemon *daemon = *state;
    expect_results(daemon,
                   submit(daemon,
                          "data { int N; int T; int K; array[N] int<lower=1, upper=T> home, away; "
                          "matrix[N, K] X; }"
                          "generated quantities { int h = home[1]; int w = away[1]; matrix[T, K] m "
                          "= rep_matrix(X[2], T); }",
                          "home,away,u,v\nc,b,1,2\nc,a,3,4\n", ", 'columns': {'X': ['v', 'u']}"),
                   "3 2 a, v=4 b, v=4 c, v=4 a, u=3 b, u=3 c, u=3");
    expect_results(
        daemon,
        submit(daemon,
               "data { int N; array[N] int<lower=1> g; } transformed data { int J = max(g); }"
               "generated quantities { vector[J] a = rep_vector(0, J); vector[N] b = rep_vector(1, "
               "N); }",
               "g\ny\nx\n", ""),
        "x=0 y=0 1 1");
    /* With a row for each level, results are by row unless the codes are used. */
    const char *by_row = "data { int K; array[K] int<lower=1, upper=K> g; vector[K] y; }"
                         "generated quantities { vector[K] a; %s = y; }";
    expect_results(daemon,
                   submit(daemon, daemon_printf(daemon, by_row, "a"), "g,y\nq,1\np,2\n", ""),
                   "q=1 p=2");
    expect_results(daemon,
                   submit(daemon, daemon_printf(daemon, by_row, "a[g]"), "g,y\nq,1\np,2\n", ""),
                   "p=2 q=1");
}

static void an_ab_test_takes_the_names_of_its_rows(void **state) {
    const char *body = daemon_json(
        *state, "%s",
        "--cut\r\nContent-Disposition: form-data; name=data\r\n\r\n"
        "page,trials,successes\nold,900,9\nnew,900,450\nnew,900,890\r\n"
        "--cut\r\nContent-Disposition: form-data; name=job\r\n\r\n"
        "{'model': {'name': 'ab_test'}, 'columns': {'names': 'page'}, 'draws': 20}\r\n--cut--");
    const Reply *job =
        daemon_call(*state, (Call){"POST", "/v1/jobs?wait=60",
                                   "Content-Type: multipart/form-data; boundary=cut\r\n", body, 0});
    assert_string_equal(reply_string(expect_status(job, 200), "summary.variables.0.label"), "old");
    assert_true(reply_number(job, "summary.variables.0.mean") < 0.1);
    assert_string_equal(reply_string(job, "summary.variables.2.label"), "new");
}

static void labels_follow_the_indexes(void **state) {
    static const char *const cases[][3] = {
        {"array[N] int<lower=1, upper=2> g;", "vector[2] a; a[g] = y;", "p=2 q=1"},
        {"array[N] int<lower=1> g;", "matrix[1, N] a; for (n in 1:N) a[1, g[n]] = y[n];",
         "p=2 q=1"},
        {"int K; array[N] int<lower=1, upper=K> g;", "vector[K] a = y;", "q=1 p=2"},
        {"array[N] int<lower=1, upper=N> g;", "vector[N] a; a[g] = y; vector[N] b = y;",
         "p=2 q=1 1 2"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *model =
            daemon_printf(*state, "data { int N; vector[N] y; %s } generated quantities { %s }",
                          cases[i][0], cases[i][1]);
        expect_results(*state, submit(*state, model, "g,y\nq,1\np,2\n", ""), cases[i][2]);
    }
    const char *teams = "data { int N; array[N] int<lower=1, upper=3> home, away; } generated "
                        "quantities { vector[3] a = [1, 2, 3]'; real d = sum(a[home] - a[away]); }";
    expect_results(*state, submit(*state, teams, "home,away\np,q\np,r\nq,p\n", ""),
                   "p=1 q=2 r=3 -2");
    expect_problem(submit(*state, teams, "home,away\np,q\nq,r\n", ""), 422, "data.away",
                   "home and away both index a");
}

static void labels_stay_text_and_outlive_a_restart(void **state) {
    Daemon *daemon = *state;
    const Reply *job =
        submit(daemon, echo, "shop,x,n\n=A1,1,1\n\"a\"\";@b\",1,1\n\"\u00e9\nb\",1,1\n", "");
    const char *id = reply_string(expect_status(job, 200), "id");
    daemon_terminate(daemon);
    daemon_launch(daemon);
    /* Extending prepares the job again, from its stored data. */
    expect_status(daemon_post(daemon, "{\"draws\": 2}", "/v1/jobs/%s/extend", id), 202);
    job = daemon_await(daemon, id);
    assert_string_equal(reply_string(job, "summary.variables.0.label"), "=A1");
    assert_string_equal(reply_string(job, "spec.levels.shop.0"), "=A1");
    const char *csv = daemon_get(daemon, "/v1/jobs/%s/summary.csv", id)->body;
    expect_contains(csv, "name,label,kind,mean");
    expect_contains(csv, "\na[1],\"'=A1\",generated,3,");
    expect_contains(csv, "\na[2],\"a\"\";'@b\",generated,3,");
    expect_contains(csv, "\ncode[1],,generated,1,");
    const char *text = daemon_get(daemon, "/v1/jobs/%s/summary.txt?variables=a", id)->body;
    expect_contains(text, "name  label  ");
    expect_contains(text, "\na[1]  =A1    3");
    expect_contains(text, "\na[3]  \u00e9 b    3");
    const char *svg = daemon_get(daemon, "/v1/jobs/%s/plots/trace.svg?variables=a", id)->body;
    expect_contains(svg, ">a[1] (=A1)</text>");
    expect_contains(svg, ">a[3] (\u00e9 b)</text>");
}

static void many_labels_are_found_in_their_pages(void **state) {
    Daemon *daemon = *state;
    Text table = {0};
    text_add(&table, "g\n");
    for (int n = 1; n <= 2050; n++)
        text_printf(&table, "s%04d\n", n);
    const Reply *job = submit(daemon,
                              "data { int N; int K; array[N] int<lower=1, upper=K> g; } generated "
                              "quantities { real z = 0; matrix[2, K] a = rep_matrix(0, 2, K); }",
                              table.bytes, "");
    text_free(&table);
    const char *id = reply_string(job, "id");
    assert_string_equal(reply_string(job, "summary.variables.4100.label"), "s2050");
    const char *csv =
        daemon_get(daemon, "/v1/jobs/%s/summary.csv?variables=a[1,1025],z,a[2,1024]", id)->body;
    expect_contains(csv, "\"a[1,1025]\",\"s1025\"");
    expect_contains(csv, "\nz,,");
    expect_contains(csv, "\"a[2,1024]\",\"s1024\"");
    expect_contains(daemon_get(daemon, "/v1/jobs/%s/plots/trace.svg?variables=a[2,2049]", id)->body,
                    "(s2049)");
}

/* Large enough for many reads, and for the values to be freed before the job has run. */
static void a_long_table_keeps_every_row(void **state) {
    Daemon *daemon = *state;
    Text table = {0};
    text_add(&table, "g;y\r\n");
    for (int n = 1; n <= 20000; n++)
        text_printf(&table, "\"%c\";%d,5\r\n", "cab"[n % 3], n);
    const Reply *job =
        submit(daemon,
               "data { int N; int K; array[N] int<lower=1, upper=K> g; vector[N] y; }"
               "generated quantities { vector[K] a = rep_vector(mean(y), K); int s = sum(g); }",
               table.bytes, "");
    text_free(&table);
    const char *expected = "a=10001 b=10001 c=10001 39999", *id = reply_string(job, "id");
    expect_results(daemon, job, expected);
    expect_status(daemon_post(daemon, "{\"draws\": 2}", "/v1/jobs/%s/extend", id), 202);
    expect_results(daemon, daemon_await(daemon, id), expected);
}

static double printed_after(const char *output, const char *words) {
    expect_printed(output, words);
    return strtod(strstr(output, words) + strlen(words), NULL);
}

static void the_walk_through_works(void **state) {
    const char *output = walkthrough_run(*state, "docs/tables.md");
    assert_float_equal(printed_after(output, "  new page  "), 151.0 / 2382, 0.001);
    assert_float_equal(printed_after(output, "second_is_better"), 0.974, 0.02);
    assert_float_equal(printed_after(output, "best[2]"), 0.974, 0.02);
    /* The slopes that the file was simulated with. */
    assert_float_equal(printed_after(output, "beta[1],\"Price\",parameter,"), -20, 6);
    assert_float_equal(printed_after(output, "beta[2],\"Ads\",parameter,"), 15, 10);
}

static void a_table_too_large_to_read_names_its_limit(void **state) {
    (void)state;
    Daemon *daemon = daemon_start("--json-memory=1MB", NULL);
    Text table = {0};
    text_add(&table, "shop,x,n\n");
    for (int row = 0; row < 100000; row++)
        text_add(&table, "a,1,1\n");
    expect_problem(submit(daemon, echo, table.bytes, ""), 422, "data", "(--json-memory)");
    text_free(&table);
    daemon_stop(daemon);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(parts_that_are_no_table_or_program_are_told_apart),
        cmocka_unit_test(files_as_spreadsheets_save_them_give_one_result),
        cmocka_unit_test(the_alphabet_never_ranks_labels),
        cmocka_unit_test(what_would_be_a_guess_is_refused_at_its_cell),
        cmocka_unit_test(the_job_says_how_to_read_its_table),
        cmocka_unit_test(one_column_and_single_numbers),
        cmocka_unit_test(labels_follow_the_sizes),
        cmocka_unit_test(an_ab_test_takes_the_names_of_its_rows),
        cmocka_unit_test(labels_follow_the_indexes),
        cmocka_unit_test(labels_stay_text_and_outlive_a_restart),
        cmocka_unit_test(many_labels_are_found_in_their_pages),
        cmocka_unit_test(a_long_table_keeps_every_row),
        cmocka_unit_test(a_table_too_large_to_read_names_its_limit),
        cmocka_unit_test(the_walk_through_works),
    };
    return cmocka_run_group_tests(tests, daemon_setup, daemon_teardown);
}
