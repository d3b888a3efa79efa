// Five-point ratings, with a correlated intercept and price slope for each region.
data {
  int<lower=1> N, K, R, levels;
  matrix[N, K] X;
  vector[N] price;
  array[N] int<lower=1, upper=R> region;
  array[N] int<lower=1, upper=levels> rating;
}
parameters {
  ordered[levels - 1] cut;
  vector[K] beta;
  real beta_price;
  vector<lower=0>[2] tau;
  cholesky_factor_corr[2] L;
  matrix[2, R] z;
}
transformed parameters {
  matrix[R, 2] u = (diag_pre_multiply(tau, L) * z)';
}
model {
  cut ~ normal(0, 3);
  beta ~ normal(0, 1);
  beta_price ~ normal(0, 1);
  tau ~ student_t(4, 0, 1);
  L ~ lkj_corr_cholesky(2);
  to_vector(z) ~ std_normal();
  rating ~ ordered_logistic(X * beta + u[region, 1] + (beta_price + u[region, 2]) .* price, cut);
}
generated quantities {
  real correlation = multiply_lower_tri_self_transpose(L)[1, 2];
}
