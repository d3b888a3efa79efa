// A questionnaire that measures two correlated traits: a probit graded response model whose items
// have different numbers of categories. Skipped questions are given as 0.
functions {
  vector thresholds(real first, vector gaps) {
    return cumulative_sum(append_row(first, gaps));
  }
}
data {
  int<lower=1> P, I, D;
  array[I] int<lower=2> categories;
  array[I] int<lower=1, upper=D> trait;
  array[P, I] int<lower=0, upper=max(categories)> answer;
}
transformed data {
  array[I] int start;
  int N = 0;
  for (i in 1:I)
    start[i] = i == 1 ? 1 : start[i - 1] + categories[i - 1] - 2;
  for (given in to_array_1d(answer))
    N += given > 0;
}
parameters {
  array[P] vector[D] theta;
  cholesky_factor_corr[D] L;
  vector<lower=0>[I] slope;
  vector[I] first;
  vector<lower=0>[sum(categories) - 2 * I] gaps;
}
model {
  L ~ lkj_corr_cholesky(2);
  theta ~ multi_normal_cholesky(zeros_vector(D), L);
  slope ~ lognormal(0, 0.4);
  first ~ normal(-1, 1.5);
  gaps ~ gamma(3, 3);
  for (i in 1:I) {
    vector[categories[i] - 1] cuts = thresholds(first[i],
                                                segment(gaps, start[i], categories[i] - 2));
    for (p in 1:P)
      if (answer[p, i] != 0)
        answer[p, i] ~ ordered_probit(slope[i] * theta[p, trait[i]], cuts);
  }
}
generated quantities {
  corr_matrix[D] correlation = tcrossprod(L);
  vector[N] log_lik;
  array[I] int top_answers = zeros_int_array(I);
  {
    int n = 0;
    for (i in 1:I) {
      vector[categories[i] - 1] cuts = thresholds(first[i],
                                                  segment(gaps, start[i], categories[i] - 2));
      for (p in 1:P) {
        real eta = slope[i] * theta[p, trait[i]];
        top_answers[i] += ordered_probit_rng(eta, cuts) == categories[i];
        if (answer[p, i] == 0)
          continue;
        n += 1;
        log_lik[n] = ordered_probit_lpmf(answer[p, i] | eta, cuts);
      }
    }
  }
}
