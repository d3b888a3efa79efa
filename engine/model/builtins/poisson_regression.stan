data {
  int<lower=1> N;
  int<lower=0> K;
  matrix[N, K] X;
  array[N] int<lower=0> y;
  int<lower=0> N_new;
  matrix[N_new, K] X_new;
  int<lower=0, upper=1> with_log_lik;
}
transformed data {
  real y_level = log(mean(to_vector(y)) + 0.5 / N);
  vector[K] x_mean;
  vector[K] x_scale;
  vector[K] x_shift; // a constant column, such as one of ones, is part of the intercept
  for (k in 1:K) {
    x_mean[k] = mean(X[:, k]);
    x_scale[k] = spread(X[:, k]);
    x_shift[k] = varies(X[:, k]) * x_mean[k];
  }
  matrix[N, K] centred = X - rep_matrix(x_mean', N);
  matrix[N_new, K] centred_new = X_new - rep_matrix(x_mean', N_new);
  vector[K] beta_scale = inv(x_scale);
  matrix[n_decorrelated(N, K), n_decorrelated(N, K)] root = correlation_root(centred, x_scale);
}
parameters {
  real<offset=y_level> level;
  // A small multiplier keeps the rates at a random start within reason.
  vector<multiplier=0.1 * beta_scale>[K] beta;
}
model {
  // Heavy tails, since a skewed predictor can have an effect of many of its standard deviations.
  level ~ student_t(3, y_level, 2.5);
  decorrelated(root, beta ./ beta_scale) ~ student_t(3, 0, 2.5);
  y ~ poisson_log(level + centred * beta);
}
generated quantities {
  real intercept = level - dot_product(x_shift, beta);
  vector[N_new] mean_new = exp(level + centred_new * beta);
  array[N_new] int y_new = poisson_rng(mean_new);
  vector[with_log_lik * N] log_lik;
  if (with_log_lik) {
    vector[N] eta = level + centred * beta;
    for (n in 1:N) {
      log_lik[n] = poisson_log_lpmf(y[n] | eta[n]);
    }
  }
}
