functions {
  vector rhs(real t, vector y, real r) { return -r * y; }
  real part(array[] int n, int start, int end, real r) { return poisson_lpmf(n | r); }
}
data { array[3] int k; real s; }
parameters { real<lower=0, upper=2> r; }
model {
  array[2] vector[1] y = ode_rk45(rhs, [s]', 0, {1, 2}, r);
  target += reduce_sum(part, k, 1, y[2, 1]);
}
