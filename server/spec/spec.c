#include "spec/spec.h"

#include "spec/data.h"
#include "spec/fields.h"
#include "spec/options.h"
#include "spec/tabular.h"
#include "util/json.h"
#include "util/names.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

enum { UNSET = -1, LONGEST_LABEL = 1000, HISTORY_ROWS = 100, USUAL_WARMUP = 300 };
enum { MOST_DRAWS = 1000000000, UNTIL_LEAST_CEILING = 100000, UNTIL_CEILING_FACTOR = 100 };

/* Within what a double holds exactly, so that a stored spec reads back. */
#define LONGEST_REPORT_GAP INT64_C(1000000000000000)

#define INTEGER(key, initial, lowest, highest)                                  \
    {                                                                           \
        .name = #key, .type = OPTION_INTEGER, .offset = offsetof(JobSpec, key), \
        .fallback = (initial), .min = (lowest), .max = (highest)                \
    }
#define SECONDS(key)                                                                          \
    {                                                                                         \
        .name = #key, .type = OPTION_REAL, .offset = offsetof(JobSpec, key), .fallback = NAN, \
        .max = 1e10, .above_min = true                                                        \
    }

static const Option job_option_list[] = {
    INTEGER(chains, 4, 1, 1e9),
    INTEGER(draws, 1000, 1, MOST_DRAWS),
    INTEGER(thin, 1, 1, 1e9),
    INTEGER(warmup, WARMUP_AUTO, 0, 1e9),
    INTEGER(seed, UNSET, 0, SPEC_MAX_SEED),
    INTEGER(report_every, UNSET, 0, LONGEST_REPORT_GAP),
    SECONDS(timeout_s),
    SECONDS(ttl_s),
    {.name = "label", .type = OPTION_STRING, .offset = offsetof(JobSpec, label)},
};
static const OptionTable job_options = {
    .options = job_option_list, .count = COUNT_OF(job_option_list), .size = sizeof(JobSpec)};
static const char *const other_keys[] = {"model", "data",  "sampler",   "init",
                                         "save",  "until", TABULAR_KEYS};

static const Option until_option_list[] = {
    {.name = "ess",
     .type = OPTION_REAL,
     .offset = offsetof(Until, ess),
     .fallback = 400,
     OPTION_POSITIVE},
    {.name = "rhat",
     .type = OPTION_REAL,
     .offset = offsetof(Until, rhat),
     .fallback = 1.01,
     .min = 1,
     OPTION_POSITIVE},
    {.name = "max_draws",
     .type = OPTION_INTEGER,
     .offset = offsetof(Until, max_draws),
     .fallback = UNSET,
     .min = 1,
     .max = MOST_DRAWS},
};
static const OptionTable until_options = {
    .options = until_option_list, .count = COUNT_OF(until_option_list), .size = sizeof(Until)};

static const Option parent_option_list[] = {
    {.name = "id", .type = OPTION_STRING, .offset = offsetof(SpecParent, id)},
    {.name = "data_seed",
     .type = OPTION_INTEGER,
     .offset = offsetof(SpecParent, data_seed),
     .max = SPEC_MAX_SEED},
    {.name = "new_rows", .type = OPTION_BOOL, .offset = offsetof(SpecParent, new_rows)},
    {.name = "new_density", .type = OPTION_BOOL, .offset = offsetof(SpecParent, new_density)},
};
static const OptionTable parent_options = {.options = parent_option_list,
                                           .count = COUNT_OF(parent_option_list),
                                           .size = sizeof(SpecParent)};

uint64_t spec_data_seed(const JobSpec *spec) {
    return (uint64_t)(spec->parent.id ? spec->parent.data_seed : spec->seed);
}

int64_t spec_random_seed(void) {
    uint32_t seed = 0;
    return getrandom(&seed, sizeof seed, 0) == sizeof seed ? seed : 0;
}

bool spec_saves(const JobSpec *spec, const char *variable) {
    return !spec->save ||
           bsearch(&variable, spec->sorted_save, spec->n_save, sizeof variable, names_compare);
}

