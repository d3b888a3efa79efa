// case: functions with no SIMD kernel, in a long batch
transformed data { vector[40] k = linspaced_vector(40, 1, 40); }
parameters { real x; }
model { target += sum(lbeta(k * x, x + 1)) + sum(atan(k * x)); }
// at 0.7: lp -112.874174963

// case: powers and logarithms that are rewritten
parameters { real x; }
model { target += x^0 + x^1 + x^0.5 + x^-1 + x^-2 + x^3 + 2^x + lmultiply(x, 3); }
// at 0.7: lp 8.74258117642

// case: a matrix paired with an array of integers
parameters { real x; }
model { target += [1, 10] * pow(x * [[1, 2, 3], [4, 5, 6]], {{1, 2, 3}, {0, 1, 2}}) * [1, 2, 3]'; }
// at 0.7: lp 641.603

// case: a factorisation in the right side of an ODE
functions { vector slope(real t, vector y, real x) { return -([[2 + x, 1], [0.5, 3]] \ y); } }
parameters { real x; }
model { target += ode_rk45_tol(slope, [1, 2]', 0, {2.0}, 1e-12, 1e-12, 10000, x)[1, 1]; }
// at 0.7: lp 0.712295765016

// case: the right side of an ODE that has the wrong size
functions { vector slope(real t, vector y) { return y[1:1]; } }
parameters { real x; }
model { target += ode_rk45(slope, [x, 2]', 0, {2.0})[1, 1]; }
// interpreted
// at 0.7: fails slope must return 2 values, but returns 1
