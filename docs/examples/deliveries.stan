data {
  int<lower=1> N, J;
  array[N] int<lower=1, upper=J> depot;
  vector[N] km, minutes;
  int<lower=0> N_new;
  array[N_new] int<lower=1, upper=J> depot_new;
  vector[N_new] km_new;
}
transformed data {
  real usual_km = mean(km);
}
parameters {
  real overall, per_km;
  real<lower=0> between, sigma;
  vector[J] base;
}
model {
  overall ~ normal(25, 20);
  per_km ~ normal(0, 10);
  between ~ gamma(4, 1);
  sigma ~ normal(0, 10);
  base ~ normal(overall, between);
  minutes ~ normal(base[depot] + per_km * (km - usual_km), sigma);
}
generated quantities {
  array[N_new] real minutes_new = normal_rng(base[depot_new] + per_km * (km_new - usual_km), sigma);
  vector[N] log_lik;
  for (n in 1:N) {
    log_lik[n] = normal_lpdf(minutes[n] | base[depot[n]] + per_km * (km[n] - usual_km), sigma);
  }
}