const DataSet *spec_init(const JobSpec *spec, size_t chain, char field[SPEC_FIELD_SIZE]) {
    snprintf(field, SPEC_FIELD_SIZE, spec->n_inits > 1 ? "init[%zu]" : "init", chain + 1);
    return spec->n_inits == 0 ? NULL : &spec->inits[spec->n_inits > 1 ? chain : 0];
}

static bool read_init_kind(JobSpec *spec, const char *word, Error *error) {
    static const char *const kinds[] = {[INIT_RANDOM] = "random", [INIT_MAP] = "map"};
    size_t kind = names_find(kinds, COUNT_OF(kinds), word);
    if (kind == COUNT_OF(kinds)) {
        names_unknown(kinds, COUNT_OF(kinds), word, "init", error);
        return error_at_field(error, "init");
    }
    spec->init = (InitKind)kind;
    return true;
}

static bool read_init(JobSpec *spec, const cJSON *node, Error *error) {
    if (!node || field_text(node))
        return read_init_kind(spec, node ? field_text(node) : "random", error);
    bool is_list = cJSON_IsArray(node) && node->child;
    if (!is_list && !field_object(node, "init", error))
        return field_mismatch(node, "init", "\"random\", \"map\", an object or a list of objects",
                              error);
    spec->n_inits = is_list ? (size_t)cJSON_GetArraySize(node) : 1;
    if (is_list && spec->n_inits != (size_t)spec->chains) {
        error_set(error, ERROR_INVALID, "init lists %zu starts, but chains is %lld", spec->n_inits,
                  (long long)spec->chains);
        return error_at_field(error, "init");
    }
    DataSet *inits = ARENA_NEW(&spec->arena, DataSet, spec->n_inits);
    if (!inits)
        return out_of_memory(error);
    spec->inits = inits;
    const cJSON *object = is_list ? node->child : node;
    for (size_t chain = 0; chain < spec->n_inits; chain++, object = object->next) {
        char field[SPEC_FIELD_SIZE];
        spec_init(spec, chain, field);
        if (!field_object(object, field, error) ||
            !data_read_set(&spec->arena, object, NULL, 0, &inits[chain], error))
            return false;
    }
    return true;
}

static bool read_save(JobSpec *spec, const cJSON *node, Error *error) {
    if (!node)
        return true;
    if (!cJSON_IsArray(node) && !cJSON_IsString(node))
        return field_mismatch(node, "save", "a list of variables' names", error);
    spec->n_save = cJSON_IsArray(node) ? (size_t)cJSON_GetArraySize(node) : 1;
    spec->save = ARENA_NEW(&spec->arena, const char *, spec->n_save);
    if (!spec->save)
        return out_of_memory(error);
    const cJSON *name = cJSON_IsArray(node) ? node->child : node;
    for (size_t i = 0; i < spec->n_save; i++, name = name->next) {
        if (!cJSON_IsString(name)) {
            char field[SPEC_FIELD_SIZE];
            snprintf(field, sizeof field, "save[%zu]", i + 1);
            return field_mismatch(name, field, "a variable's name", error);
        }
        spec->save[i] = arena_printf(&spec->arena, "%s", name->valuestring);
        if (!spec->save[i])
            return out_of_memory(error);
    }
    spec->sorted_save = arena_copy(&spec->arena, spec->save, spec->n_save * sizeof *spec->save);
    if (!spec->sorted_save)
        return out_of_memory(error);
    qsort(spec->sorted_save, spec->n_save, sizeof *spec->save, names_compare);
    return true;
}

static bool read_until(JobSpec *spec, const cJSON *node, Error *error) {
    if (!node)
        return true;
    Until *until = ARENA_NEW(&spec->arena, Until, 1);
    if (!until)
        return out_of_memory(error);
    spec->until = until;
    OptionsForm form = {.table = &until_options, .field = "until"};
    if (!options_read(&spec->arena, node, &form, until, error))
        return false;
    if (until->max_draws == UNSET)
        until->max_draws =
            MIN(MAX(UNTIL_CEILING_FACTOR * spec->draws, UNTIL_LEAST_CEILING), MOST_DRAWS);
    return true;
}

