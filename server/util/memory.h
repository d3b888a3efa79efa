/* For allocations that have no trap. */
#pragma once

#include "base/error.h"

/* Sets the Error, and returns false. */
static inline bool out_of_memory(Error *error) {
    error_set(error, ERROR_UNAVAILABLE, "the daemon is out of memory");
    return false;
}
