// How one product's weekly sales answer to its price.
data {
  int<lower=0> N;
  vector<lower=0>[N] price;
  vector<lower=0>[N] units;
}
parameters {
  real level;
  real elasticity;
  real<lower=0> sigma;
}
model {
  level ~ normal(4, 3);
  elasticity ~ normal(-1, 1);
  sigma ~ exponential(2);
  units ~ lognormal(level + elasticity * log(price), sigma);
}