/* Settings by the names that Stan's interfaces, brms and PyMC give them, or in the wrong place. */
static bool check_foreign_keys(const cJSON *root, Error *error) {
    static const char accept[] = "\"sampler\": {\"target_accept\": ...}",
                      depth[] = "\"sampler\": {\"max_depth\": ...}",
                      draws[] = "\"draws\", for each chain and without the warm-up",
                      warmup[] = "\"warmup\"";
    static const char *const keys[][2] = {
        {"adapt_delta", accept},  {"target_accept", accept}, {"control", "\"sampler\""},
        {"max_treedepth", depth}, {"max_depth", depth},      {"iter", draws},
        {"iter_sampling", draws}, {"num_samples", draws},    {"iter_warmup", warmup},
        {"num_warmup", warmup},   {"tune", warmup},          {"random_seed", "\"seed\""},
        {"pars", "\"save\""}};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (field_member(root, keys[i][0])) {
            error_set(error, ERROR_INVALID, "unknown key '%s'; write %s", keys[i][0], keys[i][1]);
            return error_at_field(error, "%s", keys[i][0]);
        }
    }
    return true;
}

/* Everything but the model and its data. */
static bool read_settings(JobSpec *spec, const cJSON *root, Error *error) {
    SamplerSettings *sampler = arena_alloc(&spec->arena, 1, sampler_options.size);
    if (!sampler)
        return out_of_memory(error);
    spec->sampler = sampler;
    OptionsForm job_form = {&job_options, "", other_keys, COUNT_OF(other_keys)};
    OptionsForm sampler_form = {.table = &sampler_options, .field = "sampler"};
    if (!check_foreign_keys(root, error) ||
        !options_read(&spec->arena, root, &job_form, spec, error) ||
        !options_read(&spec->arena, field_member(root, "sampler"), &sampler_form, sampler, error))
        return false;
    if (spec->seed == UNSET)
        spec->seed = spec_random_seed();
    if (spec->report_every == UNSET) {
        int64_t warmup = spec->warmup == WARMUP_AUTO ? USUAL_WARMUP : spec->warmup;
        int64_t gap = (warmup + spec->draws * spec->thin) / HISTORY_ROWS;
        spec->report_every = MIN(MAX(gap, 1), LONGEST_REPORT_GAP);
    }
    return read_init(spec, field_member(root, "init"), error) &&
           read_until(spec, field_member(root, "until"), error) &&
           read_save(spec, field_member(root, "save"), error);
}

static bool check_limits(const JobSpec *spec, const SpecLimits *limits, Error *error) {
    if (spec->chains > limits->chains) {
        error_set(error, ERROR_LIMIT, "%lld chains are more than the %lld allowed (--max-chains)",
                  (long long)spec->chains, (long long)limits->chains);
        return error_at_field(error, "chains");
    }
    /* The model's own columns are not known until it is prepared. */
    size_t columns;
    sampler_columns(spec->sampler, &columns);
    if ((uint64_t)(spec->chains * spec->draws) > limits->values / columns) {
        error_set(error, ERROR_LIMIT,
                  "chains x draws x columns is more than the %llu values allowed (--max-values); "
                  "ask for fewer draws, and use thin to run as long",
                  (unsigned long long)limits->values);
        return error_at_field(error, "draws");
    }
    if (spec->label && strlen(spec->label) > LONGEST_LABEL) {
        error_set(error, ERROR_LIMIT, "label is longer than the %d bytes allowed", LONGEST_LABEL);
        return error_at_field(error, "label");
    }
    return true;
}

static bool check_inits(const JobSpec *spec, Error *error) {
    for (size_t chain = 0; chain < spec->n_inits; chain++) {
        char field[SPEC_FIELD_SIZE], item_field[sizeof error->field];
        const DataSet *init = spec_init(spec, chain, field);
        if (!model_check_init(spec->program, init, field, error))
            return false;
        for (size_t i = 0; i < init->count; i++) {
            snprintf(item_field, sizeof item_field, "%s.%s", field, init->items[i].name);
            if (!data_check_item(&init->items[i], item_field, ERROR_DATA, error))
                return false;
        }
    }
    return true;
}

