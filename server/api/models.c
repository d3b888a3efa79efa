/* /v1/models: stored programs and the built-ins. Describing one means parsing it, on a worker. */
#include "api/handlers.h"
#include "model/builtin.h"
#include "spec/data.h"
#include "spec/fields.h"
#include "util/json.h"

#include <string.h>

enum { USUAL_PAGE = 100, LONGEST_PAGE = 10000 };

static void write_datum(Text *out, const Builtin *builtin, const char *name) {
    for (const BuiltinDatum *datum = builtin->data; datum < builtin->data + builtin->n_data;
         datum++) {
        if (strcmp(datum->item.name, name) != 0)
            continue;
        json_string(out, "description", datum->description);
        json_bool(out, "required", !datum->item.values && !datum->is_size);
        if (datum->item.values)
            data_write_item(out, "default", &datum->item);
    }
}

/* `builtin` is NULL, except for a built-in's data. */
static void write_block(Request *request, const char *key, Statements block,
                        const Builtin *builtin) {
    Text *out = &request->response.body;
    json_begin_array(out, key);
    for (int i = 0; i < block.count; i++) {
        if (block.items[i]->kind != STMT_DECLARE)
            continue;
        const Symbol *symbol = block.items[i]->declaration.symbol;
        json_begin_object(out, NULL);
        json_string(out, "name", symbol->name);
        json_string(out, "type", type_name(&request->arena, symbol->type));
        if (builtin)
            write_datum(out, builtin, symbol->name);
        json_end_object(out);
    }
    json_end_array(out);
}

static const StanProgram *write_variables(Request *request, const SpecLimits *limits, Bytes source,
                                          const char *field, const Builtin *builtin, Error *error) {
    const StanProgram *program =
        input_parse(&request->arena, source, field, limits->model.memory, error);
    if (program) {
        const Statements *blocks = program->blocks;
        write_block(request, "data", blocks[BLOCK_DATA], builtin);
        write_block(request, "parameters", blocks[BLOCK_PARAMETERS], NULL);
        write_block(request, "transformed", blocks[BLOCK_TRANSFORMED_PARAMETERS], NULL);
        write_block(request, "generated", blocks[BLOCK_GENERATED_QUANTITIES], NULL);
    }
    return program;
}

static Bytes bytes_of(const char *string) {
    return (Bytes){string, strlen(string)};
}

static bool find_source(Request *request, const SpecLimits *limits, Bytes *source,
                        const char **field, Error *error) {
    static const char *const keys[] = {"stan"};
    SpecRequest texts;
    if (!api_read_texts(request, &texts, error))
        return false;
    const cJSON *root = input_read_root(&request->arena, &texts, limits, error);
    if (!root || !field_check_keys(root, "", keys, COUNT_OF(keys), error))
        return false;
    const cJSON *stan = field_member(root, "stan");
    const char *text = stan ? field_text(stan) : NULL;
    if (!text == !texts.model.data || texts.data.data) {
        error_set(error, ERROR_INVALID, "send {\"stan\": SOURCE}, or the multipart part model");
        return error_at_field(error, "stan");
    }
    *source = text ? bytes_of(text) : texts.model;
    *field = text ? "stan" : "model";
    return true;
}

typedef struct {
    const char *source;
    char id[DIGEST_SIZE];
} NewModel;

static bool check_model(Request *request, const SpecLimits *limits, Error *error) {
    NewModel *model = api_new_state(request, sizeof *model, error);
    Bytes source = {0};
    const char *field = NULL;
    if (!model || !find_source(request, limits, &source, &field, error))
        return false;
    store_digest(&source, 1, model->id);
    json_begin_object(&request->response.body, NULL);
    json_string(&request->response.body, "id", model->id);
    const StanProgram *program = write_variables(request, limits, source, field, NULL, error);
    if (!program)
        return false;
    json_end_object(&request->response.body);
    model->source = program->source;
    api_locate(request, "models", model->id, false);
    request->response.status = 201;
    return true;
}

static void store_model(Request *request) {
    const App *app = request->app;
    const NewModel *model = request->state;
    runner_put_model(app->runner, model->source, api_send, request);
}

bool models_put(Request *request, Error *error) {
    return api_work(request, check_model, store_model, error);
}

/* These two leave the object open. */
static bool begin_builtin(Request *request, const SpecLimits *limits, const Builtin *builtin,
                          Error *error) {
    Text *out = &request->response.body;
    json_begin_object(out, NULL);
    json_string(out, "name", builtin->name);
    json_string(out, "description", builtin->description);
    return write_variables(request, limits, bytes_of(builtin->source), "", builtin, error);
}

static void begin_stored(Text *out, const StoredModel *model) {
    json_begin_object(out, NULL);
    json_string(out, "id", model->id);
    api_write_time(out, "created_at", model->created_ms);
}

static bool write_list(Request *request, const SpecLimits *limits, Error *error) {
    const App *app = request->app;
    size_t limit = USUAL_PAGE, n_stored, n_builtins;
    StoredModel *stored;
    if (!request_count(request, "limit", 0, LONGEST_PAGE, &limit, error) ||
        !store_list_models(app->store, limit, &request->arena, &stored, &n_stored, error))
        return false;
    Text *out = &request->response.body;
    json_begin_object(out, NULL);
    json_begin_array(out, "models");
    const Builtin *builtins = builtin_list(&n_builtins);
    for (size_t i = 0; i < n_builtins; i++) {
        if (!begin_builtin(request, limits, &builtins[i], error))
            return false;
        json_end_object(out);
    }
    for (size_t i = 0; i < n_stored; i++) {
        begin_stored(out, &stored[i]);
        json_end_object(out);
    }
    json_end_array(out);
    json_end_object(out);
    return true;
}

bool models_list(Request *request, Error *error) {
    return api_work(request, write_list, NULL, error);
}

static bool write_model(Request *request, const SpecLimits *limits, Error *error) {
    const App *app = request->app;
    Text *out = &request->response.body;
    const Builtin *builtin = builtin_find(request->id, error);
    StoredModel stored;
    if (builtin) {
        if (!begin_builtin(request, limits, builtin, error))
            return false;
    } else {
        if (!store_get_model(app->store, request->id, &request->arena, &stored, error))
            return false;
        begin_stored(out, &stored);
        if (!write_variables(request, limits, bytes_of(stored.source), "", NULL, error))
            return false;
    }
    json_string(out, "stan", builtin ? builtin->source : stored.source);
    json_end_object(out);
    return true;
}

bool models_get(Request *request, Error *error) {
    return api_work(request, write_model, NULL, error);
}
