/* Draws, summaries and reports in the store, and the space that they take. */
#include "store/draws.h"
#include "store/internal.h"
#include "support/store.h"
#include "util/timestamp.h"

#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>

static Error error;

/* PostgreSQL frees pages in its own time, so there it is the bytes in the rows. */
static off_t file_size(const Fixture *f) {
    if (f->postgres)
        return postgres_ask(f->location, "SELECT sum(length(doubles)) FROM tiles");
    struct stat status;
    assert_int_equal(stat(f->location, &status), 0);
    return status.st_size;
}

/* lp__, then a[2,3], an empty variable, `bulk` of the given size, and z. */
static JobLayout *make_layout(Fixture *f, int bulk, bool saves_bulk) {
    static const char *stats[] = {"lp__"};
    const int *dims = arena_copy(&f->arena, (int[]){2, 3, 0, bulk}, 4 * sizeof(int));
    Variable variables[] = {{"a", VARIABLE_PARAMETER, false, 2, dims, 0, 6},
                            {"none", VARIABLE_TRANSFORMED, false, 1, dims + 2, 6, 0},
                            {"bulk", VARIABLE_GENERATED, true, 1, dims + 3, 6, (size_t)bulk},
                            {"z", VARIABLE_GENERATED, false, 0, NULL, 6 + (size_t)bulk, 1}};
    bool saved[] = {true, false, saves_bulk, true};
    JobLayout layout = {.stat_names = stats,
                        .n_stats = 1,
                        .variables = arena_copy(&f->arena, variables, sizeof variables),
                        .saved = arena_copy(&f->arena, saved, sizeof saved),
                        .n_variables = 4,
                        .n_outputs = 7 + (size_t)bulk,
                        .dim = 6};
    return arena_copy(&f->arena, &layout, sizeof layout);
}

/* Tells every cell apart, and includes what a numeric column would lose. */
static double cell(size_t chain, uint64_t draw, size_t column) {
    if (column == 1 && draw < 3)
        return (double[]){NAN, -0.0, -INFINITY}[draw];
    return (double)draw * 1e6 + (double)column + 0.25 * (double)chain;
}

static void assert_cell(double value, size_t chain, uint64_t draw, size_t column) {
    double expected = cell(chain, draw, column);
    assert_memory_equal(&value, &expected, sizeof value);
}

static Bytes save_report(Fixture *f, ChainReport report) {
    Codec saved;
    SUCCEEDS(chain_report_save(&report, &saved, &error));
    Bytes bytes = {arena_copy(&f->arena, saved.bytes, saved.size), saved.size};
    free(saved.bytes);
    return bytes;
}

static bool commit_draws(Fixture *f, Lease lease, const JobLayout *layout, size_t chain,
                         uint64_t first, size_t count) {
    size_t width = layout->n_stats + layout->n_outputs;
    double *rows = ARENA_NEW(&f->arena, double, count *width);
    for (size_t i = 0; i < count * width; i++)
        rows[i] = cell(chain, first + i / width, i % width);
    uint64_t end = first + count;
    ChainCommit part = {.chain = chain,
                        .checkpoint = {&end, sizeof end},
                        .report = save_report(f, (ChainReport){0}),
                        .draws_before = first,
                        .blocks = &(DrawBlock){first, count, rows},
                        .n_blocks = 1};
    Commit commit = {.layout = layout, .layout_is_new = first == 0, .chains = &part, .n_chains = 1};
    return store_commit(f->store, lease, &commit, &error);
}

static bool read_and_check(Fixture *f, DrawRange range) {
    DrawReader *reader = draw_reader_new(f->store, &range, &error);
    uint64_t n_read = 0;
    DrawChunk chunk;
    bool ok;
    while ((ok = draw_reader_next(reader, &chunk, &error)) && chunk.n_rows > 0) {
        for (size_t c = 0; c < range.n_columns; c++)
            for (size_t r = 0; r < chunk.n_rows; r++)
                assert_cell(chunk.values[r * range.n_columns + c], range.chain,
                            range.first + (n_read + r) * range.step, range.columns[c]);
        n_read += chunk.n_rows;
    }
    draw_reader_free(reader);
    assert_true(!ok || n_read == range.count);
    return ok;
}

