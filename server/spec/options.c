#include "spec/options.h"

#include "spec/data.h"
#include "spec/fields.h"
#include "util/json.h"

#include <stdio.h>
#include <string.h>

enum { MOST_KEYS = 64, FIELD_SIZE = sizeof((Error *)0)->field };

/* One JSON object as it is read: its keys come from a table and the variants that it brings. */
typedef struct {
    Arena *arena;
    const cJSON *object;
    const char *field;
    void *values;
    const char *keys[MOST_KEYS];
    size_t n_keys;
} Reading;

/* Makes the field of an error from base/option.h absolute. */
static bool place_error(const char *parent, Error *error) {
    char relative[FIELD_SIZE];
    memcpy(relative, error->field, sizeof relative);
    return error_at_field(error, "%s%s%s", parent, *parent && *relative ? "." : "", relative);
}

static bool read_array(Reading *reading, const Option *option, const cJSON *node, const char *field,
                       Error *error) {
    DataItem item;
    if (!data_read_numbers(reading->arena, node, field, &item, error))
        return false;
    size_t rows = item.rank > 0 ? (size_t)item.dims[0] : 1;
    size_t columns = item.rank > 1 ? (size_t)item.dims[1] : 1;
    bool is_vector = option->type == OPTION_VECTOR;
    if (is_vector ? item.rank > 1 : item.rank > 2 || (item.rank < 2 && rows != 1)) {
        error_set(error, ERROR_INVALID, "%s must be a list of %s", field,
                  is_vector ? "numbers" : "rows of numbers");
        return error_at_field(error, "%s", field);
    }
    return (is_vector ? option_set_vector(option, reading->values,
                                          (OptionVector){item.values, rows}, error)
                      : option_set_matrix(option, reading->values,
                                          (OptionMatrix){item.values, rows, columns}, error)) ||
           place_error(reading->field, error);
}

static bool read_text(Reading *reading, const Option *option, const cJSON *node, const char *field,
                      Error *error) {
    if (!field_text(node))
        return field_mismatch(node, field, "a string", error);
    const char *text = arena_printf(reading->arena, "%s", field_text(node));
    if (!text)
        return out_of_memory(error);
    return option_set_text(option, reading->values, text, error) ||
           place_error(reading->field, error);
}

static bool read_object(Arena *, const cJSON *, const OptionsForm *, void *values, Error *);

static bool read_option(Reading *reading, const Option *option, const cJSON *node, Error *error) {
    char field[FIELD_SIZE];
    snprintf(field, sizeof field, "%s%s%s", reading->field, *reading->field ? "." : "",
             option->name);
    double number;
    bool flag;
    switch (option->type) {
    case OPTION_BOOL:
        if (!field_bool(node, field, &flag, error))
            return false;
        option_set_bool(option, reading->values, flag);
        return true;
    case OPTION_INTEGER:
    case OPTION_REAL:
        return field_number(node, field, &number, error) &&
               (option_set_number(option, reading->values, number, error) ||
                place_error(reading->field, error));
    case OPTION_CHOICE:
    case OPTION_STRING:
        return read_text(reading, option, node, field, error);
    case OPTION_VECTOR:
    case OPTION_MATRIX:
        return read_array(reading, option, node, field, error);
    case OPTION_OBJECT:
        break;
    }
    return read_object(reading->arena, node,
                       &(OptionsForm){.table = option->fields, .field = field},
                       option_place(option, reading->values), error);
}

static bool read_table(Reading *reading, const OptionTable *table, Error *error) {
    for (const Option *option = table->options; option < table->options + table->count; option++) {
        if (reading->n_keys < MOST_KEYS)
            reading->keys[reading->n_keys++] = option->name;
        const cJSON *node = field_member(reading->object, option->name);
        if (node && !read_option(reading, option, node, error))
            return false;
        const OptionTable *variant = option_variant(option, reading->values);
        if (variant && !read_table(reading, variant, error))
            return false;
    }
    return true;
}

static bool has_key(const OptionTable *table, const char *key) {
    for (size_t i = 0; table && i < table->count; i++)
        if (strcmp(table->options[i].name, key) == 0)
            return true;
    return false;
}

/* A key may be unknown only because another choice was made, as `step_size` is for nuts. */
static void hint_at_choice(const OptionTable *table, const char *key, Error *error) {
    for (const Option *option = table->options; option < table->options + table->count; option++) {
        size_t n_hinted = 0;
        for (size_t c = 0; c < option->n_choices; c++) {
            if (!has_key(option->choices[c].variant, key))
                continue;
            if (n_hinted++ == 0)
                error_append(error, " (it goes with \"%s\": ", option->name);
            error_append(error, "%s\"%s\"", n_hinted > 1 ? " or " : "", option->choices[c].name);
        }
        if (n_hinted > 0)
            error_append(error, ")");
    }
}

static bool read_object(Arena *arena, const cJSON *object, const OptionsForm *form, void *values,
                        Error *error) {
    Reading reading = {.arena = arena, .object = object, .field = form->field, .values = values};
    for (size_t i = 0; i < form->n_other_keys; i++)
        reading.keys[reading.n_keys++] = form->other_keys[i];
    if (!field_object(object, form->field, error) || !read_table(&reading, form->table, error))
        return false;
    if (field_check_keys(object, form->field, reading.keys, reading.n_keys, error))
        return true;
    const char *dot = strrchr(error->field, '.');
    hint_at_choice(form->table, dot ? dot + 1 : error->field, error);
    return false;
}

bool options_read(Arena *arena, const cJSON *object, const OptionsForm *form, void *values,
                  Error *error) {
    option_defaults(form->table, values);
    if (object && !read_object(arena, object, form, values, error))
        return false;
    return option_check(form->table, values, error) || place_error(form->field, error);
}

static void write_option(Text *out, const Option *option, const void *place) {
    const OptionVector *vector = place;
    const OptionMatrix *matrix = place;
    switch (option->type) {
    case OPTION_BOOL:
        json_bool(out, option->name, *(const bool *)place);
        break;
    case OPTION_INTEGER:
        /* A default below the range leaves the choice to the sampler. */
        if (option->min < option->max && (double)*(const int64_t *)place < option->min)
            json_raw(out, option->name, NULL);
        else
            json_integer(out, option->name, *(const int64_t *)place);
        break;
    case OPTION_REAL:
        json_number(out, option->name, *(const double *)place);
        break;
    case OPTION_CHOICE:
        json_string(out, option->name, option->choices[*(const int *)place].name);
        break;
    case OPTION_STRING:
        json_string(out, option->name, *(const char *const *)place);
        break;
    case OPTION_VECTOR:
        json_numbers(out, option->name, vector->values, vector->count);
        break;
    case OPTION_MATRIX:
        json_begin_array(out, option->name);
        for (size_t row = 0; row < matrix->rows; row++)
            json_numbers(out, NULL, matrix->values + row * matrix->columns, matrix->columns);
        json_end_array(out);
        break;
    case OPTION_OBJECT:
        json_begin_object(out, option->name);
        options_write(out, option->fields, place);
        json_end_object(out);
        break;
    }
}

void options_write(Text *out, const OptionTable *table, const void *values) {
    for (const Option *option = table->options; option < table->options + table->count; option++) {
        if (option_is_set(option, values))
            write_option(out, option, option_place(option, values));
        const OptionTable *variant = option_variant(option, values);
        if (variant)
            options_write(out, variant, values);
    }
}
