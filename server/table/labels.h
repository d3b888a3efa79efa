/* The labels that a table gives to a model's results. */
#pragma once

#include "store/results.h"

/* Fills the layout's `labelled`. A dimension has labels if it is declared with the size K of
 * `int<lower=1, upper=K> group`, or max(group), where `group` came from text; or with the width of
 * a matrix that came from columns. They are copied into the arena. False for want of memory. */
bool labels_attach(Arena *, const StanProgram *, const DataSet *, JobLayout *);
