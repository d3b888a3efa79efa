// case: matrices and arrays come out first index fastest
parameters { matrix[2, 2] m; array[2] vector[2] a; }
// at 1 2 3 4 5 6 7 8: row 1 2 3 4 5 7 6 8

// case: rows, columns and blocks of a matrix
transformed data { matrix[2, 3] m = [[1, 2, 3], [4, 5, 6]]; }
generated quantities {
  row_vector[3] r = m[2];
  vector[2] c = m[:, 3];
  matrix[2, 2] b = m[{2, 1}, 2:];
  real twice = m[1][2:3][2];
}
// at : row 4 5 6  3 6  5 2 6 3  3

// case: an array of matrices, sliced across the array
transformed data { array[2] matrix[2, 2] a = {[[1, 2], [3, 4]], [[5, 6], [7, 8]]}; }
generated quantities {
  array[2] real corner = a[:, 1, 2];
  array[2] row_vector[2] bottom = a[:, 2];
  array[1] vector[2] left = a[2:2, :, 1];
}
// at : row 2 6  3 7 4 8  5 7

// case: an empty range is not checked against the size
transformed data { vector[2] v = [1, 2]'; array[0] int none; }
generated quantities { int a = rows(v[3:2]); int b = rows(v[none]); real c = sum(v[:0]); }
// at : row 0 0 0

// case: the right side is read before the left is written
parameters { vector[4] x; }
transformed parameters {
  vector[4] shifted = x;
  vector[4] reversed = x;
  shifted[2:4] = shifted[1:3];
  reversed[{4, 3, 2, 1}] = reversed;
}
// at 1 2 3 4: row 1 2 3 4  1 1 2 3  4 3 2 1

// case: an array's element is copied, not shared
generated quantities {
  array[2] vector[2] a = {[1, 2]', [3, 4]'};
  a[1] = a[2];
  a[2, 1] = 9;
  a[1][2:2] += [0.5]';
}
// at : row 3 9 4.5 4

// case: compound assignment to parts
generated quantities {
  matrix[2, 2] m = [[1, 2], [3, 4]];
  m[1] += [10, 20];
  m[:, 2] *= 2;
  m .*= m;
}
// at : row 121 9 1936 64

// case: an index out of range names the variable
transformed data { array[2, 3] real table; real x = table[1, 4]; }
// refused: index 4 in position 2 is out of range for table, whose size there is 3

// case: sizes must match
transformed data { vector[2] v = [1, 2, 3]'; }
// refused: cannot assign a value of size [3] to v, where the size is [2]

// case: ragged literals
transformed data { array[2, 2] int a = {{1, 2}, {3}}; }
// refused: element 2 has [1]

// case: negative sizes
transformed data { int n = -1; vector[n] v; }
// refused: v: a size must not be negative

// case: an index that depends on a parameter
parameters { real x; }
model {
  vector[2] scale = [2, 3]';
  target += scale[1 + (x > 0) + (x > 5)] * x;
}
// at -1: lp -2
// at 1: lp 3
// at 6: fails index 3 is out of range for scale

// case: writing at an index that depends on a parameter
parameters { real x; }
model {
  vector[2] v = [1, 1]';
  v[1 + (x > 0)] = x;
  target += v[1] + 10 * v[2];
}
// at -2: lp 8
// at 2: lp 21

// case: a drawn index
generated quantities {
  real picked = [10, 20, 30][categorical_rng([0, 1, 0]')];
}
// at : row 20

// case: a transform of an array of rank 4
parameters { real x; }
model { target += ordered_constrain({{{{[0, 0]', [x, 0]'}}}})[1, 1, 1, 2, 2]; }
// at 2: lp 3

// case: assigning through a row of a matrix
parameters { real x; }
model {
  matrix[2, 3] m = rep_matrix(1, 2, 3);
  m[2][3] += x;
  m[1][1:2] = [3, x];
  target += [1, 10] * m * [1, 2, 3]';
}
// at 2: lp 130

// case: an array of indexes that depend on a parameter
parameters { real x; }
transformed parameters {
  matrix[2, 3] m = [[1, 2, 3], [4, 5, 6]] * x;
  matrix[2, 2] picked = m[{2, 1 + (x > 0)}, {1 + 2 * (x > 0), 2}];
  row_vector[3] one_row = m[1 + (x > 0), {3, 1 + (x > 1), 1 + 3 * (x > 5)}];
}
model { target += sum(picked) + one_row[2]; }
// at 2: row 2 2 8 4 10 6 12 12 12 10 10 12 10 8
// at -1: row -1 -1 -4 -2 -5 -3 -6 -4 -1 -5 -2 -3 -1 -1
// at 2: lp 54
// at 6: fails index 4 in position 2 is out of range for m

// case: drawn indexes into an array of vectors, and one into a long vector
transformed data { array[2] vector[2] mu = {[1, 2]', [3, 4]'}; }
generated quantities {
  array[3] vector[2] own = mu[discrete_range_rng({2, 1, 2}, {2, 1, 2})];
  real far = linspaced_vector(500, 1, 500)[discrete_range_rng(321, 321)];
}
// at : row 3 1 3 4 2 4 321

// case: an index that was never assigned
// interpreted
parameters { vector[1] x; }
model { int k; target += x[k]; }
// at 1: fails an int has that value until it is assigned

// case: interpolation in a long table, by bisection
functions {
  real interpolate(real x, vector grid, vector values) {
    int low = 1, high = rows(grid);
    while (high - low > 1) {
      int middle = (low + high) %/% 2;
      if (grid[middle] <= x) low = middle; else high = middle;
    }
    return values[low] + (values[high] - values[low]) * (x - grid[low]) / (grid[high] - grid[low]);
  }
}
transformed data { vector[20000] grid = linspaced_vector(20000, 0, 19999), values = square(grid); }
parameters { real x; }
model { for (n in 1:20) target += interpolate(n * x, grid, values) / 20; }
// at 0.01: lp 0.105
// at 1.03: lp 152.425
// at -1: lp -10.5

// case: long tables of two dimensions, at indexes that depend on a parameter
transformed data {
  matrix[3, 40] m;
  array[40, 3] int a;
  for (i in 1:3) for (j in 1:40) { m[i, j] = 100 * i + j; a[j, i] = 1000 * j + i; }
}
parameters { real x; }
model {
  int j = x > 9 ? 41 : x > 0 ? 40 : 7;
  target += x * (m[2, j] + m[1 + (x > 0), j] + a[j, 3]);
  if (j < 40) target += m[3, j + 30];
}
// at 1: lp 40483
// at -1: lp -6980
// at 10: fails index 41 in position 2 is out of range for m
