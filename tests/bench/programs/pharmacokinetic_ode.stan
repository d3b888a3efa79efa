// One oral dose in a two-compartment model, measured in plasma.
functions {
  vector flows(real t, vector amount, real ka, real CL, real Q, real V1, real V2) {
    real exchange = Q * (amount[2] / V1 - amount[3] / V2);
    return [-ka * amount[1], ka * amount[1] - CL * amount[2] / V1 - exchange, exchange]';
  }
}
data {
  int<lower=1> N;
  real<lower=0> dose;
  array[N] real<lower=0> hours;
  vector<lower=0>[N] concentration;
}
parameters {
  real<lower=0> ka, CL, Q, V1, V2, sigma;
}
transformed parameters {
  vector[N] predicted;
  {
    array[N] vector[3] amount = ode_rk45(flows, [dose, 0, 0]', 0, hours, ka, CL, Q, V1, V2);
    predicted = to_vector(amount[:, 2]) / V1;
  }
}
model {
  ka ~ lognormal(log(2), 0.3);
  CL ~ lognormal(log(10), 0.3);
  Q ~ lognormal(log(15), 0.3);
  V1 ~ lognormal(log(35), 0.3);
  V2 ~ lognormal(log(100), 0.3);
  sigma ~ normal(0, 0.3);
  concentration ~ lognormal(log(predicted), sigma);
}
