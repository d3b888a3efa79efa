/* Text as the integers 1, 2, ... Everything here throws to the trap of the sheet's arena. */
#pragma once

#include "table/sheet.h"

typedef struct Level Level;
typedef struct LevelSlot LevelSlot;

/* Shared by the variables that have one `upper=K`, so that a label has one code in all of them. */
typedef struct {
    const Symbol *size;        /* that K, or NULL */
    const char *variable;      /* the first of them */
    bool is_fixed, is_trained; /* its labels were listed; by the training job */
    LevelSlot *slots;          /* every spelling that has been seen, by its hash */
    size_t n_slots, n_spellings;
    LIST(Level) list;
    size_t n_texts, n_numbers;
    Place first_number;
} Levels;

/* Takes these labels, in this order, and no others. */
void levels_fix(Levels *, Sheet *, Names labels);
/* The code of a cell's text, which stands until levels_finish. */
int levels_code(Levels *, Sheet *, Cell, Place);
/* Returns the labels, in `lasting`, or none if the cells were numbers. Code c becomes (*recode)[c].
 */
Names levels_finish(Levels *, Sheet *, Arena *lasting, const int **recode);
