/* What people bring from R, Python, C and BUGS, and what Stan wants in its place. The advice ends a
 * message about a program that is wrong anyway; it is "" if there is none. */
#pragma once

#include "base/arena.h"

typedef enum { HABIT_SYNTAX, HABIT_FUNCTION, HABIT_DISTRIBUTION } HabitKind;

const char *habit_advice(Arena *, HabitKind, const char *spelling);
