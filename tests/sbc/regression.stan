// A regression on predictors that are correlated, off centre and of different scales.
functions {
  real log_likelihood(vector y, matrix x, vector beta, real sigma) {
    return normal_lpdf(y | x * beta, sigma);
  }
}
transformed data {
  int N = 20;
  vector[3] prior_sd = [10, 0.1, 2]';
  matrix[N, 3] x;
  vector[3] true_beta;
  real true_sigma = lognormal_rng(0, 1);
  vector[N] y;
  for (k in 1:3) true_beta[k] = normal_rng(0, prior_sd[k]);
  for (n in 1:N) {
    real shared = normal_rng(0, 1);
    x[n] = [1, 170 + 10 * shared, normal_rng(shared, 0.3)];
    y[n] = normal_rng(x[n] * true_beta, true_sigma);
  }
}
parameters {
  vector[3] beta;
  real<lower=0> sigma;
}
model {
  beta ~ normal(0, prior_sd);
  sigma ~ lognormal(0, 1);
  target += log_likelihood(y, x, beta, sigma);
}
generated quantities {
  vector[3] beta_error = beta - true_beta;
  real sigma_error = sigma - true_sigma;
  real likelihood_error = log_likelihood(y, x, beta, sigma) - log_likelihood(y, x, true_beta, true_sigma);
}
