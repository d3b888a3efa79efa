/* The table of built-in models. Their programs are in builtins/. */
#include "model/builtin.h"

#include "base/embed.h"

#define FOLDER "engine/model/builtins/"
#define PROGRAM(name) EMBED(builtin_##name##_source, FOLDER #name ".stan")
#define PROGRAM_WITH_PRIORS(name) \
    EMBED_JOINED(builtin_##name##_source, FOLDER "priors.stanfunctions", FOLDER #name ".stan")

PROGRAM(normal);
PROGRAM(multi_normal);
PROGRAM(gamma);
PROGRAM(beta);
PROGRAM(correlated_normal);
PROGRAM(mixture);
PROGRAM(banana);
PROGRAM(funnel);
PROGRAM_WITH_PRIORS(linear_regression);
PROGRAM_WITH_PRIORS(logistic_regression);
PROGRAM_WITH_PRIORS(poisson_regression);
PROGRAM(ab_test);
PROGRAM_WITH_PRIORS(hierarchical_means);

// clang-format off
#define SIZE(key, text) {{.name = (key)}, text, true, false}
#define REQUIRED(key, text) {{.name = (key)}, text, false, false}
#define NUMBER(key, value, text) {{.name = (key), .values = (const double[]){value}}, text, false, false}
#define DEFAULT(key, n_dims, text, ...) \
    {{.name = (key), .rank = (n_dims), .dims = (const int[]){2, 2}, \
      .values = (const double[]){__VA_ARGS__}}, text, false, false}
#define PAIR(key, first, second, text) DEFAULT(key, 1, text, first, second)
#define SQUARE(key, a, b, c, d, text) DEFAULT(key, 2, text, a, b, c, d)
#define EMPTY(key) {.name = (key), .rank = 1, .dims = (const int[]){0}, .values = (const double[]){0}}
#define NEW_ROWS(size, key, text) \
    {{.name = (size)}, "Number of rows to predict.", true, true}, \
    {EMPTY(key), text, false, true}, \
    {{.name = "with_log_lik", .values = (const double[]){0}}, \
     "1 adds log_lik, each observation's log likelihood, for /loo.", false, true}
#define MODEL(id, text, ...) \
    {#id, text, builtin_##id##_source, (const BuiltinDatum[]){__VA_ARGS__}, \
     sizeof((const BuiltinDatum[]){__VA_ARGS__}) / sizeof(BuiltinDatum)}
// clang-format on

#define PREDICTORS                                                    \
    SIZE("N", "Number of rows."), SIZE("K", "Number of predictors."), \
        REQUIRED("X", "Predictors: N rows of K numbers. The intercept needs no column.")
#define NEW_PREDICTORS                                                                      \
    NEW_ROWS("N_new", "X_new",                                                              \
             "Rows like those of X, for which to give the expected outcome mean_new and a " \
             "simulated one, y_new.")
#define REGRESSION_OUTPUTS                                                                     \
    " Gives the slopes beta, the intercept, and level, the linear predictor at the mean of X." \
    " Priors are weak, and follow the data's scale."

static const Builtin builtins[] = {
    MODEL(normal, "A normal distribution of x.", NUMBER("mean", 0, "The mean."),
          NUMBER("sd", 1, "The standard deviation; positive.")),
    MODEL(multi_normal, "A multivariate normal distribution of x.",
          SIZE("dimension", "The length of x."), PAIR("mean", 0, 0, "The mean vector."),
          SQUARE("covariance", 1, 0.8, 0.8, 1,
                 "The covariance matrix; symmetric and positive definite.")),
    MODEL(gamma, "A gamma distribution of x, with mean shape / rate.",
          NUMBER("shape", 3, "The shape; positive."),
          NUMBER("rate", 2, "The rate, or inverse scale; positive.")),
    MODEL(beta, "A beta distribution of x, with mean alpha / (alpha + beta).",
          NUMBER("alpha", 2, "The first shape; positive."),
          NUMBER("beta", 5, "The second shape; positive.")),
    MODEL(correlated_normal,
          "A normal distribution of x with mean 0, variances that rise evenly from 1 to 100, and "
          "correlation^|i - j| between x[i] and x[j].",
          NUMBER("dimension", 100, "The length of x."),
          NUMBER("correlation", 0.9, "The correlation of neighbours; between -1 and 1.")),
    MODEL(mixture,
          "A mixture of normal distributions of x. Means far apart show how a sampler copes with "
          "separate modes.",
          SIZE("K", "Number of components."),
          PAIR("weights", 0.3, 0.7, "The components' weights; they need not add up to 1."),
          PAIR("means", -1.5, 1.5, "The components' means."),
          PAIR("sds", 1, 1, "The components' standard deviations; positive.")),
    MODEL(banana,
          "A curved ridge: x[1] is standard normal, and x[2] is normal with mean curvature * "
          "(x[1]^2 - 1) and standard deviation 1.",
          NUMBER("curvature", 0.5, "How sharply the ridge bends.")),
    MODEL(funnel,
          "Neal's funnel: v is normal, and each x is normal with variance exp(v). It is hard on "
          "purpose, so expect warnings.",
          NUMBER("dimension", 10, "Number of parameters, v included."),
          NUMBER("scale", 3, "The standard deviation of v; positive.")),
    MODEL(linear_regression,
          "Linear regression, with normal errors of standard deviation sigma." REGRESSION_OUTPUTS,
          PREDICTORS, REQUIRED("y", "The outcome of each row."), NEW_PREDICTORS),
    MODEL(logistic_regression,
          "Logistic regression of a yes-or-no outcome, on the log-odds scale." REGRESSION_OUTPUTS,
          PREDICTORS, REQUIRED("y", "The outcome of each row: 0 or 1."), NEW_PREDICTORS),
    MODEL(poisson_regression, "Poisson regression of counts, on the log scale." REGRESSION_OUTPUTS,
          PREDICTORS, REQUIRED("y", "The count of each row."), NEW_PREDICTORS),
    MODEL(ab_test,
          "An A/B test of two or more variants. Gives each one's success rate p, its difference "
          "from and lift over the first, and best, whose mean is the probability that it has the "
          "highest rate.",
          SIZE("K", "Number of variants."),
          REQUIRED("trials", "Trials of each variant, such as visits; the control comes first."),
          REQUIRED("successes", "Successes of each variant, such as sales."),
          NUMBER("prior_successes", 1, "The first shape of the beta prior on each rate."),
          NUMBER("prior_failures", 1, "The second shape; with both at 1 the prior is flat."),
          SIZE("K_names", "Number of names: none, or one for each variant."),
          {EMPTY("names"), "A table's column of the variants' names, to label the results.", false,
           false},
          NEW_ROWS("K_new", "trials_new",
                   "Future trials of each variant, for which to simulate successes_new.")),
    MODEL(hierarchical_means,
          "Partly pooled group means. Gives each group's mean theta, their common mean mu, and the "
          "standard deviations between groups, tau, and within them, sigma. Priors are weak, and "
          "follow the data's scale.",
          SIZE("N", "Number of rows."), REQUIRED("group", "The group of each row, counted from 1."),
          REQUIRED("y", "The outcome of each row."),
          NEW_ROWS("N_new", "group_new",
                   "Groups for which to give the mean, mean_new, and a simulated outcome, y_new. "
                   "One more than the last group stands for a new one.")),
};

const Builtin *builtin_list(size_t *count) {
    *count = COUNT_OF(builtins);
    return builtins;
}
