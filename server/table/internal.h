/* What the stages of table_bind share. They throw to the trap that both arenas have. */
#pragma once

#include "table/declared.h"
#include "table/levels.h"

/* A variable, and the columns that fill it. */
typedef struct {
    const Declaration *declaration;
    const char *name;
    int rank;
    size_t *columns, n_columns;
    Levels *levels;      /* NULL if it takes no text */
    LIST(double) values; /* row after row, in the lasting arena */
} Binding;

/* From this index on, values stood in consecutive rows from this one. */
typedef struct {
    size_t index, row;
} RowRun;

typedef struct {
    const TableRequest *request;
    Statements declarations;
    Arena *lasting, scratch;
    Sheet sheet;
    LIST(Binding) bindings;
    LIST(Levels *) all_levels;
    LIST(RowRun) runs; /* in the lasting arena */
    size_t n_rows;
} Table;

/* Finds the header, and makes the bindings. */
void table_plan(Table *);
/* Fills their values; text gets codes from levels_code. */
void table_read_values(Table *);
