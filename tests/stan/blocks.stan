// case: target() and _lp functions
functions { void twice_lp() { target += target(); } }
parameters { real<lower=0> x; }
model { target += x; twice_lp(); }
// at 1: lp 7.436563656918090

// case: jacobian +=
functions { real positive_jacobian(real u) { jacobian += u; return exp(u); } }
parameters { real u; }
transformed parameters { real x = positive_jacobian(u); }
model { target += -x; }
// at 1: lp -1.718281828459045

// case: bounds that depend on an earlier parameter
parameters { real a; real<lower=a, upper=a + 4> b; }
// at 3 0: row 3 5
// at 3 0: lp 0

// case: a failed check on a transformed parameter rejects the point
parameters { real x; }
transformed parameters { vector<lower=0>[2] y = [1, x]'; }
// at 1: lp 0
// at -1: rejects y[2] is -1

// case: a failed check on transformed data
transformed data { real<upper=0> z = 1; }
// refused: z is 1

// case: a failure in generated quantities leaves them NaN
parameters { real x; }
generated quantities { real before = 1; real y = normal_rng(0, x); }
// at -1: warns normal_rng

// case: so does a bad index, or a broken constraint
parameters { real x; }
generated quantities { real<lower=0> y = [1, -1][1 + (x > 0) + (x > 5)]; }
// at -1: row -1 1
// at 1: warns y is -1
// at 6: warns index 3

// case: means of counts tie exactly
parameters { real x; }
generated quantities { int tie = sum(rep_array(x > 0, 49)) / 49.0 == 1; }
// at 1: row 1 1

// case: draws are not merged
generated quantities { int differ = normal_rng(0, 1) != normal_rng(0, 1); }
// at : row 1

// case: print
parameters { real x; }
model { if (x > 0) print("x=", x, " m=", [[1, 2], [3, x]], " i=", {1000000, 2}); }
// at 0.5: prints x=0.5 m=[[1,2],[3,0.5]] i=[1000000,2]

// case: a parameter outside its distribution's support
parameters { real a; }
model { a ~ uniform(50, 60); }
// at 55: lp -2.302585092994046
// at 0: rejects declare it with matching bounds

// case: truncation on both sides, of a vector
parameters { real mu; }
model { [0.5, 1.5]' ~ normal(mu, 1) T[0, 2]; }
// at 1: lp -1.324446773805094

// case: truncation with a vector of arguments
parameters { real rate; }
model { [2, 3]' ~ exponential([rate, 2 * rate]') T[1, ]; }
// at 1: lp -4.306852819440055

// case: a discrete lower bound is inside
parameters { real rate; }
model { 2 ~ poisson(rate) T[1, ]; }
// at 1: lp -1.234472035172863

// case: outside the truncation
parameters { real y; }
model { y ~ std_normal() T[, 0]; }
// at -1: lp -0.725791352644727
// at 1: rejects above its truncation point

// case: integer division truncates, also on comparisons of parameters
parameters { real x; }
model { target += (49 * (x > 0)) %/% 49 + 10 * (-7 %/% 2) + 100 * (-7 % 2); }
// at 1: lp -129

// case: integer overflow
transformed data { int big = 2147483647; int more = big + 1; }
// refused: overflow

// case: a recurrence that is stable only through its nonlinear part
parameters { real u; }
model {
  real x = u;
  for (t in 1:200) x = 50 * x - 49.5 * abs(x) + 1;
  target += x + u;
}
// at 0.3: lp 2.3

// case: a square root's domain survives being squared
parameters { real x; }
model { target += -square(sqrt(x)); }
// at 4: lp -4
// at -4: rejects NaN

// case: ~ drops a density of data alone, as Stan does, even where it is zero
transformed data { real z = 0; }
parameters { real x; }
model { z ~ beta(2, 3); z ~ uniform(1, 2); target += x; }
// at 2: lp 2

// case: but it checks the arguments
// interpreted
transformed data { real z = 0; }
parameters { real x; }
model { z ~ normal(0, z); }
// at 2: rejects sigma is 0

// case: a unit vector of another length
transformed data { unit_vector[2] u = [1, 1]'; }
// refused: u has squares that sum to 2

// case: a positive ordered vector that starts below 0
transformed data { array[2] positive_ordered[2] v = {[1, 2]', [-1, 2]'}; }
// refused: v[2,1] is -1, but must be at least 0

// case: a factor of a correlation matrix with a long row
transformed data { cholesky_factor_corr[2] L = [[1, 0], [1, 1]]; }
// refused: L has squares that sum to 2 in row 2

// case: a cell that was never assigned is traced to its declaration
parameters { real x; }
model {
  vector[3] mu;
  for (n in 2:3) mu[n] = x;
  if (x > 0) 1 ~ normal(2 * exp(mu) + x, 1);
  target += sum(mu);
}
// at 1: rejects mu[1] is nan, but must be finite; a value declared on line 4 was never assigned
// at -1: rejects adds NaN to the log density; a value declared on line 4 was never assigned

// case: a long sort keeps ties in order, whatever the sign of a zero
parameters { real x; }
generated quantities {
  array[4] int some;
  {
    vector[90] v;
    for (i in 1:90) v[i] = i % 3 == 0 ? x * (i % 2 ? 0.0 : -0.0) : x * (i % 3) * 1e300 * 1e8;
    some = append_array(sort_indices_asc(v)[{2, 31}], sort_indices_desc(v)[{2, 62}]);
  }
}
// at 1: row 1 6 1 5 6

// case: an infinite scale in the data is a flat prior
transformed data { vector[4] s = [positive_infinity(), 2, positive_infinity(), positive_infinity()]'; }
parameters { vector[4] x; }
model { x ~ normal(x[1], s); x[2] ~ normal(0, positive_infinity()); }
// at 1 3 5 7: lp -2.112085713764618

// case: a scale that is a parameter may not overflow
parameters { real x; }
model { 0 ~ normal(0, x * x + 1); }
// at 0: lp -0.918938533204673
// at 1e200: rejects -inf
