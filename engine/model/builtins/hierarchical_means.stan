// y[n] ~ normal(theta[group[n]], sigma), theta ~ normal(mu, tau). Both theta and mu are integrated
// out, which leaves no funnel whatever the data, and are then drawn exactly.
data {
  int<lower=1> N;
  array[N] int<lower=1> group;
  vector[N] y;
  int<lower=0> N_new;
  array[N_new] int<lower=1, upper=max(group) + 1> group_new;
  int<lower=0, upper=1> with_log_lik;
}
transformed data {
  int J = max(group);
  real y_mean = mean(y);
  real y_scale = spread(y);
  vector[J] count = rep_vector(0, J);
  vector[J] gap = rep_vector(0, J); // of each group's mean from y_mean
  real within = 0;
  for (n in 1:N) {
    real change = y[n] - y_mean - gap[group[n]];
    count[group[n]] += 1;
    gap[group[n]] += change / count[group[n]];
    within += change * (y[n] - y_mean - gap[group[n]]);
  }
  // Where one group has most of the rows, the others may lie far beyond y_scale.
  real group_scale = fmax(y_scale, sqrt(dot_self(gap) / sum(fmin(count, 1))));
  real prior_precision = inv_square(2.5 * group_scale);
}
parameters {
  // The bounds start chains at the data's scale, and keep a perfect fit proper.
  real<lower=0, upper=20 * group_scale> tau;
  real<lower=1e-9 * y_scale, upper=20 * y_scale> sigma;
}
model {
  vector[J] variance = count * square(tau) + square(sigma);
  vector[J] weight = count ./ variance;
  real precision = prior_precision + sum(weight);
  tau ~ exponential(1 / group_scale);
  sigma ~ exponential(1 / y_scale);
  target += -(N - J) * log(sigma) - 0.5 * within / square(sigma);
  target += -0.5 * (sum(log(variance)) + log(precision));
  target += -0.5 * (dot_product(weight, square(gap)) - square(dot_product(weight, gap)) / precision);
}
generated quantities {
  real mu;
  vector[J] theta;
  {
    vector[J] weight = count ./ (count * square(tau) + square(sigma));
    real precision = prior_precision + sum(weight);
    mu = y_mean + normal_rng(dot_product(weight, gap) / precision, inv_sqrt(precision));
    for (j in 1:J) {
      real spread_j = tau * sigma / sqrt(count[j] * square(tau) + square(sigma));
      theta[j] = mu + weight[j] * square(tau) * (y_mean + gap[j] - mu) + spread_j * std_normal_rng();
    }
  }
  vector[N_new] mean_new;
  if (N_new > 0) {
    mean_new = append_row(theta, mu + tau * std_normal_rng())[group_new];
  }
  array[N_new] real y_new = normal_rng(mean_new, sigma);
  vector[with_log_lik * N] log_lik;
  for (n in 1:with_log_lik * N) {
    log_lik[n] = normal_lpdf(y[n] | theta[group[n]], sigma);
  }
}
