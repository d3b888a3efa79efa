data {
  int<lower=1> dimension;
  real<lower=-1, upper=1> correlation;
}
transformed data {
  vector[dimension] scale;
  for (i in 1:dimension) {
    scale[i] = sqrt(1 + 99.0 * (i - 1) / max(dimension - 1, 1));
  }
}
parameters {
  vector[dimension] x;
}
model {
  // Correlations of correlation^|i - j| are those of a first-order autoregression.
  x[1] ~ std_normal();
  for (i in 2:dimension) {
    x[i] / scale[i] ~ normal(correlation * x[i - 1] / scale[i - 1], sqrt(1 - square(correlation)));
  }
}
