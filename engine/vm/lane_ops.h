/* The kernel operations on vectors, with glibc's vector libm on x86-64. */
#pragma once

#include "base/lanes.h"
#include "graph/op.h"

#include <math.h>

/* The names follow the x86-64 vector function ABI. */
#if defined(__AVX512F__)
#define VECTOR_SYMBOL(arguments, name) "_ZGVeN8" #arguments "_" #name
#define VECTOR_SQRT _mm512_sqrt_pd
#elif defined(__AVX2__)
#define VECTOR_SYMBOL(arguments, name) "_ZGVdN4" #arguments "_" #name
#define VECTOR_SQRT _mm256_sqrt_pd
#elif defined(__x86_64__)
#define VECTOR_SYMBOL(arguments, name) "_ZGVbN2" #arguments "_" #name
#define VECTOR_SQRT _mm_sqrt_pd
#endif

#ifdef VECTOR_SYMBOL
#define X(name) __attribute__((const)) Lanes lanes_##name(Lanes) __asm__(VECTOR_SYMBOL(v, name));
LIBM_FUNCTIONS(X)
#undef X
__attribute__((const)) Lanes lanes_pow(Lanes, Lanes) __asm__(VECTOR_SYMBOL(vv, pow));
#define lanes_sqrt VECTOR_SQRT
#else
#define X(name)                                 \
    static inline Lanes lanes_##name(Lanes x) { \
        return (Lanes){name(x[0]), name(x[1])}; \
    }
LIBM_FUNCTIONS(X)
X(sqrt)
#undef X
static inline Lanes lanes_pow(Lanes x, Lanes y) {
    return (Lanes){pow(x[0], y[0]), pow(x[1], y[1])};
}
#endif

#include "graph/op_math.h"
