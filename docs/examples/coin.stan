data {
  int<lower=0> n;
  int<lower=0, upper=n> heads;
}
parameters {
  real<lower=0, upper=1> p;
}
model {
  heads ~ binomial(n, p);
}
