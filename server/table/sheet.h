/* The rows of a CSV text, and its header. Everything here throws to the arena's trap. Rows and
 * columns count from 1 in messages, as a spreadsheet shows them: empty rows and titles count. */
#pragma once

#include "table/cell.h"
#include "table/table.h"

#include <csv.h>

typedef struct {
    const char *key; /* from cell_fold */
    size_t column;
} Heading;

typedef struct {
    Arena *arena;
    Bytes text;
    const atomic_bool *stop;

    /* From sheet_find_header. */
    char delimiter;
    size_t header_row; /* 0 if there is none */
    Names headings;
    Heading *by_key; /* sorted */

    struct csv_parser parser;
    LIST(char) letters;
    LIST(Cell) cells;
} Sheet;

/* Call it even after a throw. */
void sheet_close(Sheet *);

/* A name to look for in the header. */
typedef struct {
    const char *key; /* from cell_fold */
    size_t weight;
} Wanted;

/* The header is the row near the top, under the delimiter, with the most weight of wanted names.
 * With none, `headings` are those of the widest row. Reorders `wanted`. */
void sheet_find_header(Sheet *, Wanted *wanted, size_t count);

/* The headings whose key is this one. */
const Heading *sheet_headings_like(const Sheet *, const char *key, size_t *count);

/* Returns whether to go on. It is not called for rows with nothing in them. */
typedef bool RowVisitor(void *context, size_t row, const Cell *cells, size_t count);
/* Visits the rows above and below the header. */
void sheet_visit(Sheet *, RowVisitor *, void *context);

typedef struct {
    size_t row, column; /* row 0 for none; column from 0 */
} Place;

/* `row 3, column 2 ("sales")`, in the arena; NULL if that is full and has no trap. */
const char *place_name(Arena *, Names headings, Place);
/* Throws ERROR_DATA about a cell. */
_Noreturn void sheet_refuse(const Sheet *, Place, const char *format, ...) PRINTF_LIKE(3, 4);
/* Adds "; the table's columns are ...". Returns false. */
bool headings_append(Names headings, Error *);
