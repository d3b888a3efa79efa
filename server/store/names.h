/* Lists of names in stored records. */
#pragma once

#include "base/arena.h"
#include "base/codec.h"
#include "model/data.h"

/* Returns `names` when saving, and when loading, what was saved, in the arena. */
Names record_names(Codec *, Arena *, Names names);
