/* The data of a request for a prediction. */
#pragma once

#include "spec/input.h"

/* As input_read_given, with a `training` set. Besides, JSON may spell that set's labels; and for a
 * built-in, only what leaves its posterior alone may be given, and a table fills X_new from the
 * columns that X had. */
bool new_data_read(Arena *, Arena *scratch, const cJSON *root, Bytes part, const SpecLimits *,
                   GivenData *, Error *);