static void draws_and_checkpoint_commit_together_or_not_at_all(void **state) {
    Fixture *f = *state;
    Lease lease = start_job(f).lease;
    JobLayout *layout = make_layout(f, 1, true);
    SUCCEEDS(commit_draws(f, lease, layout, 0, 0, 10));
    FAILS(commit_draws(f, lease, layout, 0, 11, 5), ERROR_INTERNAL);
    FAILS(commit_draws(f, (Lease){lease.key, lease.epoch - 1}, layout, 0, 10, 5), ERROR_CONFLICT);
    uint64_t counts[2];
    Bytes checkpoint;
    SUCCEEDS(store_count_draws(f->store, lease.key, 2, counts, &error));
    SUCCEEDS(store_get_checkpoint(f->store, lease.key, 0, &f->arena, &checkpoint, &error));
    assert_true(counts[0] == 10 && counts[1] == 0);
    assert_memory_equal(checkpoint.data, &counts[0], sizeof counts[0]);
}

static uint64_t below(unsigned *seed, uint64_t limit) {
    return (uint64_t)rand_r(seed) % limit;
}

static void any_range_of_any_shape_reads_back_exactly(void **state) {
    Fixture *f = *state;
    static const struct {
        int bulk;
        size_t longest_block;
    } shapes[] = {{1, 20000}, {90, 300}, {9000, 5}};
    unsigned seed = 1;
    for (size_t s = 0; s < COUNT_OF(shapes); s++) {
        Lease lease = start_job(f).lease;
        JobLayout *layout = make_layout(f, shapes[s].bulk, s != 1);
        uint64_t counts[2] = {0};
        for (size_t b = 0; b < 6; b++) {
            size_t count = b ? 1 + below(&seed, shapes[s].longest_block) : shapes[s].longest_block;
            SUCCEEDS(commit_draws(f, lease, layout, b % 2, counts[b % 2], count));
            counts[b % 2] += count;
        }
        size_t columns[12];
        for (int trial = 0; trial < 20; trial++) {
            DrawRange range = {.job_key = lease.key, .chain = below(&seed, 2), .columns = columns};
            range.n_columns = below(&seed, 13);
            for (size_t i = 0; i < COUNT_OF(columns); i++)
                columns[i] = below(&seed, i % 2 ? 8 : layout->n_outputs + 1);
            range.first = trial % 2 ? below(&seed, counts[range.chain]) : 0;
            range.step = trial % 3 ? 1 + below(&seed, 9) : 1;
            range.count = 1 + (counts[range.chain] - 1 - range.first) / range.step;
            SUCCEEDS(read_and_check(f, range));
        }
        SeriesSet *sets =
            store_read_columns(f->store, lease.key, counts, 2, columns, 3, &f->arena, &error);
        SUCCEEDS(sets);
        for (size_t i = 0; i < 3; i++)
            for (size_t c = 0; c < 2; c++)
                for (uint64_t d = 0; d < counts[c]; d++)
                    assert_cell(sets[i].chains[c].values[d], c, d, columns[i]);
    }
}

