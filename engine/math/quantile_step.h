/* The two steps to a normal quantile, for scalars or SIMD lanes: the including file first defines
 * `Lanes`, as math/one_lane.h does. */
#pragma once

/* Abramowitz and Stegun 26.2.23, at t = sqrt(-2 log p): within 4.5e-4 for p <= 1/2. */
static inline Lanes quantile_guess(Lanes t) {
    return (2.515517 + t * (0.802853 + t * 0.010328)) /
               (1 + t * (1.432788 + t * (0.189269 + t * 0.001308))) -
           t;
}

/* The Taylor series of the quantile about z, in u = (p - Phi(z)) / phi(z). */
static inline Lanes quantile_series(Lanes z, Lanes u) {
    Lanes s = z * z;
    Lanes fifth = (7 + s * (46 + 24 * s)) / 120, sixth = z * (127 + s * (326 + 120 * s)) / 720;
    Lanes from_third = (1 + 2 * s) / 6 + u * (z * (7 + 6 * s) / 24 + u * (fifth + u * sixth));
    return z + u * (1 + u * (z / 2 + u * from_third));
}
