/* Settings structs to and from JSON, by the tables of base/option.h. */
#pragma once

#include "base/option.h"
#include "spec/document.h"
#include "util/text.h"

typedef struct {
    const OptionTable *table;
    const char *field;             /* the object's place in the request, or "" */
    const char *const *other_keys; /* which the caller reads itself */
    size_t n_other_keys;
} OptionsForm;

/* Fills `values` with the defaults, then from the object (which may be NULL), and checks them.
 * Strings and lists are copied into the arena. */
bool options_read(Arena *, const cJSON *object, const OptionsForm *, void *values, Error *);

/* Writes the options that are set, as members of an object that is already open. */
void options_write(Text *, const OptionTable *, const void *values);
