/* What the text of one cell means. */
#pragma once

#include "base/arena.h"

/* Has no outer spaces, and a NUL after `length`. */
typedef struct {
    const char *text;
    size_t length;
} Cell;

/* Moves *text past leading spaces, no-break ones too, and returns the length without trailing ones.
 */
size_t cell_trim(const char **text, size_t length);

typedef struct {
    double value;
    char mark;         /* the decimal mark that the spelling shows or implies, or 0 */
    bool is_grouped;   /* the other mark parts thousands, as in 1,234.5 */
    bool is_ambiguous; /* as 1,234 is; `value` takes its mark as the decimal one */
} CellNumber;

/* Also reads TRUE, FALSE and Inf; not NaN, which programs write for a missing value. */
bool cell_number(Cell, CellNumber *);

/* Whether it is a usual way to write "no value", or a spreadsheet's error. */
bool cell_is_missing(const char *text);
/* Whether it is a word such as "Total". */
bool cell_is_total(Cell);

/* These take UTF-8, and an arena with a trap. The first composes accents (NFC). The second also
 * drops differences of case and width, outer spaces and a final period. */
char *cell_compose(Arena *, const char *text);
char *cell_fold(Arena *, const char *text);
