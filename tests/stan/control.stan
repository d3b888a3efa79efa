// case: NaN in a branch not taken
parameters { real x; }
model { target += x > 0 ? sqrt(x) : 2 * x; }
// at 4: lp 2
// at -4: lp -8

// case: a check in a branch not taken
parameters { real x; }
model {
  if (x > 0) target += exponential_lpdf(1 | x);
  else if (x > -5) target += x;
  else reject("too low: ", x);
}
// at 1: lp -1
// at -2: lp -2
// at -6: rejects too low: -6

// case: && and || skip their right side
functions { int positive(real x) { if (x <= 0) fatal_error("asked about ", x); return 1; } }
parameters { real x; }
model {
  target += x * (x > 0 && positive(x));
  target += 10 * (x <= 0 || positive(x));
  if (x < -5) target += positive(x);
}
// at 2: lp 12
// at -2: lp 10
// at -6: fails asked about -6

// case: early returns
functions {
  vector clip(real x) {
    if (x < -1) return [-1, 0]';
    for (edge in {1, 2}) if (x < edge) return [x, edge]';
    return [2, 3]';
  }
}
parameters { real x; }
model { target += clip(x)[1] + 10 * clip(x)[2]; }
// at -3: lp -1
// at 0.5: lp 10.5
// at 1.5: lp 21.5
// at 7: lp 32

// case: break and continue
parameters { real x; }
model {
  for (i in 1:5) {
    if (i == 2 || x == i) continue;
    for (j in 1:3) { if (j > x) break; target += 100; }
    if (i > x) break;
    target += i * x;
  }
}
// at 0.5: lp 0
// at 1.5: lp 201.5
// at 3.5: lp 914
// at 9: lp 1317

// case: a loop whose length depends on a parameter, with a counter
parameters { real x; }
model {
  real total = 0;
  int k = 0;
  while (k < x) { k += 1; total += k * x; }
  target += total + k;
}
// at 2.5: lp 18
// at 99.5: lp 502575
// at -1: lp 0
// at 20.5: lp 4756.5
// at 8.5: lp 391.5

// case: a loop too long to unroll at some points
parameters { real x; }
model {
  int k = 0;
  while (k < (x > 0 ? 20000 : 3)) { k += 1; target += x; }
}
// at 2: lp 40000
// at -2: lp -6

// case: a for loop whose end depends on a parameter
functions { int terms(real x) { int n = 0; while (n < x) n += 1; return n; } }
parameters { real x; }
model { for (k in 1:terms(x)) target += k * x; }
// at -1: lp 0
// at 2.5: lp 15
// at 19.5: lp 4095

// case: an endless loop that no point reaches
// interpreted
parameters { real x; }
model { if (x > 1e9) while (1) { } target += x; }
// at 1: lp 1

// case: Newton's iteration, left by return
functions {
  real root(real a) {
    real r = a;
    while (1) {
      real next = (r + a / r) / 2;
      if (abs(next - r) < 1e-14 * r) return next;
      r = next;
    }
    return r;
  }
}
parameters { real x; }
model { target += root(x); }
// at 9: lp 3
// at 1e12: lp 1e6

// case: a search of a table stops before its end
transformed data { array[3] real edges = {1, 2, 3}; }
parameters { real x; }
model {
  int i = 1;
  while (edges[i] < x) i += 1;
  target += edges[i] * x;
}
// at 0.5: lp 0.5
// at 2.5: lp 7.5
// at 4: fails index 4 is out of range for edges

// case: recursion on data
functions {
  real power(real x, int n) { return n == 0 ? 1 : x * power(x, n - 1); }
}
parameters { real x; }
model { if (x > 0) target += power(x, 5); }
// at 2: lp 32
// at -2: lp 0

// case: recursion on a parameter
// interpreted
functions { real halve(real x) { return x < 1 ? x : 1 + halve(x / 2); } }
parameters { real x; }
model { target += halve(x); }
// at 5: lp 3.625

// case: endless recursion
functions { int deeper(int n) { return deeper(n + 1); } }
transformed data { int n = deeper(1); }
// refused: calls of deeper nest more deeply than allowed

// case: a size that depends on a parameter
// interpreted
parameters { real x; }
model { target += sum(rep_vector(x, 1 + (x > 0))); }
// at -3: lp -3
// at 3: lp 6

// case: foreach walks a matrix by columns
generated quantities {
  real digits = 0;
  for (x in [[1, 2], [3, 4]]) digits = 10 * digits + x;
}
// at : row 1324

// case: rejection sampling in generated quantities
// interpreted
generated quantities {
  int inside;
  {
    real y = normal_rng(0, 1);
    while (y < 2) y = normal_rng(0, 1);
    inside = y >= 2;
  }
}
// at : row 1

// case: a for loop follows an end that its body moves
parameters { real x; }
model {
  array[1] int end = {2};
  for (i in 1:end[1]) { if (i < x) end[1] += 1; target += x; }
  int n = 9;
  for (i in 1:n) { n -= 2; target += 100; }
}
// at 0.5: lp 301
// at 3.5: lp 317.5
// at 20.5: lp 751

// case: foreach copies each element when it gets there
parameters { real x; }
model {
  vector[2] v = [x, 2]';
  array[2] vector[2] w = {v, v};
  for (y in v) { v = [7, 9]'; target += y; }
  for (u in w) { w[1] = v; target += 10 * u[1]; }
  for (y in w[1]) { w[1, 2] = 0; target += 100 * y; }
}
// at 1: lp 1630

// case: slices and rows that a search has found
transformed data { vector[40] rates = linspaced_vector(40, 1, 40); }
parameters { real x; }
model {
  int k = 0;
  while (k < x) k += 1;
  real total = sum(rates[1:k]);
  matrix[41, 2] m = rep_matrix(0, 41, 2);
  m[k + 1] = [x, 1];
  target += x * total + 1000 * sum(tail(rates, k)) + m[3, 1];
  for (i in k:1) target += 0.25;
}
// at -1: lp 0.5
// at 1.5: lp 79006
// at 19.5: lp 614095
// at 0.5: lp 40000.75
// at 40.5: fails index 41 is out of range for rates

// case: a slice that ends below 0, or beyond the cases that are compiled
transformed data { vector[100] ones = rep_vector(1, 100); }
parameters { real x; }
model {
  int k = x < 0 ? -2 : x < 1 ? 3 : 90;
  target += x * (1 + sum(ones[1:k]));
}
// at -1: lp -1
// at 2: lp 182
// at 0.5: lp 2

// case: a statement that assigns to the end of its own slice
// interpreted
parameters { real x; }
model {
  int k = 1 + (x > 0);
  k = sum({5, 7}[1:k]);
  target += k * x;
}
// at 2: lp 24

// case: branches that give different sizes
// interpreted
functions { vector pick(real x) { if (x > 0) return [x]'; return [1, x]'; } }
parameters { real x; }
model { target += sum(pick(x)); }
// at 2: lp 2
// at -2: lp -1

// case: the same, after a question mark
// interpreted
parameters { real x; }
model { target += sum(x > 0 ? [x]' : [1, x]'); }
// at 2: lp 2
// at -2: lp -1

// case: a right side of && that always fails
transformed data { array[1] int one = {1}; }
parameters { real x; }
model { target += x + (x > 0 && one[2]); }
// at -2: lp -2
// at 2: fails index 2 is out of range for one