static bool check_save(JobSpec *spec, Error *error) {
    size_t count;
    const char **names = input_declared_names(&spec->arena, spec->program, BLOCK_PARAMETERS,
                                              BLOCK_GENERATED_QUANTITIES, &count);
    if (!names)
        return out_of_memory(error);
    qsort(names, count, sizeof *names, names_compare);
    for (size_t i = 0; i < spec->n_save; i++) {
        if (!bsearch(&spec->save[i], names, count, sizeof *names, names_compare)) {
            names_unknown(names, count, spec->save[i], "variable", error);
            if (strchr(spec->save[i], '['))
                error_append(error, " (save takes whole variables)");
            return error_at_field(error, "save[%zu]", i + 1);
        }
    }
    return true;
}

static bool check_sampler(const JobSpec *spec, Error *error) {
    SamplerNeeds needs = sampler_needs(spec->sampler, spec->init);
    bool has_proposal = needs.proposal.draw || needs.proposal.distribution;
    if ((!has_proposal || model_check_proposal(spec->program, &needs.proposal, error)) &&
        (needs.space != SPACE_DECLARED || model_check_free_moves(spec->program, error)))
        return true;
    return error->field[0] ? false : error_at_field(error, "sampler.proposal");
}

static void write_init(Text *out, const JobSpec *spec) {
    if (spec->n_inits == 0) {
        json_string(out, "init", spec->init == INIT_MAP ? "map" : "random");
    } else if (spec->n_inits == 1) {
        data_write_set(out, "init", spec->inits);
    } else {
        json_begin_array(out, "init");
        for (size_t chain = 0; chain < spec->n_inits; chain++)
            data_write_set(out, NULL, &spec->inits[chain]);
        json_end_array(out);
    }
}

void spec_write(Text *out, const JobSpec *spec, const ModelInput *input) {
    json_begin_object(out, NULL);
    json_begin_object(out, "model");
    json_string(out, input->key, input->value);
    json_end_object(out);
    json_begin_object(out, "sampler");
    options_write(out, &sampler_options, spec->sampler);
    json_end_object(out);
    options_write(out, &job_options, spec);
    for (size_t i = 0; i < job_options.count; i++) {
        if (!option_is_set(&job_option_list[i], spec))
            json_raw(out, job_option_list[i].name, NULL);
    }
    tabular_write(out, &spec->data);
    write_init(out, spec);
    if (spec->until) {
        json_begin_object(out, "until");
        options_write(out, &until_options, spec->until);
        json_end_object(out);
    } else {
        json_raw(out, "until", NULL);
    }
    if (spec->save)
        json_strings(out, "save", spec->save, spec->n_save);
    else
        json_raw(out, "save", NULL);
    if (spec->parent.id) {
        json_begin_object(out, "parent");
        options_write(out, &parent_options, &spec->parent);
        json_end_object(out);
    }
    json_end_object(out);
}

static bool write_json(JobSpec *spec, const ModelInput *input, Error *error) {
    Text out = {0};
    spec_write(&out, spec, input);
    spec->json = out.failed ? NULL : arena_copy(&spec->arena, out.bytes, out.length + 1);
    text_free(&out);
    return spec->json || out_of_memory(error);
}

static bool read_request(JobSpec *spec, const cJSON *root, const SpecRequest *request,
                         const SpecLimits *limits, Store *store, ModelInput *input, Error *error) {
    if (!read_settings(spec, root, error) || !check_limits(spec, limits, error) ||
        !input_read(&spec->arena, root, request, limits, store, input, error))
        return false;
    spec->program = input->program;
    spec->data = input->data;
    return check_inits(spec, error) && check_save(spec, error) && check_sampler(spec, error) &&
           write_json(spec, input, error);
}

JobSpec *spec_read_root(const cJSON *root, const SpecRequest *request, const SpecLimits *limits,
                        Store *store, ModelInput *input, Error *error) {
    JobSpec *spec = calloc(1, sizeof *spec);
    if (spec ? read_request(spec, root, request, limits, store, input, error)
             : out_of_memory(error))
        return spec;
    spec_free(spec);
    return NULL;
}

