/* New data laid over the data of a fit. */
#pragma once

#include "model/model.h"
#include "spec/document.h"

/* `fresh` holds only what the program declares. A size that it leaves out, but that one of its
 * variables is declared with, is left out of the result too, and so is inferred again. The result
 * borrows from both sets; its list of items lives in the arena, which needs no trap. */
bool overlay_data(Arena *, const StanProgram *, const DataSet *fitted, const DataSet *fresh,
                  DataSet *result, Error *);

/* NULL if the set has no item of that name. */
const DataItem *overlay_find(const DataSet *, const char *name);
