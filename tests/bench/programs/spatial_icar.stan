// Disease counts on a map, with an intrinsic autoregression over neighbouring areas.
data {
  int<lower=1> N, E;
  array[E] int<lower=1, upper=N> from, to;
  array[N] int<lower=0> cases;
  vector<lower=0>[N] expected;
  vector[N] deprivation;
}
parameters {
  real alpha, beta;
  real<lower=0> tau;
  sum_to_zero_vector[N] phi;
}
model {
  alpha ~ normal(0, 1);
  beta ~ normal(0, 1);
  tau ~ normal(0, 1);
  target += -0.5 * dot_self(phi[from] - phi[to]);
  cases ~ poisson_log(log(expected) + alpha + beta * deprivation + tau * phi);
}
generated quantities {
  vector[N] relative_risk = exp(alpha + beta * deprivation + tau * phi);
}
