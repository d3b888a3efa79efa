// Order values from three kinds of customer, with the kind summed out.
data {
  int<lower=1> N, K;
  vector<lower=0>[N] amount;
}
parameters {
  simplex[K] share;
  ordered[K] location;
  vector<lower=0>[K] spread;
}
model {
  vector[K] log_share = log(share);
  share ~ dirichlet(rep_vector(10, K));
  location ~ normal(linspaced_vector(K, -2, 2), 0.25);
  spread ~ lognormal(-0.8, 0.15);
  for (n in 1:N) {
    vector[K] terms = log_share;
    for (k in 1:K)
      terms[k] += lognormal_lpdf(amount[n] | location[k], spread[k]);
    target += log_sum_exp(terms);
  }
}
