// Relapse or death in remission: piecewise constant hazards for each cause, late entry, and
// frailties by centre that are correlated between the causes.
functions {
  /** The time spent in each interval between entry and exit. */
  row_vector time_at_risk(real entry, real exit, vector cuts) {
    int J = num_elements(cuts) - 1;
    row_vector[J] spent;
    for (j in 1:J)
      spent[j] = fmax(0, fmin(exit, cuts[j + 1]) - fmax(entry, cuts[j]));
    return spent;
  }
  int interval_of(real t, vector cuts) {
    int j = 1;
    while (j < num_elements(cuts) - 1 && t > cuts[j + 1])
      j += 1;
    return j;
  }
  real cause_lpmf(int happened, real log_hazard, real cumulative) {
    return (happened ? log_hazard : 0) - cumulative;
  }
}
data {
  int<lower=1> N, K, J, H;
  matrix[N, K] X;
  vector<lower=0>[N] entry, exit;
  array[N] int<lower=0, upper=2> cause; // 0 is censored
  array[N] int<lower=1, upper=H> centre;
  positive_ordered[J + 1] cuts;
}
transformed data {
  matrix[N, J] at_risk;
  array[N] int last;
  for (n in 1:N) {
    if (exit[n] <= entry[n])
      reject("patient ", n, " leaves before entering");
    at_risk[n] = time_at_risk(entry[n], exit[n], cuts);
    last[n] = interval_of(exit[n], cuts);
  }
}
parameters {
  vector[2] level;
  array[2] vector[J - 1] step;
  vector<lower=0>[2] step_sd, frailty_sd;
  matrix[K, 2] beta;
  cholesky_factor_corr[2] L;
  matrix[2, H] z;
}
transformed parameters {
  matrix[J, 2] log_base;
  matrix[H, 2] frailty = (diag_pre_multiply(frailty_sd, L) * z)';
  for (c in 1:2)
    log_base[:, c] = cumulative_sum(append_row(level[c], step_sd[c] * step[c]));
}
model {
  matrix[N, 2] eta = X * beta + frailty[centre];
  matrix[N, 2] cumulative = (at_risk * exp(log_base)) .* exp(eta);
  level ~ normal(-2, 2);
  step_sd ~ normal(0, 0.5);
  frailty_sd ~ student_t(4, 0, 0.5);
  to_vector(beta) ~ normal(0, 1);
  L ~ lkj_corr_cholesky(2);
  to_vector(z) ~ std_normal();
  for (c in 1:2) {
    step[c] ~ std_normal();
    for (n in 1:N)
      target += cause_lpmf(cause[n] == c | log_base[last[n], c] + eta[n, c], cumulative[n, c]);
  }
}
generated quantities {
  real frailty_correlation = multiply_lower_tri_self_transpose(L)[1, 2];
  matrix[J, 2] incidence;
  vector[N] log_lik = zeros_vector(N);
  {
    real alive = 1;
    row_vector[2] so_far = [0, 0];
    for (j in 1:J) {
      row_vector[2] hazard = exp(log_base[j]);
      real leaving = -expm1(-sum(hazard) * (cuts[j + 1] - cuts[j]));
      so_far += alive * leaving * hazard / sum(hazard);
      alive *= 1 - leaving;
      incidence[j] = so_far;
    }
  }
  for (n in 1:N)
    for (c in 1:2) {
      real eta = X[n] * beta[:, c] + frailty[centre[n], c];
      log_lik[n] += cause_lpmf(cause[n] == c | log_base[last[n], c] + eta,
                               at_risk[n] * exp(log_base[:, c]) * exp(eta));
    }
}
