#include "spec/tabular.h"

#include "spec/fields.h"
#include "table/uses.h"
#include "util/json.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

enum { MOST_LEVELS_SHOWN = 1000 };

bool tabular_is(Bytes part) {
    if (!part.data)
        return false;
    const unsigned char *at = part.data, *end = at + part.size;
    at += utf8_mark(at, part.size);
    while (at < end && isspace(*at))
        at++;
    while (at < end && isspace(end[-1]))
        end--;
    /* A comment before JSON is then refused as what it is. */
    return at < end && *at != '{' && (*at != '[' || end[-1] != ']') &&
           (*at != '/' || end[-1] != '}');
}

static bool read_choices(Arena *arena, const cJSON *root, const char *key, Choices *choices,
                         Error *error) {
    const cJSON *object = field_member(root, key);
    if (!object)
        return true;
    if (!field_object(object, key, error))
        return false;
    Choice *items = ARENA_NEW(arena, Choice, (size_t)cJSON_GetArraySize(object));
    if (!items)
        return out_of_memory(error);
    choices->items = items;
    for (const cJSON *member = object->child; member; member = member->next) {
        char field[sizeof error->field];
        snprintf(field, sizeof field, "%s.%s", key, member->string);
        Choice *choice = &items[choices->count++];
        choice->variable = member->string;
        if (!field_names(arena, member, field, &choice->names, error))
            return false;
    }
    return true;
}

static bool read_decimal(const cJSON *root, char *decimal, Error *error) {
    const cJSON *node = field_member(root, "decimal");
    const char *text = node ? field_text(node) : "";
    if (node && (!text || (strcmp(text, ".") != 0 && strcmp(text, ",") != 0))) {
        error_set(error, ERROR_INVALID, "decimal must be \".\" or \",\"");
        return error_at_field(error, "decimal");
    }
    *decimal = *text;
    return true;
}

bool tabular_read(Arena *arena, const cJSON *root, Bytes part, const StanProgram *program,
                  const DataSet *training, const SpecLimits *limits, DataSet *data,
                  const TablePlaces **places, Error *error) {
    Arena scratch = {0};
    TableRequest request = {.text = part,
                            .given = *data,
                            .training = training,
                            .memory = limits->document.memory,
                            .stop = limits->model.stop};
    bool ok = read_choices(&scratch, root, "columns", &request.columns, error) &&
              read_choices(&scratch, root, "levels", &request.levels, error) &&
              read_decimal(root, &request.decimal, error) &&
              table_bind(arena, program, &request, data, places, error) &&
              uses_check(&scratch, program, &request, data, error);
    arena_free(&scratch);
    return ok;
}

bool tabular_check_unused(const cJSON *root, Error *error) {
    static const char *const keys[] = {TABULAR_KEYS};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (field_member(root, keys[i])) {
            error_set(error, ERROR_INVALID,
                      "%s is for a CSV table, sent as the multipart part data, and there is none",
                      keys[i]);
            return error_at_field(error, "%s", keys[i]);
        }
    }
    return true;
}

void tabular_write(Text *out, const DataSet *data) {
    bool has_table = false;
    for (size_t i = 0; i < data->count; i++)
        has_table |= data->items[i].columns.count > 0;
    if (!has_table)
        return;
    json_begin_object(out, "columns");
    for (const DataItem *item = data->items; item < data->items + data->count; item++) {
        if (item->columns.count > 0 && item->rank < 2)
            json_string(out, item->name, item->columns.items[0]);
        else if (item->columns.count > 0)
            json_strings(out, item->name, item->columns.items, item->columns.count);
    }
    json_end_object(out);
    json_begin_object(out, "levels");
    for (const DataItem *item = data->items; item < data->items + data->count; item++)
        if (item->levels.count > 0 && item->levels.count <= MOST_LEVELS_SHOWN)
            json_strings(out, item->name, item->levels.items, item->levels.count);
    json_end_object(out);
}
