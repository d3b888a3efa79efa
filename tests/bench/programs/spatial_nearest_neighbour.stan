// Canopy height at scattered plots, by a nearest-neighbour Gaussian process, with kriging.
functions {
  /** The mean and sd of the residual at `here`, given the residuals at the sites `near`. */
  vector kriged(vector here, array[] vector near, vector residual, real sigma, real ell, real tau) {
    int m = size(near);
    matrix[m, m] L = cholesky_decompose(
        add_diag(gp_exponential_cov(near, sigma, ell), square(tau)));
    vector[m] across;
    for (j in 1:m)
      across[j] = square(sigma) * exp(-distance(here, near[j]) / ell);
    vector[m] v = mdivide_left_tri_low(L, across);
    return [mdivide_right_tri_low(v', L) * residual,
            sqrt(square(sigma) + square(tau) - dot_self(v))]';
  }
  vector pointwise(vector residual, array[] vector site, array[,] int neighbour, real sigma,
                   real ell, real tau) {
    vector[rows(residual)] ll;
    ll[1] = normal_lpdf(residual[1] | 0, hypot(sigma, tau));
    for (i in 2:rows(residual)) {
      int m = min(i - 1, dims(neighbour)[2]);
      array[m] int near = neighbour[i, 1:m];
      vector[2] given = kriged(site[i], site[near], residual[near], sigma, ell, tau);
      ll[i] = normal_lpdf(residual[i] | given[1], given[2]);
    }
    return ll;
  }
}
data {
  int<lower=1> N, M, K, N_new;
  array[N] vector[2] site;
  array[N, M] int<lower=0, upper=N> neighbour; // earlier sites, padded with zeros
  matrix[N, K] X;
  vector[N] height;
  array[N_new] vector[2] site_new;
  matrix[N_new, K] X_new;
}
transformed data {
  array[N_new, M] int neighbour_new;
  for (i in 1:N_new) {
    vector[N] apart;
    for (n in 1:N)
      apart[n] = squared_distance(site_new[i], site[n]);
    neighbour_new[i] = sort_indices_asc(apart)[1:M];
  }
}
parameters {
  vector[K] beta;
  real<lower=0> sigma, ell, tau;
}
model {
  beta ~ normal(0, 5);
  sigma ~ normal(0, 2);
  ell ~ inv_gamma(4, 0.6);
  tau ~ gamma(3, 6);
  target += pointwise(height - X * beta, site, neighbour, sigma, ell, tau);
}
generated quantities {
  vector[N] log_lik = pointwise(height - X * beta, site, neighbour, sigma, ell, tau);
  vector[N_new] height_new;
  for (i in 1:N_new) {
    array[M] int near = neighbour_new[i];
    vector[2] given = kriged(site_new[i], site[near], height[near] - X[near] * beta, sigma, ell,
                             tau);
    height_new[i] = normal_rng(X_new[i] * beta + given[1], given[2]);
  }
}
