// Five indicators that follow two autoregressive factors. A multivariate Kalman filter uses
// whichever indicators were published in each month, and forecasts from its last state.
functions {
  array[] int which(array[] int flags) {
    array[sum(flags)] int found;
    int at = 1;
    for (i in 1:size(flags))
      if (flags[i] == 1) {
        found[at] = i;
        at += 1;
      }
    return found;
  }
  /** Each month's log likelihood, then the last mean, then its covariance. */
  vector kalman(array[] vector y, array[,] int seen, matrix Z, vector phi, vector sigma) {
    int T = size(y), M = cols(Z);
    vector[T] ll = rep_vector(0, T);
    vector[M] a = rep_vector(0, M);
    matrix[M, M] P = diag_matrix(inv(1 - square(phi)));
    for (t in 1:T) {
      int n = sum(seen[t]);
      a = phi .* a;
      P = add_diag(quad_form_diag(P, phi), 1);
      if (n == 0)
        continue;
      array[n] int rows_seen = which(seen[t]);
      matrix[n, M] Zt = Z[rows_seen];
      vector[n] v = y[t, rows_seen] - Zt * a;
      matrix[n, n] F = add_diag(quad_form_sym(P, Zt'), square(sigma[rows_seen]));
      matrix[M, n] gain = mdivide_right_spd(P * Zt', F);
      ll[t] = multi_normal_lpdf(v | rep_vector(0, n), F);
      a += gain * v;
      P -= gain * Zt * P;
      P = 0.5 * (P + P');
    }
    return append_row(ll, append_row(a, to_vector(P)));
  }
}
data {
  int<lower=1> T, D, M, horizon;
  array[T] vector[D] y;
  array[T, D] int<lower=0, upper=1> seen;
}
parameters {
  cholesky_factor_cov[D, M] loading;
  vector<lower=-1, upper=1>[M] phi;
  vector<lower=0>[D] sigma;
}
model {
  for (m in 1:M) {
    loading[m, m] ~ lognormal(0, 0.4);
    loading[(m + 1):D, m] ~ normal(0, 1);
  }
  phi ~ normal(0.5, 0.4);
  sigma ~ gamma(4, 6);
  target += sum(head(kalman(y, seen, loading, phi, sigma), T));
}
generated quantities {
  vector[T] log_lik;
  array[horizon] vector[D] forecast;
  {
    vector[T + M + M * M] filtered = kalman(y, seen, loading, phi, sigma);
    vector[M] state = multi_normal_rng(segment(filtered, T + 1, M),
                                       to_matrix(tail(filtered, M * M), M, M));
    log_lik = filtered[:T];
    for (h in 1:horizon) {
      state = to_vector(normal_rng(phi .* state, 1));
      forecast[h] = to_vector(normal_rng(loading * state, sigma));
    }
  }
}
