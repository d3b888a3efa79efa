data {
  real mean;
  real<lower=0> sd;
}
parameters {
  real x;
}
model {
  x ~ normal(mean, sd);
}
