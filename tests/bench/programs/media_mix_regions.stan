// Weekly sales in several regions, from advertising with a delayed peak and a Hill curve. Effects
// are pooled over regions. It reports each channel's return and forecasts a planned budget.
functions {
  real hill(real x, real half, real slope) {
    return 1 / (1 + pow(x / half, -slope));
  }
  row_vector lag_weights(int lags, real retention, real delay) {
    row_vector[lags] w;
    for (lag in 1:lags)
      w[lag] = pow(retention, square(lag - 1 - delay));
    return reverse(w) / sum(w);
  }
  matrix response(matrix spend, int lags, vector retention, vector delay, vector half,
                  vector slope) {
    matrix[rows(spend) - lags + 1, cols(spend)] out;
    for (c in 1:cols(spend)) {
      row_vector[lags] w = lag_weights(lags, retention[c], delay[c]);
      for (t in 1:rows(out))
        out[t, c] = hill(w * sub_col(spend, t, c, lags), half[c], slope[c]);
    }
    return out;
  }
}
data {
  int<lower=1> R, T, C, lags, horizon;
  array[R] matrix<lower=0>[lags - 1 + T + horizon, C] spend;
  array[R] vector[T] sales;
}
transformed data {
  matrix[T + horizon, 4] season;
  for (t in 1:(T + horizon))
    for (k in 1:2)
      season[t, (2 * k - 1):(2 * k)] = [sin(2 * pi() * k * t / 52), cos(2 * pi() * k * t / 52)];
}
parameters {
  vector<lower=0, upper=1>[C] retention;
  vector<lower=0, upper=lags - 1>[C] delay;
  vector<lower=0>[C] half, slope, effect_sd;
  vector[C] log_effect;
  array[R] vector[C] effect_z;
  vector[R] baseline;
  vector[4] seasonal;
  real<lower=0> sigma;
  real<lower=1> nu;
}
transformed parameters {
  array[R] vector[C] effect;
  for (r in 1:R)
    effect[r] = exp(log_effect + effect_sd .* effect_z[r]);
}
model {
  retention ~ beta(4, 4);
  delay ~ gamma(2, 2);
  half ~ lognormal(0, 0.3);
  slope ~ gamma(8, 5);
  log_effect ~ normal(0, 0.7);
  effect_sd ~ normal(0, 0.3);
  baseline ~ normal(3, 1);
  seasonal ~ normal(0, 0.5);
  sigma ~ exponential(2);
  nu ~ gamma(2, 0.1);
  for (r in 1:R) {
    effect_z[r] ~ std_normal();
    sales[r] ~ student_t(nu, baseline[r] + season[:T] * seasonal
                             + response(spend[r, :(lags - 1 + T)], lags, retention, delay, half,
                                        slope) * effect[r], sigma);
  }
}
generated quantities {
  vector[C] return_on_spend = zeros_vector(C);
  array[R, horizon] real forecast;
  matrix[R, T] log_lik;
  for (r in 1:R) {
    matrix[T + horizon, C] lift = response(spend[r], lags, retention, delay, half, slope);
    vector[T + horizon] mu = baseline[r] + season * seasonal + lift * effect[r];
    for (c in 1:C)
      return_on_spend[c] += effect[r, c] * sum(lift[:, c]) / sum(spend[r, lags:, c]) / R;
    for (t in 1:T)
      log_lik[r, t] = student_t_lpdf(sales[r, t] | nu, mu[t], sigma);
    forecast[r] = student_t_rng(nu, tail(mu, horizon), sigma);
  }
}
