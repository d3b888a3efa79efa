// Readings from scattered sensors: a Matern process with the field integrated out.
data {
  int<lower=1> N;
  array[N] vector[2] site;
  vector[N] reading;
}
parameters {
  real level;
  real<lower=0> amplitude, length_scale, noise;
}
model {
  matrix[N, N] K = add_diag(gp_matern32_cov(site, amplitude, length_scale), square(noise));
  level ~ normal(0, 2);
  amplitude ~ normal(0, 2);
  length_scale ~ inv_gamma(5, 8);
  noise ~ normal(0, 1);
  reading ~ multi_normal_cholesky(rep_vector(level, N), cholesky_decompose(K));
}
