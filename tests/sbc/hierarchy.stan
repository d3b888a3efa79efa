// Group means in non-centred form, with few and noisy observations.
transformed data {
  int J = 8;
  vector[J] noise = linspaced_vector(J, 4, 18);
  real true_mu = normal_rng(0, 5);
  real true_tau = abs(normal_rng(0, 5));
  vector[J] true_theta;
  vector[J] y;
  for (j in 1:J) {
    true_theta[j] = normal_rng(true_mu, true_tau);
    y[j] = normal_rng(true_theta[j], noise[j]);
  }
}
parameters {
  real mu;
  real<lower=0> tau;
  vector[J] z;
}
transformed parameters {
  vector[J] theta = mu + tau * z;
}
model {
  mu ~ normal(0, 5);
  tau ~ normal(0, 5);
  z ~ std_normal();
  y ~ normal(theta, noise);
}
generated quantities {
  real mu_error = mu - true_mu;
  real tau_error = tau - true_tau;
  vector[2] theta_error = theta[{1, J}] - true_theta[{1, J}];
  real likelihood_error = normal_lpdf(y | theta, noise) - normal_lpdf(y | true_theta, noise);
}
