// Repeated oral doses in a two-compartment population model, stepped from event to event by a
// matrix exponential. Each patient has a ragged record, and some samples are too low to measure.
functions {
  /** The concentration just before each of one patient's events. */
  vector course(vector time, vector dose, real ka, real CL, real Q, real V1, real V2) {
    matrix[3, 3] rates = [[-ka, 0, 0], [ka, -(CL + Q) / V1, Q / V2], [0, Q / V1, -Q / V2]];
    vector[3] amount = zeros_vector(3);
    vector[rows(time)] concentration;
    for (e in 1:rows(time)) {
      if (e > 1)
        amount = matrix_exp((time[e] - time[e - 1]) * rates) * amount;
      concentration[e] = amount[2] / V1;
      amount[1] += dose[e];
    }
    return concentration;
  }
  real assay_lpdf(real y, real predicted, real sigma, real limit) {
    return y < limit ? normal_lcdf(log(limit) | log(predicted), sigma)
                     : lognormal_lpdf(y | log(predicted), sigma);
  }
}
data {
  int<lower=1> P, E, N;
  array[P] int<lower=1, upper=E> first, last;
  vector<lower=0>[P] weight;
  vector<lower=0>[E] time, dose;
  array[N] int<lower=1, upper=E> sampled;
  vector<lower=0>[N] measured;
  real<lower=0> limit;
}
parameters {
  real<lower=0> ka, CL, Q, V1, V2, sigma;
  vector<lower=0>[2] omega;
  cholesky_factor_corr[2] L;
  array[P] vector[2] log_own;
}
transformed parameters {
  vector[N] predicted;
  {
    vector[E] concentration;
    for (p in 1:P) {
      real ratio = weight[p] / 70;
      concentration[first[p]:last[p]] = course(time[first[p]:last[p]], dose[first[p]:last[p]], ka,
                                               exp(log_own[p, 1]) * ratio^0.75, Q * ratio^0.75,
                                               exp(log_own[p, 2]) * ratio, V2 * ratio);
    }
    predicted = concentration[sampled];
  }
}
model {
  [ka, CL, Q, V1, V2] ~ lognormal(log([1.5, 10, 15, 35, 100]), 0.25);
  sigma ~ normal(0, 0.3);
  omega ~ lognormal(log(0.25), 0.4);
  L ~ lkj_corr_cholesky(3);
  log_own ~ multi_normal_cholesky(log([CL, V1]'), diag_pre_multiply(omega, L));
  for (n in 1:N)
    measured[n] ~ assay(predicted[n], sigma, limit);
}
generated quantities {
  vector[N] log_lik;
  vector[10] new_troughs;
  for (n in 1:N)
    log_lik[n] = assay_lpdf(measured[n] | predicted[n], sigma, limit);
  {
    vector[2] own = exp(multi_normal_cholesky_rng(log([CL, V1]'), diag_pre_multiply(omega, L)));
    new_troughs = course(linspaced_vector(11, 0, 120), rep_vector(400, 11), ka, own[1], Q, own[2],
                         V2)[2:];
  }
}
