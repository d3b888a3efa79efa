#include "base/option.h"

#include "base/suggest.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define FIELD(Type, option, values) (*(Type *)option_place(option, values))

/* Past this, a double no longer holds every integer. */
#define EXACT_INTEGERS 0x1p53

static void set_choice(const Option *option, void *values, int choice) {
    FIELD(int, option, values) = choice;
    if (option->choices[choice].variant)
        option_defaults(option->choices[choice].variant, values);
}

static void set_default(const Option *option, void *values) {
    switch (option->type) {
    case OPTION_BOOL:
        FIELD(bool, option, values) = option->fallback != 0;
        break;
    case OPTION_INTEGER:
        FIELD(int64_t, option, values) = (int64_t)option->fallback;
        break;
    case OPTION_REAL:
        FIELD(double, option, values) = option->fallback;
        break;
    case OPTION_CHOICE:
        set_choice(option, values, (int)option->fallback);
        break;
    case OPTION_STRING:
        FIELD(const char *, option, values) = NULL;
        break;
    case OPTION_VECTOR:
        FIELD(OptionVector, option, values) = (OptionVector){0};
        break;
    case OPTION_MATRIX:
        FIELD(OptionMatrix, option, values) = (OptionMatrix){0};
        break;
    case OPTION_OBJECT:
        option_defaults(option->fields, option_place(option, values));
        break;
    }
}

void option_defaults(const OptionTable *table, void *values) {
    for (size_t i = 0; i < table->count; i++)
        set_default(&table->options[i], values);
}

const OptionTable *option_variant(const Option *option, const void *values) {
    if (option->type != OPTION_CHOICE)
        return NULL;
    return option->choices[FIELD(int, option, values)].variant;
}

bool option_is_set(const Option *option, const void *values) {
    switch (option->type) {
    case OPTION_REAL:
        return !isnan(FIELD(double, option, values));
    case OPTION_STRING:
        return FIELD(const char *, option, values) != NULL;
    case OPTION_VECTOR:
        return FIELD(OptionVector, option, values).values != NULL;
    case OPTION_MATRIX:
        return FIELD(OptionMatrix, option, values).values != NULL;
    default:
        return true;
    }
}

/* `place` names the option, or one of its elements. */
static bool check_range(const Option *option, const char *place, double value, Error *error) {
    bool bounded = option->min != 0 || option->max != 0;
    const char *relation = NULL;
    double bound = 0;
    if (bounded && (option->above_min ? value <= option->min : value < option->min)) {
        relation = option->above_min ? "above" : "at least";
        bound = option->min;
    } else if (bounded && (option->below_max ? value >= option->max : value > option->max)) {
        relation = option->below_max ? "below" : "at most";
        bound = option->max;
    }
    if (!isfinite(value))
        error_set(error, ERROR_INVALID, "%s must be a finite number", place);
    else if (relation)
        error_set(error, ERROR_INVALID, "%s must be %s %.15g, but is %.15g", place, relation, bound,
                  value);
    else
        return true;
    return error_at_field(error, "%s", place);
}

void option_set_bool(const Option *option, void *values, bool value) {
    FIELD(bool, option, values) = value;
}

bool option_set_number(const Option *option, void *values, double value, Error *error) {
    if (!check_range(option, option->name, value, error))
        return false;
    if (option->type == OPTION_REAL) {
        FIELD(double, option, values) = value;
        return true;
    }
    if (value != floor(value) || fabs(value) > EXACT_INTEGERS) {
        error_set(error, ERROR_INVALID, "%s must be an integer, but is %.15g", option->name, value);
        return error_at_field(error, "%s", option->name);
    }
    FIELD(int64_t, option, values) = (int64_t)value;
    return true;
}

bool option_set_text(const Option *option, void *values, const char *text, Error *error) {
    if (option->type == OPTION_STRING) {
        FIELD(const char *, option, values) = text;
        return true;
    }
    Suggestion suggestion = {.word = text};
    for (size_t i = 0; i < option->n_choices; i++) {
        if (strcmp(text, option->choices[i].name) == 0) {
            set_choice(option, values, (int)i);
            return true;
        }
        suggestion_offer(&suggestion, option->choices[i].name);
    }
    error_set(error, ERROR_INVALID, "%s must be one of", option->name);
    for (size_t i = 0; i < option->n_choices; i++)
        error_append(error, "%s \"%s\"", i ? "," : "", option->choices[i].name);
    if (suggestion.best)
        error_append(error, "; did you mean \"%s\"?", suggestion.best);
    return error_at_field(error, "%s", option->name);
}

bool option_set_vector(const Option *option, void *values, OptionVector vector, Error *error) {
    char place[sizeof error->field];
    for (size_t i = 0; i < vector.count; i++) {
        if (check_range(option, option->name, vector.values[i], error))
            continue;
        snprintf(place, sizeof place, "%s[%zu]", option->name, i + 1);
        return check_range(option, place, vector.values[i], error);
    }
    FIELD(OptionVector, option, values) = vector;
    return true;
}

bool option_set_matrix(const Option *option, void *values, OptionMatrix matrix, Error *error) {
    char place[sizeof error->field];
    for (size_t i = 0; i < matrix.rows * matrix.columns; i++) {
        if (check_range(option, option->name, matrix.values[i], error))
            continue;
        snprintf(place, sizeof place, "%s[%zu,%zu]", option->name, i / matrix.columns + 1,
                 i % matrix.columns + 1);
        return check_range(option, place, matrix.values[i], error);
    }
    FIELD(OptionMatrix, option, values) = matrix;
    return true;
}

static bool check_one(const Option *option, void *values, Error *error) {
    if (option->required && !option_is_set(option, values)) {
        error_set(error, ERROR_INVALID, "%s is required", option->name);
        return error_at_field(error, "%s", option->name);
    }
    const OptionTable *variant = option_variant(option, values);
    if (variant)
        return option_check(variant, values, error);
    if (option->type != OPTION_OBJECT ||
        option_check(option->fields, option_place(option, values), error))
        return true;
    char inner[sizeof error->field];
    memcpy(inner, error->field, sizeof inner);
    return error_at_field(error, "%s%s%s", option->name, inner[0] ? "." : "", inner);
}

bool option_check(const OptionTable *table, void *values, Error *error) {
    for (size_t i = 0; i < table->count; i++)
        if (!check_one(&table->options[i], values, error))
            return false;
    return !table->check || table->check(values, error);
}
