#include "base/error.h"

#include <stdio.h>
#include <string.h>

bool error_vset(Error *error, ErrorKind kind, const char *format, va_list arguments) {
    error->kind = kind;
    error->cause = CAUSE_OTHER;
    error->position = (Position){0};
    error->field[0] = '\0';
    vsnprintf(error->message, sizeof error->message, format, arguments);
    return false;
}

bool error_set(Error *error, ErrorKind kind, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    error_vset(error, kind, format, arguments);
    va_end(arguments);
    return false;
}

bool error_at_field(Error *error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->field, sizeof error->field, format, arguments);
    va_end(arguments);
    return false;
}

bool error_append(Error *error, const char *format, ...) {
    size_t used = strlen(error->message);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message + used, sizeof error->message - used, format, arguments);
    va_end(arguments);
    return false;
}

bool error_prepend(Error *error, const char *format, ...) {
    char rest[sizeof error->message];
    memcpy(rest, error->message, sizeof rest);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    return error_append(error, "%s", rest);
}

void trap_throw(Trap *trap, ErrorKind kind, Position position, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    error_vset(trap->error, kind, format, arguments);
    va_end(arguments);
    trap->error->position = position;
    trap_rethrow(trap);
}

void trap_rethrow(Trap *trap) {
    longjmp(trap->jump, 1);
}
