// Growth that switches between a calm and a turbulent regime, with heavy tails, and with chances
// of staying that depend on an interest spread. The regimes are summed out, then decoded.
functions {
  matrix log_transitions(vector stay, vector slope, real spread) {
    vector[2] x = stay + slope * spread;
    return [[log_inv_logit(x[1]), log1m_inv_logit(x[1])],
            [log1m_inv_logit(x[2]), log_inv_logit(x[2])]];
  }
}
data {
  int<lower=2> T;
  int<lower=1> horizon;
  vector[T] y, spread;
}
parameters {
  vector[2] mu, stay, slope;
  vector<lower=-1, upper=1>[2] phi;
  positive_ordered[2] sigma;
  real<lower=2> nu;
}
transformed parameters {
  array[T] vector[2] forward;
  forward[1] = rep_vector(-log2(), 2);
  for (t in 2:T) {
    matrix[2, 2] A = log_transitions(stay, slope, spread[t - 1]);
    for (k in 1:2)
      forward[t, k] = log_sum_exp(forward[t - 1] + A[:, k])
                      + student_t_lpdf(y[t] | nu, mu[k] + phi[k] * y[t - 1], sigma[k]);
  }
}
model {
  mu ~ normal(0, 1);
  stay ~ normal(2.5, 1);
  slope ~ normal(0, 1);
  phi ~ normal(0, 0.5);
  sigma ~ lognormal([-0.7, 0.5], 0.5);
  nu ~ gamma(2, 0.1);
  target += log_sum_exp(forward[T]);
}
generated quantities {
  vector[T - 1] log_lik;
  array[T] int<lower=1, upper=2> regime;
  vector[horizon] forecast;
  for (t in 2:T)
    log_lik[t - 1] = log_sum_exp(forward[t]) - log_sum_exp(forward[t - 1]);
  {
    array[T, 2] int came_from;
    array[T, 2] real best = rep_array(negative_infinity(), T, 2);
    best[1] = {0.0, 0.0};
    for (t in 2:T) {
      matrix[2, 2] A = log_transitions(stay, slope, spread[t - 1]);
      for (k in 1:2)
        for (j in 1:2) {
          real lp = best[t - 1, j] + A[j, k]
                    + student_t_lpdf(y[t] | nu, mu[k] + phi[k] * y[t - 1], sigma[k]);
          if (lp > best[t, k]) {
            best[t, k] = lp;
            came_from[t, k] = j;
          }
        }
    }
    regime[T] = sort_indices_desc(best[T])[1];
    for (back in 1:(T - 1))
      regime[T - back] = came_from[T - back + 1, regime[T - back + 1]];
  }
  {
    int k = categorical_logit_rng(forward[T]);
    real previous = y[T];
    for (h in 1:horizon) {
      k = categorical_rng(softmax(log_transitions(stay, slope, spread[T])[k]'));
      forecast[h] = student_t_rng(nu, mu[k] + phi[k] * previous, sigma[k]);
      previous = forecast[h];
    }
  }
}
