/* Stan's JSON data format, to and from DataSet. Results live in the arena, which needs no trap, and
 * borrow nothing from the document. */
#pragma once

#include "base/codec.h"
#include "model/data.h"
#include "spec/document.h"
#include "util/text.h"

/* The same, but a problem is an error, of kind ERROR_INVALID. */
bool data_read_numbers(Arena *, const cJSON *, const char *field, DataItem *, Error *);
/* Fails with the item's problem, if it has one. `field` is the item's own. */
bool data_check_item(const DataItem *, const char *field, ErrorKind, Error *);

/* Reads an object's members: all if `wanted` is NULL, or else those that it names. */
bool data_read_set(Arena *, const cJSON *object, const char *const *wanted, size_t n_wanted,
                   DataSet *, Error *);

/* All of `over`, and whatever else `under` has. The result borrows from both. */
bool data_overlay(Arena *, const DataSet *over, const DataSet *under, DataSet *, Error *);

/* These take no item with a problem. */
void data_write_item(Text *, const char *key, const DataItem *);
void data_write_set(Text *, const char *key, const DataSet *);
bool data_save(const DataSet *, Codec *saved, Error *);
/* Takes one saved set, or two in a row: the first then lies over the second. */
bool data_load(Arena *, const void *bytes, size_t size, DataSet *, Error *);
