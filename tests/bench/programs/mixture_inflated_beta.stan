// The share of a loan that is recovered: none, all, or a beta regression for what lies between,
// with a precision that has its own predictors and an effect for each lender.
functions {
  real inflated_beta_lpdf(real y, vector log_kind, real mu, real phi) {
    if (y == 0)
      return log_kind[1];
    else if (y == 1)
      return log_kind[2];
    else
      return log_kind[3] + beta_lpdf(y | mu * phi, (1 - mu) * phi);
  }
  real inflated_beta_rng(vector log_kind, real mu, real phi) {
    int kind = categorical_logit_rng(log_kind);
    return kind == 3 ? beta_proportion_rng(mu, phi) : kind - 1;
  }
  vector log_kinds(row_vector x, matrix gamma) {
    return log_softmax(append_row((x * gamma)', 0));
  }
}
data {
  int<lower=1> N, K, G;
  matrix[N, K] X; // the first column is ones
  array[N] int<lower=1, upper=G> lender;
  vector<lower=0, upper=1>[N] recovered;
}
parameters {
  vector[K] beta, delta;
  matrix[K, 2] gamma;
  real<lower=0> lender_sd;
  vector<multiplier=lender_sd>[G] lender_effect;
}
model {
  vector[N] mu = inv_logit(X * beta + lender_effect[lender]);
  vector[N] phi = exp(X * delta);
  beta ~ student_t(5, 0, 1.5);
  delta ~ normal(0, 2);
  to_vector(gamma) ~ normal(0, 2);
  lender_sd ~ normal(0, 1);
  lender_effect ~ normal(0, lender_sd);
  for (n in 1:N)
    recovered[n] ~ inflated_beta(log_kinds(X[n], gamma), mu[n], phi[n]);
}
generated quantities {
  vector[N] log_lik, recovered_rep;
  for (n in 1:N) {
    real mu = inv_logit(X[n] * beta + lender_effect[lender[n]]);
    real phi = exp(X[n] * delta);
    log_lik[n] = inflated_beta_lpdf(recovered[n] | log_kinds(X[n], gamma), mu, phi);
    recovered_rep[n] = inflated_beta_rng(log_kinds(X[n], gamma), mu, phi);
  }
  real mean_rep = mean(recovered_rep);
  array[2] real quartiles_rep = quantile(recovered_rep, {0.25, 0.75});
}
