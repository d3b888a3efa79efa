/* A CSV table, as spreadsheets save it, bound to the data that a program declares. Requests come
 * here through spec/tabular.h. */
#pragma once

#include "base/arena.h"
#include "model/model.h"
#include "store/job.h"

typedef struct {
    const char *variable;
    Names names;
} Choice;

typedef struct {
    const Choice *items;
    size_t count;
} Choices;

typedef struct {
    Bytes text;
    Choices columns;         /* other variables take the column of their own name */
    Choices levels;          /* labels in order; others are sorted */
    char decimal;            /* '.' or ',', or 0 for whichever the cells show */
    DataSet given;           /* beside the table */
    const DataSet *training; /* or NULL; see spec/tabular.h */
    size_t memory;
    const atomic_bool *stop; /* may be NULL */
} TableRequest;

/* Where in the file each value stood. */
typedef struct TablePlaces TablePlaces;

/* `data` gets the given items, those of the table, and the sizes that count levels. Results live in
 * the arena, which needs no trap, and borrow only from `given`. */
bool table_bind(Arena *, const StanProgram *, const TableRequest *, DataSet *data,
                const TablePlaces **, Error *);

/* Adds to an error from model_check_data the row and column of the value, or for a variable that is
 * missing, the table's headings. NULL places add nothing. Returns false. */
bool table_explain(const TablePlaces *, Error *);
