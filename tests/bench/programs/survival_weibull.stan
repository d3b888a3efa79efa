// Weibull proportional hazards with right censoring and a frailty for each hospital.
data {
  int<lower=1> N, K, H;
  matrix[N, K] X;
  array[N] int<lower=1, upper=H> hospital;
  vector<lower=0>[N] time;
  array[N] int<lower=0, upper=1> died;
}
parameters {
  real intercept;
  vector[K] beta;
  real<lower=0> shape, frailty_sd;
  vector[H] frailty_z;
}
model {
  vector[N] eta = intercept + X * beta + frailty_sd * frailty_z[hospital];
  intercept ~ normal(0, 3);
  beta ~ normal(0, 1);
  shape ~ gamma(2, 1);
  frailty_sd ~ exponential(1);
  frailty_z ~ std_normal();
  for (n in 1:N) {
    real scale = exp(-eta[n] / shape);
    if (died[n])
      target += weibull_lpdf(time[n] | shape, scale);
    else
      target += weibull_lccdf(time[n] | shape, scale);
  }
}
generated quantities {
  vector[K] hazard_ratio = exp(beta);
}
