data {
  int<lower=1> dimension;
  vector[dimension] mean;
  cov_matrix[dimension] covariance;
}
transformed data {
  matrix[dimension, dimension] whiten
      = mdivide_left_tri_low(cholesky_decompose(covariance), identity_matrix(dimension));
}
parameters {
  vector[dimension] x;
}
model {
  whiten * (x - mean) ~ std_normal();
}
