#include "model/builtin.h"

#include "base/suggest.h"

#include <math.h>
#include <string.h>

const Builtin *builtin_find(const char *name, Error *error) {
    size_t count;
    const Builtin *builtins = builtin_list(&count);
    Suggestion suggestion = {.word = name};
    for (size_t i = 0; i < count; i++) {
        if (strcmp(builtins[i].name, name) == 0)
            return &builtins[i];
        suggestion_offer(&suggestion, builtins[i].name);
    }
    error_set(error, ERROR_INVALID, "there is no built-in model '%.100s'; ", name);
    if (suggestion.best)
        error_append(error, "did you mean '%s'?", suggestion.best);
    for (size_t i = 0; i < count && !suggestion.best; i++)
        error_append(error, "%s%s", i == 0 ? "there are " : ", ", builtins[i].name);
    error_at_field(error, "model.name");
    return NULL;
}

static bool check_name(const Builtin *builtin, const char *name, Error *error) {
    Suggestion suggestion = {.word = name};
    for (size_t k = 0; k < builtin->n_data; k++) {
        if (strcmp(builtin->data[k].item.name, name) == 0)
            return true;
        suggestion_offer(&suggestion, builtin->data[k].item.name);
    }
    error_set(error, ERROR_DATA, "the built-in model %s has no data '%.100s'; ", builtin->name,
              name);
    if (suggestion.best)
        error_append(error, "did you mean '%s'?", suggestion.best);
    for (size_t k = 0; k < builtin->n_data && !suggestion.best; k++)
        error_append(error, "%s%s", k == 0 ? "it takes " : ", ", builtin->data[k].item.name);
    return error_at_field(error, "data.%.100s", name);
}

bool builtin_check_names(const Builtin *builtin, const DataSet *given, Error *error) {
    for (size_t i = 0; i < given->count; i++)
        if (!check_name(builtin, given->items[i].name, error))
            return false;
    return true;
}

static bool check_finite(const DataItem *item, Error *error) {
    size_t count = 1, cell = 0;
    for (int d = 0; d < item->rank; d++)
        count *= item->dims[d];
    while (cell < count && isfinite(item->values[cell]))
        cell++;
    if (cell == count)
        return true;
    error_set(error, ERROR_DATA, "%s", item->name);
    for (int d = 0; d < item->rank; d++) {
        count /= item->dims[d];
        error_append(error, "%s%zu%s", d ? "," : "[", cell / count % item->dims[d] + 1,
                     d + 1 == item->rank ? "]" : "");
    }
    error_at_field(error, "data.%s", error->message);
    error_append(error, " is %g, but a built-in model needs finite numbers", item->values[cell]);
    return false;
}

bool builtin_check_finite(const DataSet *given, Error *error) {
    for (size_t i = 0; i < given->count; i++)
        if (!given->items[i].problem && !check_finite(&given->items[i], error))
            return false;
    return true;
}

static bool has_item(const DataSet *data, const char *name) {
    for (size_t i = 0; i < data->count; i++)
        if (strcmp(data->items[i].name, name) == 0)
            return true;
    return false;
}

bool builtin_check_prediction(const Builtin *builtin, const DataSet *given, Error *error) {
    for (size_t k = 0; k < builtin->n_data; k++) {
        const char *name = builtin->data[k].item.name;
        if (builtin->data[k].is_output_only || !has_item(given, name))
            continue;
        error_set(error, ERROR_DATA, "%s belongs to the fit, and a prediction cannot change it",
                  name);
        for (size_t i = 0, listed = 0; i < builtin->n_data; i++)
            if (builtin->data[i].is_output_only && !builtin->data[i].is_size)
                error_append(error, "%s%s", listed++ ? " and " : "; it takes ",
                             builtin->data[i].item.name);
        return error_at_field(error, "data.%s", name);
    }
    return true;
}

bool builtin_complete_data(const Builtin *builtin, const DataSet *given, Arena *arena,
                           DataSet *complete, Error *error) {
    DataItem *items = ARENA_NEW(arena, DataItem, given->count + builtin->n_data);
    if (!items)
        return out_of_memory(error);
    size_t count = 0;
    for (; count < given->count; count++)
        items[count] = given->items[count];
    for (size_t k = 0; k < builtin->n_data; k++) {
        const DataItem *fallback = &builtin->data[k].item;
        if (fallback->values && !has_item(given, fallback->name))
            items[count++] = *fallback;
    }
    *complete = (DataSet){items, count};
    return true;
}
