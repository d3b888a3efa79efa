/* The store, through its own interface and the database seam alone, on both databases. */
#include "db/db.h"
#include "store/draws.h"
#include "store/internal.h"
#include "support/files.h"
#include "support/postgres.h"
#include "util/timestamp.h"

#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

typedef struct {
    char folder[32], location[POSTGRES_URL_SIZE];
    Store *store;
    Arena arena;
} Fixture;

static Error error;
static Postgres *postgres; /* NULL while the tests run on SQLite */

#define SUCCEEDS(call)                                \
    do {                                              \
        if (!(call))                                  \
            fail_msg("%s: %s", #call, error.message); \
    } while (0)

#define FAILS(call, expected)                   \
    do {                                        \
        assert_false(call);                     \
        assert_int_equal(error.kind, expected); \
    } while (0)

static int set_up(void **state) {
    Fixture *f = *state = calloc(1, sizeof *f);
    strcpy(f->folder, "/tmp/mcmcd-store-XXXXXX");
    if (!mkdtemp(f->folder))
        return -1;
    if (postgres)
        postgres_new_url(postgres, f->location);
    else
        snprintf(f->location, sizeof f->location, "%s/db", f->folder);
    f->store = store_open(f->location, &error);
    return f->store ? 0 : -1;
}

static int tear_down(void **state) {
    Fixture *f = *state;
    store_close(f->store);
    remove_folder(f->folder);
    arena_free(&f->arena);
    free(f);
    return 0;
}

static NewJob plain_job(void) {
    return (NewJob){
        .n_chains = 2, .ttl_ms = -1, .spec = {"{}", 2}, .program = {"", 0}, .data = {"a\0b", 3}};
}

static AddedJob add(Fixture *f, NewJob job) {
    AddedJob added;
    SUCCEEDS(store_add_job(f->store, &job, &added, &error));
    return added;
}

static Claim claim(Fixture *f) {
    Claim claimed;
    SUCCEEDS(store_claim(f->store, &claimed, &error));
    return claimed;
}

static Claim start_job(Fixture *f) {
    add(f, plain_job());
    return claim(f);
}

static JobInfo get(Fixture *f, const char *id) {
    JobInfo job;
    SUCCEEDS(store_get_job(f->store, id, &f->arena, &job, &error));
    return job;
}

static void tidy(Fixture *f) {
    while (store_is_untidy(f->store))
        SUCCEEDS(store_tidy(f->store, &error));
    SUCCEEDS(store_settle(f->store, true, &error));
}

/* PostgreSQL frees pages in its own time, so there it is the bytes in the rows. */
static off_t file_size(const Fixture *f) {
    if (postgres)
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

static void a_job_and_its_parts_outlive_the_store(void **state) {
    Fixture *f = *state;
    NewJob job = plain_job();
    job.label = "'; DROP TABLE jobs; $1 {blob}";
    AddedJob added = add(f, job);
    store_close(f->store);
    SUCCEEDS(f->store = store_open(f->location, &error));

    JobInfo info = get(f, added.id);
    assert_int_equal(info.state, JOB_QUEUED);
    assert_string_equal(info.label, job.label);
    assert_true(info.created_ms > 0 && !info.started_ms && !info.error && !info.verdict);
    Bytes part;
    SUCCEEDS(store_get_part(f->store, info.key, PART_DATA, &f->arena, &part, &error));
    assert_int_equal(part.size, 3);
    assert_memory_equal(part.data, "a\0b", 4);
    SUCCEEDS(store_get_part(f->store, info.key, PART_PROGRAM, &f->arena, &part, &error));
    assert_string_equal(part.data, "");
    SUCCEEDS(store_get_part(f->store, info.key, PART_LOG, &f->arena, &part, &error));
    assert_null(part.data);
    FAILS(store_get_job(f->store, "other", &f->arena, &info, &error), ERROR_NOT_FOUND);
}

static void a_newer_format_is_refused(void **state) {
    Fixture *f = *state;
    store_close(f->store);
    Db *db = db_open(f->location, DB_WRITER, &error);
    SUCCEEDS(db && db_set_format(db, 1000, &error));
    db_close(db);
    FAILS(f->store = store_open(f->location, &error), ERROR_INVALID);
    assert_non_null(strstr(error.message, "newer"));
}

static void a_repeated_key_gives_the_same_job(void **state) {
    Fixture *f = *state;
    NewJob job = plain_job();
    job.idempotency_key = "key";
    job.fingerprint = "one";
    AddedJob first = add(f, job), again;
    job.refusal = &(Error){.kind = ERROR_BUSY};
    again = add(f, job);
    assert_true(again.existed && !first.existed);
    assert_string_equal(again.id, first.id);
    job.fingerprint = "two";
    FAILS(store_add_job(f->store, &job, &again, &error), ERROR_CONFLICT);
    job.idempotency_key = "other";
    FAILS(store_add_job(f->store, &job, &again, &error), ERROR_BUSY);
}

static size_t count_by_pages(Fixture *f, JobFilter filter) {
    size_t count = 0;
    int64_t last_key = INT64_MAX;
    JobPage page;
    do {
        SUCCEEDS(store_list_jobs(f->store, &filter, &f->arena, &page, &error));
        assert_in_range(page.count, 1, filter.limit);
        for (size_t i = 0; i < page.count; i++, count++) {
            assert_true(page.jobs[i].key < last_key);
            last_key = page.jobs[i].key;
        }
    } while ((filter.after = page.next));
    return count;
}

static void lists_are_filtered_and_paged(void **state) {
    Fixture *f = *state;
    for (int i = 0; i < 12; i++) {
        NewJob job = plain_job();
        job.label = i % 2 ? "odd" : NULL;
        AddedJob added = add(f, job);
        JobChange change;
        if (i % 3 == 0)
            SUCCEEDS(store_cancel(f->store, added.id, &change, &error));
    }
    JobState cancelled = JOB_CANCELLED;
    assert_int_equal(count_by_pages(f, (JobFilter){.limit = 4}), 12);
    assert_int_equal(count_by_pages(f, (JobFilter){.label = "odd", .limit = 4}), 6);
    assert_int_equal(count_by_pages(f, (JobFilter){.state = &cancelled, .limit = 3}), 4);
    assert_int_equal(count_by_pages(f, (JobFilter){&cancelled, "odd", .limit = 1}), 2);
}

static void the_least_served_job_is_claimed_first(void **state) {
    Fixture *f = *state;
    Claim served = start_job(f);
    Commit release = {.served_ms = 900, .held_ms = 500, .outcome = LEASE_RELEASE};
    SUCCEEDS(store_commit(f->store, served.lease, &release, &error));
    AddedJob older = add(f, plain_job()), newer = add(f, plain_job());
    assert_int_equal(claim(f).lease.key, older.key);
    assert_int_equal(claim(f).lease.key, newer.key);
    int64_t served_ms;
    SUCCEEDS(store_next_turn(f->store, &served_ms, &error));
    assert_int_equal(served_ms, 900);
    Claim again = claim(f);
    assert_int_equal(again.held_ms, 500);
    assert_int_equal(claim(f).lease.key, 0);
    FAILS(store_commit(f->store, served.lease, &release, &error), ERROR_CONFLICT);
    SUCCEEDS(store_commit(f->store, again.lease, &release, &error));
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
    Error cause = {ERROR_RUNTIME, {3, 4}, "data.y", "out of range"};
    Commit end = {.layout = layout,
                  .state = JOB_FAILED,
                  .error = &cause,
                  .summary = &summary,
                  .outcome = LEASE_COMPLETE};
    SUCCEEDS(store_commit(f->store, job.lease, &end, &error));
    tidy(f);
    SUCCEEDS(read_and_check(f, saved));
    FAILS(read_and_check(f, unsaved), ERROR_NOT_FOUND);

    JobInfo info = get(f, job.id);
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

static void a_cancelled_job_that_has_begun_still_gets_its_summary(void **state) {
    Fixture *f = *state;
    Claim job = start_job(f);
    SUCCEEDS(store_commit(f->store, job.lease, &(Commit){.outcome = LEASE_RELEASE}, &error));
    JobChange change;
    SUCCEEDS(store_cancel(f->store, job.id, &change, &error));
    assert_true(change.changed && !change.completed);
    job = claim(f);
    assert_int_equal(job.state, JOB_CANCELLED);
    Commit end = {.state = JOB_DONE, .outcome = LEASE_COMPLETE};
    SUCCEEDS(store_commit(f->store, job.lease, &end, &error));
    assert_int_equal(get(f, job.id).state, JOB_CANCELLED);
    assert_int_equal(claim(f).lease.key, 0);
}

static void only_its_own_crashes_fail_a_job(void **state) {
    Fixture *f = *state;
    AddedJob guilty = add(f, plain_job()), bystander = add(f, plain_job());
    size_t n_pending = 2;
    for (int crashes = 0; crashes < STORE_MAX_CRASHES; crashes++) {
        assert_int_equal(n_pending, 2);
        Lease lease = claim(f).lease;
        assert_true(lease.key == guilty.key && claim(f).lease.key == bystander.key);
        SUCCEEDS(store_recover(f->store, lease, &n_pending, &error));
        SUCCEEDS(store_recover(f->store, lease, &n_pending, &error)); /* counts once */
    }
    assert_int_equal(n_pending, 1);
    assert_int_equal(get(f, guilty.id).state, JOB_FAILED);
    assert_int_equal(get(f, bystander.id).state, JOB_RUNNING);
}

static void deleting_and_expiry_give_space_back(void **state) {
    Fixture *f = *state;
    tidy(f);
    off_t empty = file_size(f);
    NewJob brief = plain_job();
    brief.ttl_ms = 60000;
    add(f, brief);
    Claim expiring = claim(f), deleted = start_job(f);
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
    assert_true(add(f, plain_job()).key > deleted.lease.key);
}

/* A request reads a job's row first, and the job may go before it reads the rest. */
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

static void models_are_stored_once_under_their_digest(void **state) {
    Fixture *f = *state;
    /* The example of FIPS 180. */
    const char *id = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
    SUCCEEDS(store_add_model(f->store, "abc", &error) && store_add_model(f->store, "abc", &error));
    StoredModel model, *models;
    size_t count;
    SUCCEEDS(store_get_model(f->store, id, &f->arena, &model, &error));
    assert_string_equal(model.source, "abc");
    SUCCEEDS(store_list_models(f->store, 5, &f->arena, &models, &count, &error));
    assert_int_equal(count, 1);
    char one[DIGEST_SIZE], other[DIGEST_SIZE];
    store_digest((Bytes[]){{"ab", 2}, {"c", 1}}, 2, one);
    store_digest((Bytes[]){{"a", 1}, {"bc", 2}}, 2, other);
    assert_string_not_equal(one, other);
}

static void any_bytes_come_back_as_they_went(void **state) {
    Fixture *f = *state;
    NewJob job = plain_job();
    job.label = job.idempotency_key = "caf\xC3\xA9 \xE9\xFF\x80 \\x41";
    job.fingerprint = "one";
    assert_string_equal(get(f, add(f, job).id).label, job.label);
    assert_true(add(f, job).existed);
    assert_int_equal(count_by_pages(f, (JobFilter){.label = job.label, .limit = 2}), 1);
    JobInfo info;
    FAILS(store_get_job(f->store, "\xFF", &f->arena, &info, &error), ERROR_NOT_FOUND);
}

static void integers_of_every_type_read_back(void **state) {
    Fixture *f = *state;
    Db *db = db_open(f->location, DB_READER, &error);
    static const int64_t values[] = {0, -1, 10000, -100000020, 123456789, INT64_MAX};
    int64_t found;
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        SUCCEEDS(db_query_int(db, "SELECT $1", DB_ARGS(DB_INT(values[i])), &found, &error));
        assert_int_equal(found, values[i]);
        SUCCEEDS(db_query_int(db, "SELECT sum($1)", DB_ARGS(DB_INT(values[i])), &found, &error));
        assert_int_equal(found, values[i]);
    }
    SUCCEEDS(db_query_int(db, "SELECT -7", NULL, &found, &error));
    assert_int_equal(found, -7);
    int64_t before = timestamp_now();
    SUCCEEDS(db_query_int(db, "SELECT {now}", NULL, &found, &error));
    assert_in_range(found, before - 2, timestamp_now() + 2);
    db_close(db);
}

static bool add_a_purge_twice(void *n_between, Db *db, Error *failure) {
    static const char insert[] = "INSERT INTO purges (job, scratch_only) VALUES ($1, 0)";
    for (int64_t key = 1; key <= 512; key++)
        if (!db_execute(db, insert, DB_ARGS(DB_INT(key == *(int64_t *)n_between + 2 ? 1 : key)),
                        failure))
            return false;
    return true;
}

static void a_failure_anywhere_in_a_transaction_undoes_it(void **state) {
    Fixture *f = *state;
    Db *db = db_open(f->location, DB_WRITER, &error);
    for (int64_t n_between = 0, count; n_between < 600; n_between += 255) {
        FAILS(db_transact(db, add_a_purge_twice, &n_between, &error), ERROR_INTERNAL);
        assert_non_null(strcasestr(error.message, "unique"));
        SUCCEEDS(db_query_int(db, "SELECT count(*) FROM purges", NULL, &count, &error));
        assert_int_equal(count, 0);
    }
    db_close(db);
}

static void a_lease_that_runs_out_is_taken_over(void **state) {
    Fixture *f = *state;
    store_set_lease(f->store, -1);
    Claim late = start_job(f), renewed = start_job(f);
    store_set_lease(f->store, 1000);
    SUCCEEDS(store_commit(f->store, renewed.lease, &(Commit){0}, &error));
    int64_t epoch;
    SUCCEEDS(store_get_holder(f->store, late.id, &epoch, &error) && epoch == 0);
    SUCCEEDS(store_get_holder(f->store, renewed.id, &epoch, &error) &&
             epoch == renewed.lease.epoch);
    size_t n_released;
    SUCCEEDS(store_reap(f->store, &n_released, &error));
    assert_int_equal(n_released, 1);
    FAILS(store_commit(f->store, late.lease, &(Commit){0}, &error), ERROR_CONFLICT);
    assert_int_equal(claim(f).lease.key, late.lease.key);
    FAILS(store_commit(f->store, late.lease, &(Commit){0}, &error), ERROR_CONFLICT);

    JobChange change;
    SUCCEEDS(store_cancel(f->store, renewed.id, &change, &error));
    FAILS(store_commit(f->store, renewed.lease, &(Commit){0}, &error), ERROR_CONFLICT);
    assert_int_equal(claim(f).state, JOB_CANCELLED);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_job_and_its_parts_outlive_the_store),
        TEST(a_newer_format_is_refused),
        TEST(a_repeated_key_gives_the_same_job),
        TEST(lists_are_filtered_and_paged),
        TEST(the_least_served_job_is_claimed_first),
        TEST(draws_and_checkpoint_commit_together_or_not_at_all),
        TEST(any_range_of_any_shape_reads_back_exactly),
        TEST(results_read_back_and_unsaved_draws_go),
        TEST(a_long_summary_reads_back_whole_and_by_rows),
        TEST(a_summary_of_version_1_still_reads),
        TEST(reports_and_history_read_back),
        TEST(a_cancelled_job_that_has_begun_still_gets_its_summary),
        TEST(only_its_own_crashes_fail_a_job),
        TEST(deleting_and_expiry_give_space_back),
        TEST(what_is_left_of_a_deleted_job_is_not_taken_for_an_empty_job),
        TEST(models_are_stored_once_under_their_digest),
        TEST(any_bytes_come_back_as_they_went),
        TEST(integers_of_every_type_read_back),
        TEST(a_failure_anywhere_in_a_transaction_undoes_it),
        TEST(a_lease_that_runs_out_is_taken_over),
    };
    const struct CMUnitTest file_tests[] = {TEST(a_full_disk_loses_nothing_and_allows_deleting)};
    int failed = cmocka_run_group_tests_name("SQLite", tests, NULL, NULL);
    failed += cmocka_run_group_tests_name("SQLite's files", file_tests, NULL, NULL);
    postgres = postgres_new();
    failed += cmocka_run_group_tests_name("PostgreSQL", tests, NULL, NULL);
    postgres_free(postgres);
    return failed;
}
