// A local linear trend with gaps in the series. A Kalman filter integrates the states out.
data {
  int<lower=1> T;
  vector[T] y;
  array[T] int<lower=0, upper=1> observed;
}
transformed data {
  matrix[2, 2] F = [[1, 1], [0, 1]];
}
parameters {
  real<lower=0> sigma_obs, sigma_level, sigma_slope;
}
model {
  vector[2] m = [y[1], 0]';
  matrix[2, 2] P = diag_matrix([10, 1]');
  matrix[2, 2] Q = diag_matrix([square(sigma_level), square(sigma_slope)]');
  sigma_obs ~ normal(0, 2);
  sigma_level ~ normal(0, 1);
  sigma_slope ~ normal(0, 0.2);
  for (t in 1:T) {
    m = F * m;
    P = F * P * F' + Q;
    if (observed[t]) {
      real S = P[1, 1] + square(sigma_obs);
      vector[2] gain = P[:, 1] / S;
      y[t] ~ normal(m[1], sqrt(S));
      m += gain * (y[t] - m[1]);
      P -= gain * gain' * S;
    }
  }
}
