#include "spec/prediction.h"

#include "model/builtin.h"
#include "spec/fields.h"
#include "spec/new_data.h"
#include "spec/tabular.h"
#include "store/cursor.h"
#include "table/overlay.h"

#include <string.h>

typedef struct {
    const SpecRequest *request;
    const SpecLimits *limits;
    Store *store;
    JobSpec *spec; /* the parent's, until it has been made the prediction's */
    Arena scratch;
    const cJSON *root;
    ModelInput input; /* how the parent was given its model, and the data in the end */
    const Builtin *builtin;
    DataSet fitted, fresh;
    Names varied;
} Reading;

static bool read_model(Reading *reading, Error *error) {
    const cJSON *stored = document_read_stored(&reading->scratch, reading->spec->json, error);
    if (!stored)
        return false;
    const cJSON *choice = field_member(stored, "model")->child;
    reading->input = (ModelInput){
        .program = reading->spec->program, .key = choice->string, .value = choice->valuestring};
    return strcmp(choice->string, "name") != 0 ||
           (reading->builtin = builtin_find(choice->valuestring, error));
}

/* Takes the key out of the document, which leaves a job's keys. */
static bool take_varied(Reading *reading, Error *error) {
    const cJSON *list = field_member(reading->root, "vary");
    cJSON_DetachItemFromObjectCaseSensitive((cJSON *)reading->root, "vary");
    return !list || field_names(&reading->scratch, list, "vary", &reading->varied, error);
}

static bool read_data(Reading *reading, Error *error) {
    JobSpec *spec = reading->spec;
    GivenData given = {
        .program = spec->program, .builtin = reading->builtin, .training = &reading->fitted};
    if (!new_data_read(&spec->arena, &reading->scratch, reading->root, reading->request->data,
                       reading->limits, &given, error) ||
        !input_check_spelling(&given, &reading->fitted, error))
        return false;
    reading->fresh = given.data;
    return overlay_data(&spec->arena, spec->program, &reading->fitted, &reading->fresh,
                        &reading->input.data, error) &&
           (model_check_data(spec->program, &reading->input.data, &reading->limits->model, error) ||
            table_explain(given.places, error));
}

/* The parameters of the parent's first draw. */
static double *read_draw(Reading *reading, int64_t job_key, const JobLayout *layout, Error *error) {
    size_t count = layout_parameter_count(layout);
    size_t *columns = ARENA_NEW(&reading->scratch, size_t, count + 1);
    double *draw = ARENA_NEW(&reading->scratch, double, count + 1);
    if (!columns || !draw) {
        out_of_memory(error);
        return NULL;
    }
    for (size_t i = 0; i < count; i++)
        columns[i] = layout->n_stats + i;
    DrawRange range = {job_key, 0, columns, count, .count = 1, .step = 1};
    DrawCursor *cursor = draw_cursor_new(reading->store, &range, error);
    bool ok = cursor && draw_cursor_next(cursor, draw, error);
    draw_cursor_free(cursor);
    return ok ? draw : NULL;
}

static bool check_meaning(Reading *reading, const JobLayout *layout, SpecParent *parent,
                          Error *error) {
    if (reading->builtin) /* its table has said which data may change */
        return true;
    const JobSpec *spec = reading->spec;
    ModelSettings settings = {.limits = reading->limits->model, .seed = spec_data_seed(spec)};
    const double *draw = read_draw(reading, parent->key, layout, error);
    Model *fitted = draw ? model_new(spec->program, &reading->fitted, &settings, error) : NULL;
    Model *updated =
        fitted ? model_new(spec->program, &reading->input.data, &settings, error) : NULL;
    bool differ = false;
    bool ok = updated && model_check_prediction(fitted, updated, draw, reading->varied, error) &&
              model_compare_densities(fitted, updated, draw, &differ, error);
    parent->new_density |= differ;
    model_free(updated);
    model_free(fitted);
    return ok;
}

static bool read_request(Reading *reading, const JobInfo *job, const JobLayout *layout,
                         int64_t draws, Error *error) {
    static const char *const keys[] = {"data",  "seed",  "save", "timeout_s",
                                       "ttl_s", "label", "vary", TABULAR_KEYS};
    if (reading->request->model.data) {
        error_set(error, ERROR_INVALID, "a prediction has the model of its parent, and takes none");
        return error_at_field(error, "model");
    }
    JobSpec *spec = reading->spec;
    reading->fitted = spec->data;
    reading->root = input_read_root(&reading->scratch, reading->request, reading->limits, error);
    if (!reading->root || !field_check_keys(reading->root, "", keys, COUNT_OF(keys), error) ||
        !read_model(reading, error) || !take_varied(reading, error) || !read_data(reading, error))
        return false;
    SpecParent parent = {.id = arena_printf(&spec->arena, "%s", job->id),
                         .key = job->key,
                         .data_seed = (int64_t)spec_data_seed(spec),
                         .new_rows = spec->parent.new_rows,
                         .new_density = spec->parent.new_density};
    for (size_t i = 0; i < reading->fresh.count; i++)
        parent.new_rows |= reading->fresh.items[i].rank > 0;
    return (parent.id || out_of_memory(error)) && check_meaning(reading, layout, &parent, error) &&
           spec_derive(spec, reading->root, &reading->input, parent, draws, reading->limits, error);
}

JobSpec *prediction_read(const SpecRequest *request, const SpecLimits *limits, Store *store,
                         const JobInfo *parent, const JobLayout *layout, int64_t draws,
                         Error *error) {
    Reading reading = {request, limits, store, .spec = spec_load(store, parent->key, error)};
    bool ok = reading.spec && read_request(&reading, parent, layout, draws, error);
    arena_free(&reading.scratch);
    if (ok)
        return reading.spec;
    spec_free(reading.spec);
    return NULL;
}

bool prediction_novelty(Store *store, int64_t job_key, Novelty *novelty, Error *error) {
    Arena arena = {0};
    Bytes json;
    const cJSON *stored = store_get_part(store, job_key, PART_SPEC, &arena, &json, error)
                              ? document_read_stored(&arena, json.data ? json.data : "{}", error)
                              : NULL;
    const cJSON *parent = field_member(stored, "parent");
    bool is_builtin = field_member(field_member(stored, "model"), "name");
    *novelty = cJSON_IsTrue(field_member(parent, "new_density"))               ? NOVELTY_IN_DENSITY
               : cJSON_IsTrue(field_member(parent, "new_rows")) && !is_builtin ? NOVELTY_IN_OUTPUTS
                                                                               : NOVELTY_NONE;
    arena_free(&arena);
    return stored != NULL;
}
