/* Writes JSON into a Text, always as valid UTF-8, and places the commas. `key` names the member
 * inside an object; it is NULL inside an array and at the top. cJSON only reads here: it prints
 * about one double in eight with its last bit changed, and cannot stream. */
#pragma once

#include "util/text.h"

#include <stdint.h>

void json_begin_object(Text *, const char *key);
void json_end_object(Text *);
void json_begin_array(Text *, const char *key);
void json_end_array(Text *);

/* NULL becomes null. */
void json_string(Text *, const char *key, const char *value);
void json_strings(Text *, const char *key, const char *const *values, size_t count);
void json_bool(Text *, const char *key, bool value);
void json_integer(Text *, const char *key, int64_t value);
/* Exact; what is not finite becomes "NaN", "Inf" or "-Inf". */
void json_number(Text *, const char *key, double value);
void json_numbers(Text *, const char *key, const double *values, size_t count);
/* As json_number, but NaN means undefined and becomes null. */
void json_statistic(Text *, const char *key, double value);
/* A value that is JSON already. NULL becomes null. */
void json_raw(Text *, const char *key, const char *json);
