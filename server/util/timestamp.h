/* Clocks. */
#pragma once

#include <stdint.h>

enum { TIMESTAMP_BYTES = 32 };

/* Milliseconds since 1970. */
int64_t timestamp_now(void);
/* RFC 3339 in UTC, such as 2024-05-01T09:30:00.250Z. Returns `out`. */
const char *timestamp_format(char out[TIMESTAMP_BYTES], int64_t milliseconds);

/* Seconds on a clock that never jumps, for deadlines. */
double monotonic_seconds(void);
double thread_cpu_seconds(void);
