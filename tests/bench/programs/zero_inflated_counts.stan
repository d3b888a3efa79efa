// Insurance claims: a negative binomial with extra zeros, each part with its own predictors.
data {
  int<lower=1> N, K, M;
  matrix[N, K] X;
  matrix[N, M] Z;
  vector<lower=0>[N] exposure;
  array[N] int<lower=0> claims;
}
parameters {
  vector[K] beta;
  vector[M] gamma;
  real<lower=0> phi;
}
model {
  vector[N] log_rate = X * beta + log(exposure);
  vector[N] logit_zero = Z * gamma;
  beta ~ normal(0, 1);
  gamma ~ normal(0, 1);
  phi ~ gamma(2, 0.5);
  for (n in 1:N) {
    real counted = log1m_inv_logit(logit_zero[n])
                   + neg_binomial_2_log_lpmf(claims[n] | log_rate[n], phi);
    target += claims[n] == 0 ? log_sum_exp(log_inv_logit(logit_zero[n]), counted) : counted;
  }
}
