// A conjoint study: each task is a choice of one product among a few, by their attributes.
data {
  int<lower=1> T, A, K;
  array[T] matrix[A, K] attributes;
  array[T] int<lower=1, upper=A> chosen;
}
parameters {
  vector[K] worth;
  vector[A - 1] position;
}
model {
  vector[A] bias = append_row(0, position);
  worth ~ normal(0, 2);
  position ~ normal(0, 0.5);
  for (t in 1:T)
    chosen[t] ~ categorical_logit(attributes[t] * worth + bias);
}
generated quantities {
  vector[K - 1] willingness_to_pay = -worth[2:K] / worth[1];
}