static void results_read_back_and_unsaved_draws_go(void **state) {
    Fixture *f = *state;
    Claim job = start_job(f);
    JobLayout *layout = make_layout(f, 2, false);
    SUCCEEDS(commit_draws(f, job.lease, layout, 0, 0, 10));
    DrawRange unsaved = {job.lease.key, 0, (size_t[]){8}, 1, 0, 10, 1};
    DrawRange saved = {job.lease.key, 0, (size_t[]){9, 6, 0}, 3, 0, 10, 1};
    SUCCEEDS(read_and_check(f, unsaved));

    ColumnSummary columns[9] = {[8] = {.mean = 0.1, .rhat = NAN, .still_chain = 2}};
    double quantiles[9 * SUMMARY_QUANTILES] = {[26] = 7};
    JobSummary summary = {columns, quantiles, 9, &(JobWarning){"stuck", "It is."}, 1};
    Error cause = {ERROR_RUNTIME, CAUSE_OTHER, {3, 4}, "data.y", "out of range"};
    Commit end = {.layout = layout,
                  .state = JOB_FAILED,
                  .error = &cause,
                  .summary = &summary,
                  .outcome = LEASE_COMPLETE};
    SUCCEEDS(store_commit(f->store, job.lease, &end, &error));
    tidy(f);
    SUCCEEDS(read_and_check(f, saved));
    FAILS(read_and_check(f, unsaved), ERROR_NOT_FOUND);

    JobInfo info = get_job(f, job.id);
    assert_string_equal(info.verdict, "warning");
    assert_memory_equal(info.error, &cause, sizeof cause);
    const JobSummary *stored;
    SUCCEEDS(store_get_summary(f->store, info.key, &f->arena, &stored, &error));
    assert_memory_equal(stored->columns, columns, sizeof columns);
    assert_memory_equal(stored->quantiles, quantiles, sizeof quantiles);
    assert_string_equal(stored->warnings[0].message, "It is.");

    const JobLayout *loaded;
    SUCCEEDS(store_get_layout(f->store, info.key, &f->arena, &loaded, &error));
    assert_true(loaded->saved[0] && !loaded->saved[2] && loaded->variables[2].is_integer);
    const char *names[] = {"a[1,1]", "a[2,1]",  "a[1,2]",  "a[2,2]", "a[1,3]",
                           "a[2,3]", "bulk[1]", "bulk[2]", "z"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        char name[16];
        layout_output_name(loaded, i, name, sizeof name);
        assert_string_equal(name, names[i]);
    }
}

static void a_long_summary_reads_back_whole_and_by_rows(void **state) {
    Fixture *f = *state;
    Claim job = start_job(f);
    enum { ROWS = 700, VALUES = ROWS * SUMMARY_QUANTILES };
    JobSummary summary = {ARENA_NEW(&f->arena, ColumnSummary, ROWS),
                          ARENA_NEW(&f->arena, double, VALUES), ROWS,
                          &(JobWarning){"stuck", "It is."}, 1};
    for (size_t i = 0; i < ROWS; i++)
        summary.columns[i].mean = summary.quantiles[i * SUMMARY_QUANTILES + 2] = (double)i;
    Commit end = {.state = JOB_DONE, .summary = &summary, .outcome = LEASE_COMPLETE};
    SUCCEEDS(store_commit(f->store, job.lease, &end, &error));
    const JobSummary *read;
    SUCCEEDS(store_get_summary(f->store, job.lease.key, &f->arena, &read, &error));
    assert_int_equal(read->n_columns, ROWS);
    assert_memory_equal(read->columns, summary.columns, ROWS * sizeof *summary.columns);

    static const size_t outputs[] = {699, 0, 256, ROWS, 255, 699, 512};
    SUCCEEDS(store_get_summary_rows(f->store, job.lease.key, outputs, COUNT_OF(outputs), &f->arena,
                                    &read, &error));
    assert_true(read->n_columns == COUNT_OF(outputs) && read->n_warnings == 1);
    for (size_t i = 0; i < COUNT_OF(outputs); i++) {
        assert_true(read->columns[i].mean == (double)(outputs[i] % ROWS));
        assert_true(read->quantiles[i * SUMMARY_QUANTILES + 2] == read->columns[i].mean);
    }
}

static void a_summary_of_version_1_still_reads(void **state) {
    Fixture *f = *state;
    int64_t key = start_job(f).lease.key;
    enum { ROWS = 300, WORDS_IN_ROW = 10, VALUES = ROWS * SUMMARY_QUANTILES };
    Codec codec = codec_saver(1);
    codec_expect(&codec, 0); /* warnings */
    codec_expect(&codec, ROWS);
    for (int i = 0; i < ROWS * WORDS_IN_ROW; i++)
        codec_double(&codec, &(double){i % WORDS_IN_ROW ? 0 : i});
    codec_expect(&codec, VALUES);
    for (int i = 0; i < VALUES; i++)
        codec_double(&codec, &(double){i});
    SUCCEEDS(part_put_record(f->store->writer, key, "summary", &codec, &error));
    const JobSummary *read;
    SUCCEEDS(store_get_summary_rows(f->store, key, (size_t[]){299}, 1, &f->arena, &read, &error));
    assert_true(read->columns[0].mean == 2990 && read->quantiles[1] == 898);
}

