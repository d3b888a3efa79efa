// Overdispersed counts by area and year: a BYM2 field and a random walk in time. Counts from one
// to four are suppressed for privacy, and are given as -1.
functions {
  real icar_lpdf(vector phi, array[,] int edges) {
    return -0.5 * dot_self(phi[edges[1]] - phi[edges[2]])
           + normal_lpdf(sum(phi) | 0, 0.001 * rows(phi));
  }
  real suppressed(real eta, real dispersion) {
    array[4] real terms;
    for (count in 1:4)
      terms[count] = neg_binomial_2_log_lpmf(count | eta, dispersion);
    return log_sum_exp(terms);
  }
}
data {
  int<lower=1> A, Y, E, K;
  array[2, E] int<lower=1, upper=A> edges;
  real<lower=0> scaling;
  matrix[A, K] X;
  matrix<lower=0>[A, Y] population;
  array[A, Y] int<lower=-1> cases;
}
parameters {
  real alpha;
  vector[K] beta;
  real<lower=0> sigma, trend_sd, inv_root_dispersion;
  real<lower=0, upper=1> rho;
  vector[A] theta, phi;
  vector[Y - 1] trend_z;
}
transformed parameters {
  real dispersion = inv_square(inv_root_dispersion);
  vector[A] area = X * beta + sigma * (sqrt(1 - rho) * theta + sqrt(rho / scaling) * phi);
  vector[Y] year = alpha + append_row(0, cumulative_sum(trend_sd * trend_z));
}
model {
  alpha ~ normal(-6, 2);
  beta ~ normal(0, 1);
  sigma ~ normal(0, 1);
  trend_sd ~ normal(0, 0.3);
  inv_root_dispersion ~ normal(0, 1);
  rho ~ beta(1.5, 1.5);
  theta ~ std_normal();
  trend_z ~ std_normal();
  phi ~ icar(edges);
  for (a in 1:A)
    for (y in 1:Y) {
      real eta = log(population[a, y]) + area[a] + year[y];
      if (cases[a, y] >= 0)
        cases[a, y] ~ neg_binomial_2_log(eta, dispersion);
      else
        target += suppressed(eta, dispersion);
    }
}
generated quantities {
  array[A] int<lower=0, upper=1> raised;
  array[A] int next_year = neg_binomial_2_log_rng(
      log(population[:, Y]) + area + normal_rng(year[Y], trend_sd), dispersion);
  vector[A * Y] log_lik;
  for (a in 1:A) {
    raised[a] = exp(area[a]) > 1.2;
    for (y in 1:Y) {
      real eta = log(population[a, y]) + area[a] + year[y];
      log_lik[(a - 1) * Y + y] = cases[a, y] < 0 ? suppressed(eta, dispersion)
                                 : neg_binomial_2_log_lpmf(cases[a, y] | eta, dispersion);
    }
  }
}
