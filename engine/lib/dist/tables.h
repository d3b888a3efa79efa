/* The rows that are written out in full, by file. */
#pragma once

#include "lib/library.h"

extern const Functions GLM_ROWS;
