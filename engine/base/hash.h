/* A hash of bytes, for tables in memory. Nothing that is stored depends on it. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* FNV-1a, with its upper half, which is the better mixed, folded into its lower. */
static inline uint64_t hash_text(const char *text, size_t length) {
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ (unsigned char)text[i]) * 0x100000001b3;
    return hash ^ hash >> 32;
}
