data {
  int<lower=2> K;
  array[K] int<lower=0> trials;
  array[K] int<lower=0, upper=trials> successes;
  real<lower=0> prior_successes;
  real<lower=0> prior_failures;
  int<lower=0> K_names;
  array[K_names] int<lower=1, upper=K> names;
  int<lower=0> K_new;
  array[K_new] int<lower=0> trials_new;
  int<lower=0, upper=1> with_log_lik;
}
transformed data {
  if (K_new != 0 && K_new != K) {
    reject("trials_new has ", K_new, " values, but there are ", K, " variants");
  }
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
  array[K_new] int successes_new = binomial_rng(trials_new, p[1:K_new]);
  // An observation is a trial: leaving out a whole variant would leave nothing of its rate.
  vector[with_log_lik ? sum(trials) : 0] log_lik;
  for (k in 1:with_log_lik * K) {
    int before = sum(trials[1:k - 1]);
    for (n in 1:trials[k]) {
      log_lik[before + n] = n <= successes[k] ? log(p[k]) : log1m(p[k]);
    }
  }
}
