#include "spec/new_data.h"

#include "spec/fields.h"
#include "table/overlay.h"
#include "util/names.h"

#include <string.h>

static bool is_output_only(const Builtin *builtin, const char *name) {
    for (size_t k = 0; k < builtin->n_data; k++)
        if (strcmp(builtin->data[k].item.name, name) == 0)
            return builtin->data[k].is_output_only;
    return false;
}

static void pair_with_original(const DataSet *training, DataItem *item) {
    for (const DataItem *old = training->items; old < training->items + training->count; old++) {
        size_t length = strlen(old->name);
        if (strncmp(item->name, old->name, length) == 0 && !strcmp(item->name + length, "_new")) {
            item->columns = old->columns;
            item->levels = old->levels;
        }
    }
}

/* Shows a table only the variables that it may fill. */
static bool narrow_to_new_rows(Arena *arena, GivenData *given, Error *error) {
    Statements all = given->program->blocks[BLOCK_DATA];
    StanProgram *program = arena_copy(arena, given->program, sizeof *program);
    Stmt **kept = ARENA_NEW(arena, Stmt *, (size_t)all.count + 1);
    DataItem *items = ARENA_NEW(arena, DataItem, (size_t)all.count + 1);
    DataSet *training = ARENA_NEW(arena, DataSet, 1);
    if (!program || !kept || !items || !training)
        return out_of_memory(error);
    int count = 0;
    for (int i = 0; i < all.count; i++) {
        const char *name = all.items[i]->declaration.symbol->name;
        if (!is_output_only(given->builtin, name))
            continue;
        items[count].name = name;
        pair_with_original(given->training, &items[count]);
        kept[count++] = all.items[i];
    }
    program->blocks[BLOCK_DATA] = (Statements){kept, count};
    *training = (DataSet){items, (size_t)count};
    given->program = program;
    given->training = training;
    return true;
}

static bool is_text(const cJSON *node) {
    return cJSON_IsString(node) || (cJSON_IsArray(node) && cJSON_IsString(node->child));
}

static bool code_labels(Arena *arena, const cJSON *node, Names labels, DataItem *item,
                        Error *error) {
    bool is_list = cJSON_IsArray(node);
    int count = is_list ? cJSON_GetArraySize(node) : 1;
    double *codes = ARENA_NEW(arena, double, (size_t)count);
    *item = (DataItem){item->name, is_list, arena_copy(arena, &count, sizeof count), codes,
                       .levels = labels};
    if (!codes || !item->dims)
        return out_of_memory(error);
    const cJSON *label = is_list ? node->child : node;
    for (int i = 0; i < count; i++, label = label->next) {
        const char *text = cJSON_GetStringValue(label);
        size_t place = text ? names_find(labels.items, labels.count, text) : labels.count;
        codes[i] = (double)place + 1;
        if (place < labels.count)
            continue;
        if (text)
            names_unknown(labels.items, labels.count, text, "label", error);
        else
            error_set(error, ERROR_INVALID, "labels and other values cannot be mixed");
        error_prepend(error, "%s takes the labels of the training data: ", item->name);
        return error_at_field(error, "data.%s[%d]", item->name, i + 1);
    }
    return true;
}

static bool read_labels(Arena *arena, GivenData *given, Error *error) {
    DataItem *items = ARENA_NEW(arena, DataItem, given->data.count + 1);
    if (!items)
        return out_of_memory(error);
    for (size_t i = 0; i < given->data.count; i++) {
        items[i] = given->data.items[i];
        const cJSON *node = field_member(given->json, items[i].name);
        const Names *labels =
            overlay_levels(given->program->blocks[BLOCK_DATA], given->training, items[i].name);
        if (labels && is_text(node) && !code_labels(arena, node, *labels, &items[i], error))
            return false;
    }
    given->data.items = items;
    return true;
}

/* Otherwise a misspelt name would give the fit's own predictions, as if they were new. */
static bool check_some_declared(Arena *scratch, const GivenData *given, Error *error) {
    if (given->data.count > 0 || !cJSON_IsObject(given->json) || !given->json->child)
        return true;
    size_t count;
    const char *name = given->json->child->string;
    const char **names =
        input_declared_names(scratch, given->program, BLOCK_DATA, BLOCK_DATA, &count);
    if (!names)
        return out_of_memory(error);
    names_unknown(names, count, name, "data variable", error);
    return error_at_field(error, "data.%.100s", name);
}

bool new_data_read(Arena *arena, Arena *scratch, const cJSON *root, Bytes part,
                   const SpecLimits *limits, GivenData *given, Error *error) {
    return (!given->builtin || narrow_to_new_rows(scratch, given, error)) &&
           input_read_given(arena, scratch, root, part, limits, given, error) &&
           (!given->builtin || builtin_check_prediction(given->builtin, &given->data, error)) &&
           check_some_declared(scratch, given, error) && read_labels(arena, given, error);
}
