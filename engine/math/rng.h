/* Random streams. An Rng is plain data: copy it to save it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t state[4];
} Rng;

/* Streams that differ in seed or number are independent. */
Rng rng_stream(uint64_t seed, uint64_t number);

uint64_t rng_bits(Rng *);
/* In the open interval (0, 1). */
double rng_uniform(Rng *);
double rng_normal(Rng *);

/* True with probability min(1, part / whole); false if both are zero. */
static inline bool rng_chance(Rng *rng, double part, double whole) {
    return rng_uniform(rng) * whole < part;
}
