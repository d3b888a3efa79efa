/* New data laid over the data of a fit, whose labels it keeps. Results borrow from the arguments,
 * and otherwise live in the arena, which needs no trap. */
#pragma once

#include "table/table.h"

/* `fresh` holds only what the program declares. A size that it leaves out, but that one of its
 * variables is declared with, is left out of the result too, and so is inferred again. */
bool overlay_data(Arena *, const StanProgram *, const DataSet *fitted, const DataSet *fresh,
                  DataSet *result, Error *);

/* The labels that a variable had in the fit, or that another with the same K had; or NULL. */
const Names *overlay_levels(Statements declarations, const DataSet *fitted, const char *variable);
