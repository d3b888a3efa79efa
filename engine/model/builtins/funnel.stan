data {
  int<lower=2> dimension;
  real<lower=0> scale;
}
parameters {
  real v;
  vector[dimension - 1] x;
}
model {
  v ~ normal(0, scale);
  x ~ normal(0, exp(v / 2));
}
