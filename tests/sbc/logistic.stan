// A logistic regression with so few rows that its posterior is skewed, and often nearly separated.
transformed data {
  int N = 30;
  int K = 6;
  matrix[N, K] x;
  vector[K] true_beta;
  array[N] int y;
  for (k in 1:K) true_beta[k] = student_t_rng(7, 0, 1.5);
  for (n in 1:N) {
    x[n, 1] = 1;
    for (k in 2:K) x[n, k] = normal_rng(0.8 * x[n, k - 1], 0.6);
    y[n] = bernoulli_logit_rng(x[n] * true_beta);
  }
}
parameters {
  vector[K] beta;
}
model {
  beta ~ student_t(7, 0, 1.5);
  y ~ bernoulli_logit(x * beta);
}
generated quantities {
  vector[K] beta_error = beta - true_beta;
  real likelihood_error = bernoulli_logit_lpmf(y | x * beta) - bernoulli_logit_lpmf(y | x * true_beta);
}
