#pragma once

#include <stdbool.h>

/* Receives what print() writes, a line a call, from any thread that uses the model. Once it
 * returns false, because the log is full, printing costs nothing more. */
typedef struct {
    bool (*write)(void *context, const char *line);
    void *context;
} Printer;
