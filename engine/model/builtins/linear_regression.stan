data {
  int<lower=1> N;
  int<lower=0> K;
  matrix[N, K] X;
  vector[N] y;
  int<lower=0> N_new;
  matrix[N_new, K] X_new;
  int<lower=0, upper=1> with_log_lik;
}
transformed data {
  real y_mean = mean(y);
  real y_scale = spread(y);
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
  vector[K] beta_scale = y_scale ./ x_scale;
  matrix[n_decorrelated(N, K), n_decorrelated(N, K)] root = correlation_root(centred, x_scale);
}
parameters {
  real<offset=y_mean, multiplier=y_scale> level;
  vector<multiplier=beta_scale>[K] beta;
  // The bounds start chains at the data's scale, and keep a perfect fit proper.
  real<lower=1e-9 * y_scale, upper=20 * y_scale> sigma;
}
model {
  level ~ normal(y_mean, 2.5 * y_scale);
  decorrelated(root, beta ./ beta_scale) ~ normal(0, 2.5);
  sigma ~ exponential(1 / y_scale);
  y ~ normal(level + centred * beta, sigma);
}
generated quantities {
  real intercept = level - dot_product(x_shift, beta);
  vector[N_new] mean_new = level + centred_new * beta;
  array[N_new] real y_new = normal_rng(mean_new, sigma);
  vector[with_log_lik * N] log_lik;
  if (with_log_lik) {
    vector[N] eta = level + centred * beta;
    for (n in 1:N) {
      log_lik[n] = normal_lpdf(y[n] | eta[n], sigma);
    }
  }
}