static void reports_and_history_read_back(void **state) {
    Fixture *f = *state;
    Lease lease = start_job(f).lease;
    enum { ROWS = 1300 };
    ChainSnapshot *rows = ARENA_NEW(&f->arena, ChainSnapshot, ROWS);
    for (size_t i = 0; i < ROWS; i++)
        rows[i].progress.iteration = (int64_t)i;
    double mass[] = {1.5, 2.5};
    ChainReport report = {.dim = 2,
                          .facts = {.metric = "dense", .inverse_mass = mass, .ebfmi = 0.9}};
    ChainCommit chain = {.checkpoint = {"", 1},
                         .report = save_report(f, report),
                         .history = rows,
                         .n_history = ROWS};
    SUCCEEDS(store_commit(f->store, lease, &(Commit){.chains = &chain, .n_chains = 1}, &error));

    ChainReport *reports;
    size_t count;
    SUCCEEDS(store_get_reports(f->store, lease.key, &f->arena, &reports, &count, &error));
    assert_true(count == 1 && reports->n_history == ROWS && reports->facts.ebfmi == 0.9);
    assert_string_equal(reports->facts.metric, "dense");
    assert_memory_equal(reports->facts.inverse_mass, mass, sizeof mass);
    assert_true(!reports->facts.mode.values && !reports->facts.first_failure);
    for (size_t first = 0; first < ROWS + 200; first += 128) {
        count = 600;
        SUCCEEDS(store_get_history(f->store, lease.key, 0, first, rows, &count, &error));
        assert_int_equal(count, first < ROWS ? MIN(ROWS - first, 600) : 0);
        for (size_t i = 0; i < count; i++)
            assert_int_equal(rows[i].progress.iteration, first + i);
    }
}

static void deleting_and_expiry_give_space_back(void **state) {
    Fixture *f = *state;
    tidy(f);
    off_t empty = file_size(f);
    NewJob brief = plain_job();
    brief.ttl_ms = 60000;
    add_job(f, brief);
    Claim expiring = claim_job(f), deleted = start_job(f);
    JobLayout *layout = make_layout(f, 500, true);
    SUCCEEDS(commit_draws(f, expiring.lease, layout, 0, 0, 1000));
    SUCCEEDS(commit_draws(f, deleted.lease, layout, 0, 0, 1000));
    Commit end = {.state = JOB_DONE, .outcome = LEASE_COMPLETE};
    SUCCEEDS(store_commit(f->store, expiring.lease, &end, &error));
    bool more;
    SUCCEEDS(store_expire(f->store, timestamp_now(), &more, &error));
    tidy(f);
    assert_true(file_size(f) > 8000000);

    JobChange change;
    SUCCEEDS(store_delete(f->store, deleted.id, &change, &error));
    assert_true(change.completed);
    FAILS(store_commit(f->store, deleted.lease, &end, &error), ERROR_CONFLICT);
    FAILS(store_delete(f->store, deleted.id, &change, &error), ERROR_NOT_FOUND);
    SUCCEEDS(store_expire(f->store, timestamp_now() + 60000, &more, &error));
    tidy(f);
    assert_true(file_size(f) <= empty + (256 << 10));
    assert_true(add_job(f, plain_job()).key > deleted.lease.key);
}

