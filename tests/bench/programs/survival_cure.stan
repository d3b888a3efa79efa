// Customers who may never cancel: a lognormal time for the rest, seen exactly, between two
// billing dates, or not yet. Some incomes are missing and are imputed.
functions {
  real cure_lpdf(real from, real to, int kind, real logit_cured, real mu, real sigma) {
    if (kind == 1)
      return log1m_inv_logit(logit_cured) + lognormal_lpdf(from | mu, sigma);
    if (kind == 2)
      return log1m_inv_logit(logit_cured)
             + log_diff_exp(lognormal_lcdf(to | mu, sigma), lognormal_lcdf(from | mu, sigma));
    return log_mix(inv_logit(logit_cured), 0, lognormal_lccdf(from | mu, sigma));
  }
}
data {
  int<lower=1> N, K;
  int<lower=0, upper=N> N_missing;
  matrix[N, K] X;
  vector[N] income; // ignored where it is missing
  array[N_missing] int<lower=1, upper=N> missing;
  vector<lower=0>[N] from, to;
  array[N] int<lower=1, upper=3> kind; // exact, between, not yet
}
parameters {
  real a_cure, a_time, a_income;
  vector[K + 1] b_cure, b_time;
  vector[K] b_income;
  real<lower=0> sigma, income_sd;
  vector[N_missing] imputed;
}
transformed parameters {
  vector[N] log_lik;
  real income_fit;
  {
    vector[N] filled = income;
    filled[missing] = imputed;
    matrix[N, K + 1] design = append_col(X, filled);
    vector[N] cured = a_cure + design * b_cure;
    vector[N] mu = a_time + design * b_time;
    income_fit = normal_id_glm_lpdf(filled | X, a_income, b_income, income_sd);
    for (n in 1:N)
      log_lik[n] = cure_lpdf(from[n] | to[n], kind[n], cured[n], mu[n], sigma);
  }
}
model {
  a_cure ~ logistic(0, 1);
  [a_time, a_income] ~ normal(0, 3);
  b_cure ~ normal(0, 1);
  b_time ~ normal(0, 1);
  b_income ~ normal(0, 1);
  sigma ~ gamma(2, 2);
  income_sd ~ exponential(1);
  target += income_fit + sum(log_lik);
}
generated quantities {
  vector[24] retained;
  for (month in 1:24)
    retained[month] = 1 - inv_logit(-a_cure) * Phi((log(month) - a_time) / sigma);
  real new_time = bernoulli_logit_rng(a_cure) ? 60 : fmin(60, lognormal_rng(a_time, sigma));
}
