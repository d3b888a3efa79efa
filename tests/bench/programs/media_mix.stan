// Weekly sales from advertising that carries over and saturates, with a yearly season.
functions {
  vector adstock(vector spend, real retention) {
    vector[rows(spend)] stock = spend;
    for (t in 2:rows(spend))
      stock[t] += retention * stock[t - 1];
    return stock * (1 - retention);
  }
  vector saturate(vector x, real half) {
    return x ./ (x + half);
  }
}
data {
  int<lower=1> T, C;
  matrix<lower=0>[T, C] spend;
  vector[T] sales;
}
transformed data {
  vector[T] angle = 2 * pi() * linspaced_vector(T, 1, T) / 52;
  matrix[T, 2] season = append_col(sin(angle), cos(angle));
}
parameters {
  real baseline;
  vector[2] seasonal;
  vector<lower=0>[C] effect, half;
  vector<lower=0, upper=1>[C] retention;
  real<lower=0> sigma;
}
model {
  vector[T] mu = baseline + season * seasonal;
  for (c in 1:C)
    mu += effect[c] * saturate(adstock(col(spend, c), retention[c]), half[c]);
  baseline ~ normal(2, 1);
  seasonal ~ normal(0, 0.5);
  effect ~ normal(0, 2);
  half ~ gamma(6, 6);
  retention ~ beta(2, 3);
  sigma ~ exponential(2);
  sales ~ normal(mu, sigma);
}
