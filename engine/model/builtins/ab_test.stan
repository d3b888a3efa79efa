data {
  int<lower=2> K;
  array[K] int<lower=0> trials;
  array[K] int<lower=0, upper=trials> successes;
  real<lower=0> prior_successes;
  real<lower=0> prior_failures;
}
parameters {
  vector<lower=0, upper=1>[K] p;
}
model {
  p ~ beta(prior_successes, prior_failures);
  successes ~ binomial(trials, p);
}
generated quantities {
  vector[K] difference = p - p[1];
  vector[K] lift = p / p[1] - 1;
  array[K] int best;
  for (k in 1:K) {
    best[k] = p[k] == max(p);
  }
}
