data {
  int<lower=0> N, K;
  array[N] int<lower=1, upper=K> k;
  vector[N] y;
  matrix[N, K] X;
}
parameters {
  vector<offset=1, multiplier=2>[K] b;
  real<lower=0> sigma;
}
transformed parameters {
  vector[N] mu = X * b + b[k];
}
model {
  b ~ student_t(3, 0, 1);
  sigma ~ normal(0, 1) T[0, ];
  target += normal_lupdf(y | mu, sigma);
}
generated quantities {
  array[N] real z = normal_rng(mu, sigma);
}
