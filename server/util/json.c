#include "util/json.h"

#include <inttypes.h>
#include <math.h>

static void add_quoted(Text *out, const char *string) {
    text_add_char(out, '"');
    text_add_escaped(out, string);
    text_add_char(out, '"');
}

static void begin_value(Text *out, const char *key) {
    if (out->length > 0 && out->bytes[out->length - 1] != '[' && out->bytes[out->length - 1] != '{')
        text_add_char(out, ',');
    if (key) {
        add_quoted(out, key);
        text_add_char(out, ':');
    }
}

void json_raw(Text *out, const char *key, const char *json) {
    begin_value(out, key);
    text_add(out, json ? json : "null");
}

void json_begin_object(Text *out, const char *key) {
    json_raw(out, key, "{");
}

void json_end_object(Text *out) {
    text_add_char(out, '}');
}

void json_begin_array(Text *out, const char *key) {
    json_raw(out, key, "[");
}

void json_end_array(Text *out) {
    text_add_char(out, ']');
}

void json_string(Text *out, const char *key, const char *value) {
    begin_value(out, key);
    if (value)
        add_quoted(out, value);
    else
        text_add(out, "null");
}

void json_strings(Text *out, const char *key, const char *const *values, size_t count) {
    json_begin_array(out, key);
    for (size_t i = 0; i < count; i++)
        json_string(out, NULL, values[i]);
    json_end_array(out);
}

void json_bool(Text *out, const char *key, bool value) {
    json_raw(out, key, value ? "true" : "false");
}

void json_integer(Text *out, const char *key, int64_t value) {
    begin_value(out, key);
    if (fabs((double)value) < 1e15) /* the quicker way, where a double is exact */
        text_add_number(out, (double)value);
    else
        text_printf(out, "%" PRId64, value);
}

void json_number(Text *out, const char *key, double value) {
    begin_value(out, key);
    text_add_numbers(out, &value, 1, '"');
}

void json_numbers(Text *out, const char *key, const double *values, size_t count) {
    json_begin_array(out, key);
    text_add_numbers(out, values, count, '"');
    json_end_array(out);
}

void json_statistic(Text *out, const char *key, double value) {
    if (isnan(value))
        json_raw(out, key, NULL);
    else
        json_number(out, key, value);
}
