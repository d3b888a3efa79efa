data {
  int<lower=1> N;
  int<lower=0> K;
  matrix[N, K] X;
  vector[N] y;
}
transformed data {
  real y_mean = mean(y);
  real y_scale = spread(y);
  vector[K] x_mean;
  vector[K] x_scale;
  for (k in 1:K) {
    x_mean[k] = mean(X[:, k]);
    x_scale[k] = spread(X[:, k]);
  }
  matrix[N, K] centred = X - rep_matrix(x_mean', N);
  vector[K] beta_scale = y_scale ./ x_scale;
}
parameters {
  real<offset=y_mean, multiplier=y_scale> level;
  vector<multiplier=beta_scale>[K] beta;
  // The bounds start chains at the data's scale, and keep a perfect fit proper.
  real<lower=1e-9 * y_scale, upper=20 * y_scale> sigma;
}
model {
  level ~ normal(y_mean, 2.5 * y_scale);
  beta ~ normal(0, 2.5 * beta_scale);
  sigma ~ exponential(1 / y_scale);
  y ~ normal(level + centred * beta, sigma);
}
generated quantities {
  real intercept = level - dot_product(x_mean, beta);
}
