// Multiple-choice answers: a two-parameter logistic with a shared chance of guessing right.
data {
  int<lower=1> N, P, I;
  array[N] int<lower=1, upper=P> person;
  array[N] int<lower=1, upper=I> item;
  array[N] int<lower=0, upper=1> correct;
}
parameters {
  vector[P] ability;
  vector[I] difficulty;
  vector<lower=0>[I] discrimination;
  real<lower=0, upper=0.5> guess;
}
model {
  vector[N] p;
  ability ~ std_normal();
  difficulty ~ normal(0, 1.5);
  discrimination ~ lognormal(0.2, 0.4);
  guess ~ beta(5, 20);
  for (n in 1:N)
    p[n] = guess + (1 - guess)
           * inv_logit(discrimination[item[n]] * (ability[person[n]] - difficulty[item[n]]));
  correct ~ bernoulli(p);
}
