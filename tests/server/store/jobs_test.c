/* Jobs and models in the store: adding, listing and leasing them. */
#include "store/batches.h"
#include "store/internal.h"
#include "support/store.h"

#include <stdio.h>

static Error error;

static void a_job_and_its_parts_outlive_the_store(void **state) {
    Fixture *f = *state;
    NewJob job = plain_job();
    job.label = "'; DROP TABLE jobs; $1 {blob}";
    AddedJob added = add_job(f, job);
    store_close(f->store);
    SUCCEEDS(f->store = store_open(f->location, &error));

    JobInfo info = get_job(f, added.id);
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

static bool write_first_format(void *context, Db *db, Error *failure) {
    (void)context;
    return db_get_format(db, &(int64_t){0}, failure) &&
           db_script(db, store_migrations[0], failure) && db_set_format(db, 1, failure) &&
           db_script(db,
                     "INSERT INTO batches (id, created_ms, finished_ms) VALUES ('night', 1, 2);"
                     "INSERT INTO jobs (id, state, n_chains, created_ms, label, batch) VALUES "
                     "('job', 'queued', 1, 1, 'old', NULL), ('item', 'failed', 1, 1, NULL, 1)",
                     failure);
}

static void the_first_format_is_upgraded_whole(void **state) {
    Fixture *f = *state;
    store_close(f->store);
    if (f->postgres)
        postgres_new_url(f->postgres, f->location);
    else
        snprintf(f->location, sizeof f->location, "%s/first", f->folder);
    Db *db = db_open(f->location, DB_WRITER, &error);
    SUCCEEDS(db && db_transact(db, write_first_format, NULL, &error));
    db_close(db);
    SUCCEEDS(f->store = store_open(f->location, &error));
    BatchInfo batch;
    int64_t counts[JOB_STATE_COUNT];
    SUCCEEDS(store_count_items(f->store, "night", &f->arena, &batch, counts, &error));
    assert_true(batch.state == JOB_DONE && counts[JOB_FAILED] == 1 && counts[JOB_DONE] == 0);
    JobPage page;
    JobFilter filter = {&(JobState){JOB_QUEUED}, "old", .limit = 2};
    SUCCEEDS(store_list_jobs(f->store, &filter, &f->arena, &page, &error));
    assert_int_equal(page.count, 1);
    assert_string_equal(page.jobs[0].id, "job");
}

static void a_repeated_key_gives_the_same_job(void **state) {
    Fixture *f = *state;
    NewJob job = plain_job();
    job.idempotency_key = "key";
    job.fingerprint = "one";
    AddedJob first = add_job(f, job), again;
    job.refusal = &(Error){.kind = ERROR_BUSY};
    again = add_job(f, job);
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
        AddedJob added = add_job(f, job);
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

static void any_bytes_come_back_as_they_went(void **state) {
    Fixture *f = *state;
    NewJob job = plain_job();
    job.label = job.idempotency_key = "caf\xC3\xA9 \xE9\xFF\x80 \\x41";
    job.fingerprint = "one";
    assert_string_equal(get_job(f, add_job(f, job).id).label, job.label);
    assert_true(add_job(f, job).existed);
    assert_int_equal(count_by_pages(f, (JobFilter){.label = job.label, .limit = 2}), 1);
    JobInfo info;
    FAILS(store_get_job(f->store, "\xFF", &f->arena, &info, &error), ERROR_NOT_FOUND);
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

static void the_least_served_job_is_claimed_first(void **state) {
    Fixture *f = *state;
    Claim served = start_job(f);
    Commit release = {.served_ms = 900, .held_ms = 500, .outcome = LEASE_RELEASE};
    SUCCEEDS(store_commit(f->store, served.lease, &release, &error));
    AddedJob older = add_job(f, plain_job()), newer = add_job(f, plain_job());
    assert_int_equal(claim_job(f).lease.key, older.key);
    assert_int_equal(claim_job(f).lease.key, newer.key);
    int64_t served_ms;
    SUCCEEDS(store_next_turn(f->store, &served_ms, &error));
    assert_int_equal(served_ms, 900);
    Claim again = claim_job(f);
    assert_int_equal(again.held_ms, 500);
    assert_int_equal(claim_job(f).lease.key, 0);
    FAILS(store_commit(f->store, served.lease, &release, &error), ERROR_CONFLICT);
    SUCCEEDS(store_commit(f->store, again.lease, &release, &error));
}

static void a_cancelled_job_that_has_begun_still_gets_its_summary(void **state) {
    Fixture *f = *state;
    Claim job = start_job(f);
    SUCCEEDS(store_commit(f->store, job.lease, &(Commit){.outcome = LEASE_RELEASE}, &error));
    JobChange change;
    SUCCEEDS(store_cancel(f->store, job.id, &change, &error));
    assert_true(change.changed && !change.completed);
    job = claim_job(f);
    assert_int_equal(job.state, JOB_CANCELLED);
    Commit end = {.state = JOB_DONE, .outcome = LEASE_COMPLETE};
    SUCCEEDS(store_commit(f->store, job.lease, &end, &error));
    assert_int_equal(get_job(f, job.id).state, JOB_CANCELLED);
    assert_int_equal(claim_job(f).lease.key, 0);
}

static void only_its_own_crashes_fail_a_job(void **state) {
    Fixture *f = *state;
    AddedJob guilty = add_job(f, plain_job()), bystander = add_job(f, plain_job());
    size_t n_pending = 2;
    for (int crashes = 0; crashes < STORE_MAX_CRASHES; crashes++) {
        assert_int_equal(n_pending, 2);
        Lease lease = claim_job(f).lease;
        assert_true(lease.key == guilty.key && claim_job(f).lease.key == bystander.key);
        SUCCEEDS(store_recover(f->store, lease, &n_pending, &error));
        SUCCEEDS(store_recover(f->store, lease, &n_pending, &error)); /* counts once */
    }
    assert_int_equal(n_pending, 1);
    assert_int_equal(get_job(f, guilty.id).state, JOB_FAILED);
    assert_int_equal(get_job(f, bystander.id).state, JOB_RUNNING);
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
    assert_int_equal(claim_job(f).lease.key, late.lease.key);
    FAILS(store_commit(f->store, late.lease, &(Commit){0}, &error), ERROR_CONFLICT);

    JobChange change;
    SUCCEEDS(store_cancel(f->store, renewed.id, &change, &error));
    FAILS(store_commit(f->store, renewed.lease, &(Commit){0}, &error), ERROR_CONFLICT);
    assert_int_equal(claim_job(f).state, JOB_CANCELLED);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        STORE_TEST(a_job_and_its_parts_outlive_the_store),
        STORE_TEST(the_first_format_is_upgraded_whole),
        STORE_TEST(a_repeated_key_gives_the_same_job),
        STORE_TEST(lists_are_filtered_and_paged),
        STORE_TEST(any_bytes_come_back_as_they_went),
        STORE_TEST(models_are_stored_once_under_their_digest),
        STORE_TEST(the_least_served_job_is_claimed_first),
        STORE_TEST(a_cancelled_job_that_has_begun_still_gets_its_summary),
        STORE_TEST(only_its_own_crashes_fail_a_job),
        STORE_TEST(a_lease_that_runs_out_is_taken_over),
    };
    return RUN_ON_SQLITE(tests) + RUN_ON_POSTGRES(tests);
}
