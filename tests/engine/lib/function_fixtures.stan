// What the expressions in function_cases.txt may use. The test adds the remaining blocks.
functions {
  // Arbitrary cells, which p moves in two unrelated directions.
  matrix mat(int m, int n, vector p) {
    matrix[m, n] a;
    for (j in 1:n) for (i in 1:m)
      a[i, j] = sin(i * i + 1.7 * i * j + n) + p[1] * cos(3 * i + j * j) + p[2] * sin(i - 5 * j * i);
    return a;
  }
  matrix spd(int n, vector p) { return add_diag(tcrossprod(mat(n, n, p)), n); }
  matrix sparse(int m, int n) {
    matrix[m, n] a = mat(m, n, zeros_vector(2));
    for (j in 1:n) for (i in 1:m) a[i, j] *= a[i, j] > 0.7;
    return a;
  }
  matrix tri(int n, vector p) { return add_diag(mat(n, n, p), 4); }

  // One number that depends on every cell and on its place.
  real digest(real x) { return x; }
  real digest(matrix a) {
    real total = rows(a) + 0.1 * cols(a);
    for (j in 1:cols(a)) for (i in 1:rows(a)) total += a[i, j] * cos(i + 0.37 * j * j);
    return total;
  }
  real digest(vector a) { return digest(to_matrix(a)); }
  real digest(row_vector a) { return digest(to_matrix(a)); }
  real digest(array[] real a) { return digest(to_vector(a)) + 10; }
  real digest(array[,] real a) { return digest(to_matrix(a)) + 20; }
  real digest(array[] matrix a) {
    real total = 0;
    for (i in 1:size(a)) total += digest(a[i]) / i;
    return total;
  }
  real digest(array[] vector a) {
    real total = 0;
    for (i in 1:size(a)) total += digest(a[i]) / i;
    return total;
  }

  // y' (K + I)^-1 y
  real spectral_form(matrix K, vector y) {
    return sum(square(eigenvectors_sym(K)' * y) ./ (eigenvalues_sym(K) + 1));
  }
  real slice_sum(array[] real part, int first, int last, vector weights) {
    return dot_product(to_vector(part), weights[first:last]);
  }
  vector job(vector shared, vector own, data array[] real x_r, data array[] int x_i) {
    return head(shared .* own * x_r[1], x_i[1]);
  }
  vector swing(real t, vector y, real damping, vector w) {
    return [y[2], w[1] * cos(t) - damping * y[2] - sin(y[1])]';
  }
  array[] real old_swing(real t, array[] real y, array[] real theta, data array[] real x_r,
                         data array[] int x_i) {
    return {y[2], x_r[1] * cos(x_i[1] * t) - theta[1] * y[2] - sin(y[1])};
  }
  vector picky(real t, vector y) {
    if (y[1] > 2) reject("y has reached ", y[1]);
    return y;
  }
  vector explosive(real t, vector y) { return square(y); }
}