/* A request reads a job's row first, and the job may go before it reads the rest. */
static void a_large_job_goes_in_steps_that_leave_little_unused(void **state) {
    Fixture *f = *state;
    JobLayout *layout = make_layout(f, 3000, true);
    Claim deleted = start_job(f), kept = start_job(f);
    for (size_t chain = 0; chain < 2; chain++)
        SUCCEEDS(commit_draws(f, deleted.lease, layout, chain, 0, 1000));
    SUCCEEDS(commit_draws(f, kept.lease, layout, 0, 0, 10));
    JobChange change;
    SUCCEEDS(store_delete(f->store, deleted.id, &change, &error));
    Db *db = db_open(f->location, DB_READER, &error);
    int64_t unused = 0, pages = 0, jobs = 0;
    while (store_is_untidy(f->store)) {
        SUCCEEDS(store_tidy(f->store, &error) &&
                 db_query_int(db, "PRAGMA freelist_count", NULL, &unused, &error));
        assert_in_range(unused, 0, 3500); /* of its 6,000 pages */
    }
    SUCCEEDS(db_query_int(db, "PRAGMA page_count", NULL, &pages, &error) &&
             db_query_int(db, "SELECT sum(DISTINCT job) FROM tiles", NULL, &jobs, &error));
    assert_true(pages < 200 && jobs == kept.lease.key);
    db_close(db);
}

static void what_is_left_of_a_deleted_job_is_not_taken_for_an_empty_job(void **state) {
    Fixture *f = *state;
    Claim job = start_job(f);
    int64_t key = job.lease.key;
    SUCCEEDS(commit_draws(f, job.lease, make_layout(f, 3, true), 0, 0, 10));
    JobChange change;
    SUCCEEDS(store_delete(f->store, job.id, &change, &error));
    tidy(f);
    Bytes spec;
    const JobLayout *layout;
    ChainReport *reports;
    size_t n_reports;
    uint64_t n_draws;
    FAILS(store_get_part(f->store, key, PART_SPEC, &f->arena, &spec, &error), ERROR_NOT_FOUND);
    FAILS(store_get_layout(f->store, key, &f->arena, &layout, &error), ERROR_NOT_FOUND);
    FAILS(store_get_reports(f->store, key, &f->arena, &reports, &n_reports, &error),
          ERROR_NOT_FOUND);
    FAILS(store_count_draws(f->store, key, 1, &n_draws, &error), ERROR_NOT_FOUND);
}

static void a_full_disk_loses_nothing_and_allows_deleting(void **state) {
    Fixture *f = *state;
    JobLayout *layout = make_layout(f, 100, true);
    Claim old = start_job(f), job = start_job(f);
    SUCCEEDS(commit_draws(f, old.lease, layout, 0, 0, 2000));
    struct rlimit before, small;
    getrlimit(RLIMIT_FSIZE, &before);
    small = (struct rlimit){4 << 20, before.rlim_max};
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &small);
    uint64_t draws = 0;
    while (draws < 10000 && commit_draws(f, job.lease, layout, 0, draws, 250))
        draws += 250;
    ErrorKind kind = error.kind;
    JobChange change;
    bool recovered = store_delete(f->store, old.id, &change, &error) &&
                     commit_draws(f, job.lease, layout, 0, draws, 250);
    setrlimit(RLIMIT_FSIZE, &before);
    assert_int_equal(kind, ERROR_DISK_FULL);
    SUCCEEDS(recovered);
    SUCCEEDS(
        read_and_check(f, (DrawRange){job.lease.key, 0, (size_t[]){1, 107}, 2, 0, draws + 250, 1}));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        STORE_TEST(draws_and_checkpoint_commit_together_or_not_at_all),
        STORE_TEST(any_range_of_any_shape_reads_back_exactly),
        STORE_TEST(results_read_back_and_unsaved_draws_go),
        STORE_TEST(a_long_summary_reads_back_whole_and_by_rows),
        STORE_TEST(a_summary_of_version_1_still_reads),
        STORE_TEST(reports_and_history_read_back),
        STORE_TEST(deleting_and_expiry_give_space_back),
        STORE_TEST(what_is_left_of_a_deleted_job_is_not_taken_for_an_empty_job),
    };
    const struct CMUnitTest file_tests[] = {
        STORE_TEST(a_large_job_goes_in_steps_that_leave_little_unused),
        STORE_TEST(a_full_disk_loses_nothing_and_allows_deleting),
    };
    return RUN_ON_SQLITE(tests) + RUN_ON_POSTGRES(tests) + RUN_ON_SQLITE(file_tests);
}
