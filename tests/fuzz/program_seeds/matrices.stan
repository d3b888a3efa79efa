transformed data {
  matrix[2, 2] A = [[2, 1], [1, 3]];
  array[2, 3] int is = {{1, 2, 1}, {2, 2, 1}};
}
parameters {
  simplex[3] p;
  cholesky_factor_corr[2] L;
  cov_matrix[2] S;
  array[2] ordered[2] o;
}
model {
  matrix[2, 3] B = rep_matrix(p', 2);
  B[:, 1] = A \ o[1];
  B[is[1, :2], 2:] .*= inverse(S);
  o ~ multi_normal_cholesky(col(B, 1), diag_pre_multiply(p[1:2], L));
  is[2] ~ categorical(softmax(append_row(o[2], sum(B))));
  target += log_sum_exp(to_vector(B)) - log_determinant(S);
}
