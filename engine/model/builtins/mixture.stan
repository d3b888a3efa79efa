data {
  int<lower=1> K;
  vector<lower=0>[K] weights;
  vector[K] means;
  vector<lower=0>[K] sds;
}
parameters {
  real x;
}
model {
  vector[K] terms;
  for (k in 1:K) {
    terms[k] = log(weights[k] / sum(weights)) + normal_lpdf(x | means[k], sds[k]);
  }
  target += log_sum_exp(terms);
}
