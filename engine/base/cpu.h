/* Run-time choice of instruction set. */
#pragma once

#define SIMD_PASTE(name, variant) name##_##variant
#define SIMD_EXPAND(name, variant) SIMD_PASTE(name, variant)

/* In a .simd.c file: the name of this variant's copy of an exported object. */
#define SIMD_NAME(name) SIMD_EXPAND(name, SIMD_VARIANT)

/* For code that is specialised by its constant arguments. */
#define ALWAYS_INLINE static inline __attribute__((always_inline))

#ifdef __x86_64__
#define SIMD_EACH(name) name##_baseline, name##_avx2, name##_avx512
/* The address of the widest copy that this processor runs. */
#define SIMD_CHOOSE(name)                                                                      \
    (__builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") ? &name##_avx512 \
     : __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")        ? &name##_avx2   \
                                                                              : &name##_baseline)
#else
#define SIMD_EACH(name) name##_baseline
#define SIMD_CHOOSE(name) (&name##_baseline)
#endif

#define SIMD_DECLARE(Type, name) extern const Type SIMD_EACH(name)
