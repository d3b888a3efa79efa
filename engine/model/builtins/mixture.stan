data {
  int<lower=1> K;
  vector<lower=0>[K] weights;
  vector[K] means;
  vector<lower=0>[K] sds;
}
parameters {
  // Chains start across all the components, so that R-hat shows it if they do not mix.
  real<offset=(max(means) + min(means)) / 2, multiplier=fmax((max(means) - min(means)) / 3, min(sds))> x;
}
model {
  vector[K] terms;
  for (k in 1:K) {
    terms[k] = log(weights[k] / sum(weights)) + normal_lpdf(x | means[k], sds[k]);
  }
  target += log_sum_exp(terms);
}
