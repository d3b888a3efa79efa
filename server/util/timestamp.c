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

static double seconds_on(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

double monotonic_seconds(void) {
    return seconds_on(CLOCK_MONOTONIC);
}

double thread_cpu_seconds(void) {
    return seconds_on(CLOCK_THREAD_CPUTIME_ID);
}
