/* Data as the user gave it, before it meets a declaration. */
#pragma once

#include <stddef.h>
#include <string.h>

typedef struct {
    const char *const *items;
    size_t count;
} Names;

typedef struct {
    const char *name;
    int rank;             /* 0 for a bare number; `[]` has rank 1 and dims {0} */
    const int *dims;      /* as JSON nests them */
    const double *values; /* last index fastest; any NaN is the plain NAN */
    /* Why this is no rectangular array of numbers, or NULL. It is an error only if a program
     * declares the name. For example "is null; ..." at "[2]". */
    const char *problem, *problem_index;
    /* From a table: its columns' headings; and if they held text, the labels of the values 1, 2 and
     * so on. They are stored with the values, and mean nothing to a model. */
    Names columns, levels;
} DataItem;

typedef struct {
    const DataItem *items;
    size_t count;
} DataSet;

/* NULL if there is none, or no set. */
static inline const DataItem *data_named(const DataSet *set, const char *name) {
    for (size_t i = 0; set && i < set->count; i++)
        if (strcmp(set->items[i].name, name) == 0)
            return &set->items[i];
    return NULL;
}
