// case: a vector less its minimum is never negative
transformed data { vector[40] x = sin(linspaced_vector(40, 1, 40)); }
parameters { real a; real b; }
model {
  vector[40] mu = 0.3 + a * x + b * square(x);
  target += (min(mu - min(mu)) != 0) + (min(0.3 * (mu - min(mu))) != 0);
  target += min(0.3 + a * x + b * square(x) - min(0.3 + a * x + b * square(x))) != 0;
  target += max((max(mu) - mu) / (max(mu) - min(mu))) != 1;
}
// at 0.37 1.21: lp 0
// at -1.13 0.59: lp 0
// at 0.71 -0.83: lp 0
// at 1.9 0.07: lp 0

// case: nor is it in generated quantities
transformed data { vector[40] x = sin(linspaced_vector(40, 1, 40)); }
parameters { real a; real b; }
generated quantities {
  int zero;
  {
    vector[40] mu = 0.3 + a * x + b * square(x);
    zero = min(mu - min(mu)) == 0 && max(mu - max(mu)) == 0;
  }
}
// at 0.37 1.21: row 0.37 1.21 1
// at -1.13 0.59: row -1.13 0.59 1
// at 0.71 -0.83: row 0.71 -0.83 1

// case: a stock that runs out is exactly empty
parameters { real a; }
model {
  real stock = 0;
  for (t in 1:200) {
    stock += t % 10 == 1 ? 0.3 * exp(a) : 0;
    stock -= fmin(stock, 0.1 * exp(a + sin(t)));
    if (stock < 0 || (t % 10 == 0 && stock != 0)) reject("the stock is ", stock);
  }
}
// at 0.37: lp 0
// at -1.13: lp 0

// case: what is left of a broken stick keeps its digits
parameters { real<lower=0, upper=1> v; }
model {
  real left = 1;
  for (i in 1:30) left -= v * left;
  target += log(left) - 31 * log1m(v) - log(v);
}
// at 3: lp 0
// at 4.5: lp 0

// case: a multiple of the difference of equal values is 0
parameters { real a; }
model { target += 0.3 * (exp(a) * inv_logit(60 + a) - exp(a) * inv_logit(50 + a)) != 0; }
// at 0.37: lp 0
// at -1.13: lp 0

// case: the steps of a running total are not negative
parameters { real a; }
model {
  vector[60] total;
  total[1] = exp(a);
  for (t in 2:60) total[t] = total[t - 1] + exp(a * sin(t) - 2 * t);
  for (t in 2:60) target += total[t] - total[t - 1] < 0;
}
// at 0.37: lp 0
// at -1.13: lp 0

// case: a share that is capped at 1 takes exactly the whole
parameters { real a; }
model {
  for (n in 1:60) {
    real v = 0.1 * n * exp(a);
    target += (v - v * fmin(1, 9 + a) != 0) + (1 - v / fmax(v, a - 9) != 0);
    target += 1 - 0.1 * n / fmax(0.1 * n, a - 9) != 0;
  }
}
// at 0.37: lp 0
// at -1.13: lp 0

// case: equal multiples of a value and of its cap differ by exactly 0
parameters { real a; }
transformed parameters {
  vector<lower=0>[5] least;
  {
    matrix[40, 5] excess;
    for (n in 1:40) {
      real t = 0.7 + 0.1 * n * exp(a), capped = fmin(t, 99 + a);
      excess[n] = [t / 3 - capped / 3, 0.3 * t - 0.3 * capped, abs(t) / 7 - t / 7,
                   (t / 3)^2 - (capped / 3)^2, (t + 1.1) - (capped + 1.1)];
    }
    for (j in 1:5) least[j] = min(excess[ : , j]);
  }
}
generated quantities { int zeros = min(least) == 0 && max(least) == 0; }
// at 0.37: row 0.37 0 0 0 0 0 1
// at -1.13: row -1.13 0 0 0 0 0 1
