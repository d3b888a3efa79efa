/* Tables that describe the fields of a settings struct, so that one piece of code can read, check
 * and print them all. To read an object into `table->size` zeroed bytes:
 *
 *   1. option_defaults();
 *   2. for each option in turn, store the given value, if any, with option_set_*(). After an
 *      OPTION_CHOICE, do the same for the table that option_variant() returns: its options are
 *      further keys of the same object. For an OPTION_OBJECT do step 2 on `fields`, at
 *      option_place(). A key that none of these tables has is unknown;
 *   3. option_check(), once, on the outermost table.
 *
 * To print, walk the same way and leave out what option_is_set() denies.
 * Errors are ERROR_INVALID. Their field is relative ("max_depth", "proposal.scale[2]"): a setter
 * names its option, and option_check gives the path from the table that it was called on. */
#pragma once

#include "base/error.h"

#include <math.h>
#include <stddef.h>
#include <stdint.h>

/* With the C type of the field. */
typedef enum {
    OPTION_BOOL,    /* bool */
    OPTION_INTEGER, /* int64_t */
    OPTION_REAL,    /* double; NaN when not set */
    OPTION_CHOICE,  /* int, or an enum: an index into `choices`, given by name */
    OPTION_STRING,  /* const char *; NULL when not set */
    OPTION_VECTOR,  /* OptionVector, from a list of numbers or one bare number */
    OPTION_MATRIX,  /* OptionMatrix, from a list of rows */
    OPTION_OBJECT,  /* the struct that `fields` describes */
} OptionType;

typedef struct {
    const double *values; /* NULL when not set */
    size_t count;
} OptionVector;

typedef struct {
    const double *values; /* row after row; NULL when not set */
    size_t rows, columns;
} OptionMatrix;

typedef struct OptionTable OptionTable;

typedef struct {
    const char *name;
    const OptionTable *variant; /* options of the same struct that this choice brings; or NULL */
    const void *data;           /* for the table's owner */
} OptionChoice;

typedef struct {
    const char *name;
    OptionType type;
    size_t offset;
    double fallback; /* the default of a bool, integer, real (NAN for none) or choice */
    /* The range of a number, or of each element; both zero means any finite value. */
    double min, max;
    bool above_min, below_max; /* that end is excluded */
    bool required;             /* for the types that can be unset */
    const OptionChoice *choices;
    size_t n_choices;
    const OptionTable *fields;
    const char *help;
} Option;

/* In an Option's initialiser: the range of numbers above zero. */
#define OPTION_POSITIVE .max = INFINITY, .above_min = true, .below_max = true

struct OptionTable {
    const Option *options;
    size_t count;
    size_t size; /* of the struct; a variant's is no larger than that of the table that brings it */
    /* Checks that span options, and defaults that depend on other options; may be NULL. It sets
     * the Error's field, relative to this table. */
    bool (*check)(void *values, Error *);
};

/* In all of these, `values` is the struct that the option's own table describes. */
static inline void *option_place(const Option *option, const void *values) {
    return (char *)values + option->offset;
}

/* Also of nested objects, and of the variants that the default choices bring. */
void option_defaults(const OptionTable *, void *values);
/* The table that the option's present choice brings, or NULL; NULL for other types. */
const OptionTable *option_variant(const Option *, const void *values);
bool option_is_set(const Option *, const void *values);

void option_set_bool(const Option *, void *values, bool);
/* For integers and reals. */
bool option_set_number(const Option *, void *values, double, Error *);
/* For strings, which it borrows, and choices, whose variant it gives its defaults. */
bool option_set_text(const Option *, void *values, const char *, Error *);
/* These borrow the numbers. */
bool option_set_vector(const Option *, void *values, OptionVector, Error *);
bool option_set_matrix(const Option *, void *values, OptionMatrix, Error *);

/* Required options and every `check`, through variants and nested objects. */
bool option_check(const OptionTable *, void *values, Error *);
