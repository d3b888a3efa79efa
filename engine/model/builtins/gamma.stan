data {
  real<lower=0> shape;
  real<lower=0> rate;
}
parameters {
  real<lower=0> x;
}
model {
  x ~ gamma(shape, rate);
}
