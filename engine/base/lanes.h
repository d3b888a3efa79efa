/* For .simd.c files: the widest vector of the instruction set being compiled. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#ifdef __x86_64__
#include <immintrin.h>
#endif

#if defined(__AVX512F__)
#define LANE_COUNT 8
#elif defined(__AVX2__)
#define LANE_COUNT 4
#else
#define LANE_COUNT 2
#endif

typedef double Lanes __attribute__((vector_size(LANE_COUNT * sizeof(double))));
typedef int64_t LaneMask __attribute__((vector_size(sizeof(Lanes))));

static inline Lanes lanes_choose(LaneMask mask, Lanes a, Lanes b) {
#if defined(__x86_64__) && LANE_COUNT == 2 /* gcc 12 crashes on the general form for SSE2 */
    return _mm_or_pd(_mm_and_pd((Lanes)mask, a), _mm_andnot_pd((Lanes)mask, b));
#else
    return (Lanes)(((LaneMask)a & mask) | ((LaneMask)b & ~mask));
#endif
}

static inline Lanes lanes_abs(Lanes x) {
    return (Lanes)((LaneMask)x & INT64_MAX);
}

static inline Lanes lanes_load(const double *from) {
    Lanes x;
    memcpy(&x, from, sizeof x);
    return x;
}

static inline void lanes_store(double *to, Lanes x) {
    memcpy(to, &x, sizeof x);
}

/* True in the first `count` lanes. */
static inline LaneMask lanes_first(int64_t count) {
    static const double numbers[] = {0, 1, 2, 3, 4, 5, 6, 7};
    return lanes_load(numbers) < (double)count;
}

static inline bool lanes_differ(Lanes a, Lanes b) {
#if LANE_COUNT == 8
    return _mm512_cmpneq_pd_mask(a, b);
#elif LANE_COUNT == 4
    return _mm256_movemask_pd((Lanes)(a != b));
#else
    return a[0] != b[0] || a[1] != b[1];
#endif
}

static inline double lanes_sum(Lanes x) {
#if LANE_COUNT == 8
    return _mm512_reduce_add_pd(x);
#elif LANE_COUNT == 4
    return (x[0] + x[2]) + (x[1] + x[3]);
#else
    return x[0] + x[1];
#endif
}

static inline double lanes_max(Lanes x) {
    double largest = x[0];
    for (int i = 1; i < LANE_COUNT; i++)
        largest = x[i] > largest ? x[i] : largest;
    return largest;
}
