/* Two daemons that write to PostgreSQL at once. A trigger holds commits back, so that the second
 * transaction runs as far as it can while the first has done all but commit. */
#include "db/db.h"
#include "store/batches.h"
#include "support/await.h"
#include "support/store.h"

#include <pthread.h>

static Error error;

typedef struct Writer {
    bool (*write)(struct Writer *);
    const JobInfo *job;
    Store *store;
    Error error; /* of kind ERROR_NONE if it succeeded */
} Writer;

static bool delete_job(Writer *writer) {
    JobChange change;
    return store_delete(writer->store, writer->job->id, &change, &writer->error);
}

static bool predict(Writer *writer) {
    NewJob job = plain_job();
    job.parent = writer->job->key;
    AddedJob added;
    return store_add_job(writer->store, &job, &added, &writer->error);
}

static bool extend(Writer *writer) {
    Extension plan = {writer->job->key, writer->job->finished_ms, {"{}", 2}, {"{ }", 3}};
    return store_extend(writer->store, &plan, &writer->error);
}

static void *run_writer(void *context) {
    Writer *writer = context;
    if (writer->write(writer))
        writer->error.kind = ERROR_NONE;
    return NULL;
}

static int64_t count_blocked(Db *db) {
    int64_t count = 0;
    SUCCEEDS(
        db_query_int(db, "SELECT count(*) FROM pg_locks WHERE NOT granted", NULL, &count, &error));
    return count;
}

static void race(Fixture *f, Writer writers[2]) {
    for (int i = 0; i < 2; i++)
        SUCCEEDS(writers[i].store = store_open(f->location, &error));
    Db *gate = db_open(f->location, DB_READER, &error);
    SUCCEEDS(
        gate &&
        db_script(gate,
                  "CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql SET lock_timeout = 0 AS "
                  "'BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN NULL; END';"
                  "CREATE CONSTRAINT TRIGGER hold AFTER INSERT OR UPDATE OR DELETE ON jobs "
                  "INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION hold();"
                  "SELECT pg_advisory_lock(1)",
                  &error));
    pthread_t threads[2];
    for (int i = 0; i < 2; i++) {
        assert_int_equal(pthread_create(&threads[i], NULL, run_writer, &writers[i]), 0);
        AWAIT(count_blocked(gate) > i);
    }
    db_close(gate);
    for (int i = 0; i < 2; i++) {
        pthread_join(threads[i], NULL);
        store_close(writers[i].store);
    }
    assert_int_equal(writers[0].error.kind, ERROR_NONE);
}

static JobInfo finish(Fixture *f, Claim claim) {
    Commit end = {.state = JOB_DONE, .outcome = LEASE_COMPLETE};
    SUCCEEDS(store_commit(f->store, claim.lease, &end, &error));
    return get_job(f, claim.id);
}

static void a_batch_ends_when_two_daemons_delete_its_last_items(void **state) {
    Fixture *f = *state;
    NewItem items[] = {{"a", {"{}", 2}, {"", 0}, NULL}, {"b", {"{}", 2}, {"", 0}, NULL}};
    NewBatch added = {plain_job(), "batch", items, .n_items = 2};
    BatchInfo batch;
    Claim claims[2];
    SUCCEEDS(store_add_batch(f->store, &added, &error) &&
             store_get_batch(f->store, "batch", NULL, &batch, &error) &&
             store_claim_items(f->store, batch.key, claims, &(size_t){2}, &error));
    JobInfo one = get_job(f, claims[0].id), other = get_job(f, claims[1].id);
    race(f, (Writer[]){{delete_job, .job = &one}, {delete_job, .job = &other}});
    SUCCEEDS(store_get_batch(f->store, "batch", NULL, &batch, &error));
    assert_int_equal(batch.state, JOB_DONE);
}

static void a_prediction_keeps_a_parent_that_is_deleted_under_it(void **state) {
    Fixture *f = *state;
    JobInfo parent = finish(f, start_job(f));
    Writer writers[] = {{predict, .job = &parent}, {delete_job, .job = &parent}};
    race(f, writers);
    assert_int_equal(writers[1].error.kind, ERROR_NONE);
    tidy(f);
    Bytes data;
    SUCCEEDS(store_get_part(f->store, parent.key, PART_DATA, &f->arena, &data, &error));
    assert_int_equal(data.size, 3);
    finish(f, claim_job(f));
    tidy(f);
    FAILS(store_get_part(f->store, parent.key, PART_DATA, &f->arena, &data, &error),
          ERROR_NOT_FOUND);
}

static ErrorKind second_answer(Fixture *f, bool (*first)(Writer *), bool (*second)(Writer *)) {
    JobInfo job = finish(f, start_job(f));
    Writer writers[] = {{first, .job = &job}, {second, .job = &job}};
    race(f, writers);
    return writers[1].error.kind;
}

static void a_job_that_is_being_deleted_is_not_predicted_from(void **state) {
    assert_int_equal(second_answer(*state, delete_job, predict), ERROR_NOT_FOUND);
}

/* An extension takes away the summary whose warnings the prediction is to inherit. */
static void a_job_that_is_being_extended_is_not_predicted_from(void **state) {
    assert_int_equal(second_answer(*state, extend, predict), ERROR_CONFLICT);
}

static void a_job_that_is_being_predicted_from_is_not_extended(void **state) {
    assert_int_equal(second_answer(*state, predict, extend), ERROR_CONFLICT);
}

static void a_job_is_extended_once(void **state) {
    assert_int_equal(second_answer(*state, extend, extend), ERROR_CONFLICT);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        STORE_TEST(a_batch_ends_when_two_daemons_delete_its_last_items),
        STORE_TEST(a_prediction_keeps_a_parent_that_is_deleted_under_it),
        STORE_TEST(a_job_that_is_being_deleted_is_not_predicted_from),
        STORE_TEST(a_job_that_is_being_extended_is_not_predicted_from),
        STORE_TEST(a_job_that_is_being_predicted_from_is_not_extended),
        STORE_TEST(a_job_is_extended_once),
    };
    return RUN_ON_POSTGRES(tests);
}
