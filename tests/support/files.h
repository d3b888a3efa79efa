/* Files of the repository, by paths from its root, where tests run. */
#pragma once

#include "base/arena.h"

/* The whole file as a string. The test fails if it cannot be read. */
char *file_text(Arena *, const char *path);

/* With all that is in it. */
void remove_folder(const char *path);
