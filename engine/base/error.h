/* What went wrong and where. The caller owns an Error; fallible functions fill it. */
#pragma once

#include "base/macros.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>

typedef enum {
    ERROR_NONE,
    ERROR_MALFORMED,   /* not JSON, not multipart */
    ERROR_INVALID,     /* a wrong setting or argument */
    ERROR_PROGRAM,     /* a Stan program that does not parse or check */
    ERROR_UNSUPPORTED, /* valid Stan that uses a feature left out */
    ERROR_DATA,        /* data or initial values that break their declaration */
    ERROR_REJECTED,    /* a program rejected a point: a failed check, or reject() */
    ERROR_RUNTIME,     /* a program cannot go on: a bad index or size, or fatal_error() */
    ERROR_START,       /* no start point with a finite density */
    ERROR_LIMIT,       /* past a stated limit on memory, depth or size */
    ERROR_STOPPED,     /* the stop flag was raised */
    ERROR_UNAUTHORIZED,
    ERROR_FORBIDDEN,
    ERROR_NOT_FOUND,
    ERROR_METHOD,
    ERROR_CONFLICT,
    ERROR_TOO_LARGE,
    ERROR_BUSY,
    ERROR_UNAVAILABLE,
    ERROR_DISK_FULL,
    ERROR_INTERNAL,
    ERROR_KIND_COUNT
} ErrorKind;

/* A place in a Stan program, counted from 1. Line 0 means none. */
typedef struct {
    int line, column;
} Position;

/* For the few callers that must tell apart errors of one kind. It is neither shown nor stored. */
typedef enum {
    CAUSE_OTHER,
    CAUSE_BUDGET,   /* ERROR_LIMIT: an arena's budget ran out */
    CAUSE_ABSENT,   /* ERROR_DATA: the variable was not given */
    CAUSE_DATABASE, /* ERROR_UNAVAILABLE: the database is, and not memory, say */
} ErrorCause;

typedef struct {
    ErrorKind kind;
    ErrorCause cause;
    Position position;
    char field[128]; /* a place in the request, such as "data.y[2]"; may be empty */
    char message[768];
} Error;

/* Whether the program itself failed, at this point or for good, and not a limit or the machine. */
static inline bool error_is_programs(const Error *error) {
    return error->kind == ERROR_REJECTED || error->kind == ERROR_RUNTIME;
}

/* These return false, for `return error_set(...)`. They clear the cause, position and field. */
bool error_set(Error *, ErrorKind, const char *format, ...) PRINTF_LIKE(3, 4);
bool error_vset(Error *, ErrorKind, const char *format, va_list) PRINTF_LIKE(3, 0);

/* These add to an error that is set, and also return false. */
bool error_at_field(Error *, const char *format, ...) PRINTF_LIKE(2, 3);
bool error_append(Error *, const char *format, ...) PRINTF_LIKE(2, 3);
bool error_prepend(Error *, const char *format, ...) PRINTF_LIKE(2, 3);

/* For a failed allocation that has no trap: the machine's fault, not the request's. */
static inline bool out_of_memory(Error *error) {
    error_set(error, ERROR_UNAVAILABLE, "the daemon is out of memory");
    return false;
}

/* A non-local exit, for passes that own only arena memory: `if (setjmp(trap.jump)) ...`. */
typedef struct {
    jmp_buf jump;
    Error *error;
} Trap;

_Noreturn void trap_throw(Trap *, ErrorKind, Position, const char *format, ...) PRINTF_LIKE(4, 5);
/* Leaves with the error that is already in trap->error. */
_Noreturn void trap_rethrow(Trap *);
