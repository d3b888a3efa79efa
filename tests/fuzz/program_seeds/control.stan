functions {
  int fact(int n) { return n < 2 ? 1 : n * fact(n - 1); }
  real d_lpdf(real y, vector w) {
    for (x in w) {
      if (x > y) continue;
      else if (x < -3) break;
      return -square(y - x);
    }
    return -y ^ 2;
  }
  real up_jacobian(real x) { jacobian += x; return exp(x); }
}
parameters { real a; vector[3] w; }
transformed parameters { real<lower=0> u = up_jacobian(a); }
model {
  real t = u;
  while (t > 1) t /= 2;
  if (a > 5 && fact(3) % 2) reject("a is ", a);
  t ~ d(w);
  print(w[2:], {1, 2 %/% 1});
}
