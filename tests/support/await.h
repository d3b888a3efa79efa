/* Waiting for what another thread or process is to do. */
#pragma once

#include "base/macros.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <unistd.h>

#include <cmocka.h>

static inline void await_next_look(unsigned looks, const char *condition) {
    if (looks == 12000)
        fail_msg("not true after a minute: %s", condition);
    usleep(MIN(200 * (looks + 1), 5000));
}

/* Returns once the condition holds, or fails the test. */
#define AWAIT(condition)                              \
    for (unsigned looks_ = 0; !(condition); looks_++) \
    await_next_look(looks_, #condition)
