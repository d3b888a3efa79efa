data {
  real curvature;
}
parameters {
  vector[2] x;
}
model {
  x[1] ~ std_normal();
  x[2] ~ normal(curvature * (square(x[1]) - 1), 1);
}