JobSpec *spec_read(const SpecRequest *request, const SpecLimits *limits, Store *store,
                   Error *error) {
    Arena scratch = {0};
    ModelInput input;
    const cJSON *root = input_read_root(&scratch, request, limits, error);
    JobSpec *spec = root ? spec_read_root(root, request, limits, store, &input, error) : NULL;
    arena_free(&scratch);
    return spec;
}

bool spec_derive(JobSpec *spec, const cJSON *root, const ModelInput *input, SpecParent parent,
                 int64_t draws, const SpecLimits *limits, Error *error) {
    JobSpec fit = *spec;
    *spec = (JobSpec){
        .program = fit.program, .data = input->data, .parent = parent, .arena = fit.arena};
    if (!read_settings(spec, root, error))
        return false;
    spec->sampler = fit.sampler;
    spec->chains = fit.chains;
    spec->draws = draws;
    spec->warmup = 0;
    spec->report_every = MAX(draws / HISTORY_ROWS, 1);
    if (!field_member(root, "seed"))
        spec->seed = fit.seed;
    return check_limits(spec, limits, error) && check_save(spec, error) &&
           write_json(spec, input, error);
}

/* Takes the key out of the document, since no request may have it. */
static bool take_parent(JobSpec *spec, const cJSON *root, Error *error) {
    const cJSON *parent = cJSON_DetachItemFromObjectCaseSensitive((cJSON *)root, "parent");
    OptionsForm form = {.table = &parent_options, .field = "parent"};
    return !parent || options_read(&spec->arena, parent, &form, &spec->parent, error);
}

static const cJSON *read_stored_settings(JobSpec *spec, Arena *scratch, const char *json,
                                         Error *error) {
    const cJSON *root = document_read_stored(scratch, json, error);
    return root && take_parent(spec, root, error) && read_settings(spec, root, error) ? root : NULL;
}

static bool restore(JobSpec *spec, Arena *scratch, Store *store, int64_t job_key, Error *error) {
    Bytes json, data, source = {0};
    if (!store_get_part(store, job_key, PART_SPEC, &spec->arena, &json, error) ||
        !store_get_part(store, job_key, PART_DATA, scratch, &data, error) ||
        (!spec->program && !store_get_part(store, job_key, PART_PROGRAM, scratch, &source, error)))
        return false;
    if (!json.data || !data.data || (!spec->program && !source.data))
        return error_set(error, ERROR_NOT_FOUND, "the job is no longer stored");
    spec->json = json.data;
    return read_stored_settings(spec, scratch, spec->json, error) &&
           data_load(&spec->arena, data.data, data.size, &spec->data, error) &&
           (spec->program ||
            (spec->program = input_parse(&spec->arena, source, "model", SIZE_MAX / 2, error)));
}

JobSpec *spec_load_parsed(Store *store, int64_t job_key, const StanProgram *program, Error *error) {
    JobSpec *spec = calloc(1, sizeof *spec);
    Arena scratch = {0};
    if (spec)
        spec->program = program;
    bool ok = spec ? restore(spec, &scratch, store, job_key, error) : out_of_memory(error);
    arena_free(&scratch);
    if (ok)
        return spec;
    spec_free(spec);
    return NULL;
}

JobSpec *spec_load(Store *store, int64_t job_key, Error *error) {
    return spec_load_parsed(store, job_key, NULL, error);
}

bool spec_set_draws(JobSpec *spec, int64_t draws, Error *error) {
    if (draws > MOST_DRAWS) {
        error_set(error, ERROR_LIMIT, "a chain may have %d draws at most", MOST_DRAWS);
        return error_at_field(error, "draws");
    }
    const cJSON *root = read_stored_settings(spec, &spec->arena, spec->json, error);
    if (!root)
        return false;
    spec->draws = draws;
    const cJSON *model = field_member(root, "model")->child;
    return write_json(spec, &(ModelInput){.key = model->string, .value = model->valuestring},
                      error);
}

bool spec_save_data(const JobSpec *spec, Codec *saved, Error *error) {
    return data_save(&spec->data, saved, error);
}

void spec_free(JobSpec *spec) {
    if (spec)
        arena_free(&spec->arena);
    free(spec);
}
