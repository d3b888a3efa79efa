data {
  real<lower=0> alpha;
  real<lower=0> beta;
}
parameters {
  real<lower=0, upper=1> x;
}
model {
  x ~ beta(alpha, beta);
}
