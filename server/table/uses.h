/* What a program does with the variables whose values are the codes of labels. */
#pragma once

#include "lang/ast.h"
#include "model/data.h"
#include "table/table.h"

typedef struct {
    const DataItem *codes; /* NULL if it is no data with labels */
    bool is_read;
    bool is_ranked; /* as a number or an ordered category, so that its labels' order matters */
    /* Codes that index each dimension, as in p[group] or p[group[n]]: those of most labels. */
    const DataItem *indexes[MAX_RANK];
} Use;

typedef struct {
    Use *by_slot;
    /* If not NULL, two sets of codes index this variable but number their labels differently. */
    const Symbol *confused;
    const DataItem *rivals[2];
} Uses;

/* False if memory runs out. */
bool uses_find(Arena *, const StanProgram *, const DataSet *, Uses *);

/* Refuses data that leave a variable confused, or ranked by the alphabet. */
bool uses_check(Arena *, const StanProgram *, const TableRequest *, const DataSet *, Error *);
