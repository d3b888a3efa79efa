#include "util/timestamp.h"

#include <stdio.h>
#include <time.h>

int64_t timestamp_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

const char *timestamp_format(char out[TIMESTAMP_BYTES], int64_t milliseconds) {
    time_t seconds = milliseconds / 1000;
    struct tm parts;
    size_t used = strftime(out, TIMESTAMP_BYTES, "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &parts));
    snprintf(out + used, TIMESTAMP_BYTES - used, ".%03dZ", (int)(milliseconds % 1000));
    return out;
}

double monotonic_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
