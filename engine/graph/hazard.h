/* What an ODE's step could pass over between the switches; each is worse than the one before. */
#pragma once

typedef enum {
    HAZARD_NONE,
    HAZARD_KINKS, /* jumps or kinks that the states bring on */
    HAZARD_DRIFT  /* anything, since some output depends on t */
} Hazard;
