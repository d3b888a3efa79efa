/* POST /v1/density: a model's log density, gradient and outputs at given points. */
#include "api/columns.h"
#include "api/handlers.h"
#include "spec/data.h"
#include "spec/fields.h"
#include "spec/options.h"
#include "spec/tabular.h"
#include "util/json.h"
#include "util/problem.h"

#include <math.h>

typedef struct {
    int64_t seed;
    ModelInput input;
    DataItem points;
} Asked;

static const Option seed_option = {.name = "seed",
                                   .type = OPTION_INTEGER,
                                   .offset = offsetof(Asked, seed),
                                   .fallback = -1,
                                   .max = SPEC_MAX_SEED};
static const OptionTable options = {.options = &seed_option, .count = 1, .size = sizeof(Asked)};

static bool read_asked(Request *request, Arena *scratch, const SpecLimits *limits, Asked *asked,
                       Error *error) {
    static const char *const other_keys[] = {"model", "data", "points", TABULAR_KEYS};
    const App *app = request->app;
    Arena *arena = &request->arena;
    SpecRequest texts;
    if (!api_read_texts(request, &texts, error))
        return false;
    const cJSON *root = input_read_root(scratch, &texts, limits, error);
    OptionsForm form = {&options, "", other_keys, COUNT_OF(other_keys)};
    if (!root || !options_read(arena, root, &form, asked, error) ||
        !input_read(arena, root, &texts, limits, app->store, &asked->input, error))
        return false;
    asked->seed = asked->seed < 0 ? spec_random_seed() : asked->seed;
    const cJSON *points = field_member(root, "points");
    if (points && !data_read_numbers(arena, points, "points", &asked->points, error))
        return false;
    if (asked->points.rank == 2 || (asked->points.rank == 1 && asked->points.dims[0] == 0))
        return true;
    error_set(error, ERROR_INVALID,
              "points must be a list of points, each a list of unconstrained values");
    return error_at_field(error, "points");
}

static bool check_points(const DataItem *points, const ModelLayout *layout, Error *error) {
    size_t count = (size_t)points->dims[0];
    if (count > 0 && (size_t)points->dims[1] != layout->dim) {
        error_set(error, ERROR_INVALID,
                  "the model has %zu unconstrained dimensions, but each point has %d values",
                  layout->dim, points->dims[1]);
        return error_at_field(error, "points");
    }
    return api_check_values((count + 1) * (layout->dim + layout->n_outputs + 1), "points", error);
}

static void write_names(Text *out, const ModelLayout *model) {
    JobLayout layout = {.variables = (Variable *)model->variables,
                        .n_variables = model->n_variables,
                        .n_outputs = model->n_outputs};
    char name[COLUMN_NAME_SIZE];
    json_begin_array(out, "names");
    for (size_t i = 0; i < model->n_outputs; i++)
        json_string(out, NULL, column_name(&layout, i, name));
    json_end_array(out);
}

/* `scratch` holds a gradient and a row. */
static bool write_point(Text *out, Target *target, const double *x, Rng *rng, double *scratch,
                        Error *error) {
    double log_density, *gradient = scratch, *row = scratch + target->dim;
    Eval density =
        target->log_density(target, SPACE_UNCONSTRAINED, x, &log_density, gradient, error);
    Eval outputs = density;
    if (density == EVAL_OK)
        outputs = target->outputs(target, SPACE_UNCONSTRAINED, x, rng, row, error);
    else if (density == EVAL_REJECT)
        target->explain(target, SPACE_UNCONSTRAINED, x, error);
    if (outputs == EVAL_FAIL)
        return false;
    json_begin_object(out, NULL);
    json_number(out, "log_density", log_density);
    if (density == EVAL_OK) {
        json_numbers(out, "gradient", gradient, target->dim);
        json_numbers(out, "values", row, target->n_outputs);
    } else {
        json_raw(out, "gradient", NULL);
        json_raw(out, "values", NULL);
    }
    if (outputs == EVAL_REJECT)
        problem_write(out, "error", error);
    json_end_object(out);
    return true;
}

static bool write_points(Request *request, const SpecLimits *limits, const Asked *asked,
                         const Model *model, Target *target, Error *error) {
    double *scratch = ARENA_NEW(&request->arena, double, target->dim + target->n_outputs);
    if (!scratch)
        return out_of_memory(error);
    Text *out = &request->response.body;
    Rng rng = rng_stream((uint64_t)asked->seed, 1);
    json_begin_object(out, NULL);
    json_integer(out, "dimension", (int64_t)target->dim);
    json_integer(out, "seed", asked->seed);
    write_names(out, model_layout(model));
    json_begin_array(out, "points");
    for (size_t i = 0; i < (size_t)asked->points.dims[0]; i++) {
        const double *x = asked->points.values + i * target->dim;
        if (!api_check_stop(limits, error) || !write_point(out, target, x, &rng, scratch, error))
            return error_at_field(error, "points[%zu]", i + 1);
        /* Explanations of rejected points are far longer than numbers. */
        if (out->length > (size_t)API_MOST_VALUES * 32)
            return error_set(error, ERROR_LIMIT, "the reply is too long; send fewer points");
    }
    json_end_array(out);
    json_end_object(out);
    return true;
}

static bool evaluate(Request *request, const SpecLimits *limits, Error *error) {
    Asked asked = {0};
    Arena scratch = {0};
    bool ok = read_asked(request, &scratch, limits, &asked, error);
    arena_free(&scratch);
    request_drop_body(request);
    if (!ok)
        return false;
    ModelSettings settings = {
        .limits = limits->model, .seed = (uint64_t)asked.seed, .spaces[SPACE_UNCONSTRAINED] = true};
    Model *model = model_new(asked.input.program, &asked.input.data, &settings, error);
    if (!model)
        return false;
    Target *target = check_points(&asked.points, model_layout(model), error)
                         ? model_target_new(model, error)
                         : NULL;
    ok = target && write_points(request, limits, &asked, model, target, error);
    if (target)
        target->destroy(target);
    model_free(model);
    return ok;
}

bool density_post(Request *request, Error *error) {
    return api_work(request, evaluate, NULL, error);
}
