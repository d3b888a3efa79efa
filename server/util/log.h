/* The daemon's log: a line an event, on standard error, with the time and a level. The whole
 * message is escaped, so users' text may be passed as it is. Thread-safe. */
#pragma once

#include "base/macros.h"

void log_info(const char *format, ...) PRINTF_LIKE(1, 2);
void log_error(const char *format, ...) PRINTF_LIKE(1, 2);
