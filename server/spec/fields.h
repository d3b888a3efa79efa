/* Typed values out of a document. Spelling is lenient: as R writes it, a list of one stands for its
 * element. `field` is the value's place in the request, for errors. */
#pragma once

#include "model/data.h"
#include "spec/document.h"

/* NULL if the member is absent or null, or the object is NULL. */
const cJSON *field_member(const cJSON *object, const char *key);
/* Fails with "FIELD must be WANTED, but is KIND". */
bool field_mismatch(const cJSON *, const char *field, const char *wanted, Error *);

/* The string that a value spells, or NULL. */
const char *field_text(const cJSON *);
bool field_number(const cJSON *, const char *field, double *, Error *);
bool field_bool(const cJSON *, const char *field, bool *, Error *);
/* A list of strings, which it borrows. */
bool field_names(Arena *, const cJSON *, const char *field, Names *, Error *);
/* Also takes `[]`, which is how R and PHP write an empty object. */
bool field_object(const cJSON *, const char *field, Error *);

/* Fails on a member that is not known, and suggests the nearest that is. `field` may be "". */
bool field_check_keys(const cJSON *object, const char *field, const char *const *known,
                      size_t count, Error *);
