#include "lang/habits.h"

#include <string.h>

#define NOT_A_PRECISION ", which takes a standard deviation, not a precision"

/* Spellings have a space on either side. */
static const struct {
    HabitKind kind;
    const char *spellings, *stans;
} HABITS[] = {
    {HABIT_SYNTAX, " and ", "'&&'"},
    {HABIT_SYNTAX, " or ", "'||'"},
    {HABIT_SYNTAX, " ** ", "'^'"},
    {HABIT_SYNTAX, " %* ", "'*' for the product of matrices"},
    {HABIT_SYNTAX, " ++ -- ", "'+= 1' or '-= 1'"},
    {HABIT_SYNTAX, " float double numeric ", "'real'"},
    {HABIT_SYNTAX, " bool boolean integer ", "'int'"},
    {HABIT_SYNTAX, " elif elseif ", "'else if'"},

    {HABIT_FUNCTION, " length len ", "size(x) or num_elements(x)"},
    {HABIT_FUNCTION, " nrow ncol ", "rows(x) or cols(x)"},
    {HABIT_FUNCTION, " c ", "[a, b]' for a vector, or {a, b} for an array"},
    {HABIT_FUNCTION, " ifelse where ", "'condition ? a : b'"},
    {HABIT_FUNCTION, " ln ", "log(x)"},
    {HABIT_FUNCTION, " plogis expit sigmoid ilogit invlogit ", "inv_logit(x)"},
    {HABIT_FUNCTION, " qlogis ", "logit(x)"},
    {HABIT_FUNCTION, " pnorm qnorm ", "Phi(x) or inv_Phi(p)"},
    {HABIT_FUNCTION, " rnorm runif rpois rbinom ",
     "a distribution's name with _rng, as normal_rng"},
    {HABIT_FUNCTION, " pmax pmin ", "fmax(a, b) or fmin(a, b)"},
    {HABIT_FUNCTION, " t ", "x' for the transpose"},
    {HABIT_FUNCTION, " cumsum ", "cumulative_sum(x)"},
    {HABIT_FUNCTION, " var ", "variance(x)"},
    {HABIT_FUNCTION, " rep zeros ones ", "rep_vector, rep_matrix or rep_array"},
    {HABIT_FUNCTION, " cbind rbind ", "append_col(a, b) or append_row(a, b)"},
    {HABIT_FUNCTION, " chol cholesky ", "cholesky_decompose(m), which is the lower factor"},
    {HABIT_FUNCTION, " diag ", "diag_matrix(v) or diagonal(m)"},
    {HABIT_FUNCTION, " dot inprod ", "dot_product(a, b)"},
    {HABIT_FUNCTION, " solve ", "inverse(m), or m \\ b"},

    {HABIT_DISTRIBUTION, " dnorm gaussian ", "normal(mu, sigma)" NOT_A_PRECISION},
    {HABIT_DISTRIBUTION, " dlnorm ", "lognormal(mu, sigma)" NOT_A_PRECISION},
    {HABIT_DISTRIBUTION, " dt t ", "student_t(nu, mu, sigma)"},
    {HABIT_DISTRIBUTION, " dunif ", "uniform(alpha, beta)"},
    {HABIT_DISTRIBUTION, " dexp ", "exponential(beta)"},
    {HABIT_DISTRIBUTION, " dpois ", "poisson(lambda)"},
    {HABIT_DISTRIBUTION, " dbern ", "bernoulli(theta)"},
    {HABIT_DISTRIBUTION, " dbin dbinom ", "binomial(N, theta)"},
    {HABIT_DISTRIBUTION, " dcat ", "categorical(theta)"},
    {HABIT_DISTRIBUTION, " dmnorm mvnormal ",
     "multi_normal(mu, Sigma) or multi_normal_prec(mu, Omega)"},
    {HABIT_DISTRIBUTION, " laplace ", "double_exponential(mu, sigma)"},
    {HABIT_DISTRIBUTION, " negative_binomial negativebinomial ", "neg_binomial_2(mu, phi)"},
    {HABIT_DISTRIBUTION, " truncated_normal truncatednormal ", "normal(mu, sigma) T[low, high]"},
    {HABIT_DISTRIBUTION, " half_normal halfnormal half_cauchy halfcauchy half_student_t half_t ",
     "the whole distribution, and declare the variable with <lower=0>"},
};

const char *habit_advice(Arena *arena, HabitKind kind, const char *spelling) {
    const char *spaced = arena_printf(arena, " %s ", spelling);
    for (size_t i = 0; i < COUNT_OF(HABITS); i++)
        if (HABITS[i].kind == kind && strcasestr(HABITS[i].spellings, spaced))
            return arena_printf(arena, "; in Stan, write %s", HABITS[i].stans);
    return "";
}
