// Daily returns with heavy tails, whose log variance follows an AR(1).
data {
  int<lower=1> T;
  vector[T] r;
}
parameters {
  real mu;
  real<lower=0, upper=1> phi;
  real<lower=0> sigma;
  real<lower=2> nu;
  vector[T] shock;
}
transformed parameters {
  vector[T] h = shock * sigma;
  h[1] /= sqrt(1 - square(phi));
  for (t in 2:T)
    h[t] += phi * h[t - 1];
  h += mu;
}
model {
  mu ~ normal(0, 2);
  phi ~ beta(20, 3);
  sigma ~ normal(0, 0.5);
  nu ~ gamma(4, 0.4);
  shock ~ std_normal();
  r ~ student_t(nu, 0, exp(h / 2));
}
