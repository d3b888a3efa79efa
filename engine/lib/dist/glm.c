/* Generalised linear models: a univariate distribution, one of whose parameters is a predictor. */
#include "lib/dist/glm.h"

#include "lib/dist/tables.h"
#include "lib/dist/univariate.h"

Value glm_predictor(const Call *call, const Value *x, const Value *alpha, const Value *beta) {
    Graph *g = call->g;
    Matrix m = matrix_of(x);
    bool one_row = x->type.base == BASE_ROW_VECTOR, intercepts = alpha && type_rank(alpha->type);
    check_same_size(g, "the columns of x", m.cols, "the size of beta", beta->size);
    if (intercepts && !one_row)
        check_same_size(g, "the rows of x", m.rows, "the size of alpha", alpha->size);
    check_cells(g, call->arena, "x", x, DOMAIN_FINITE);
    check_cells(g, call->arena, "beta", beta, DOMAIN_FINITE);
    if (alpha)
        check_cells(g, call->arena, "alpha", alpha, DOMAIN_FINITE);
    int size = intercepts ? alpha->size : m.rows;
    Type type = {one_row && !intercepts ? BASE_REAL : BASE_VECTOR, 0};
    Value eta = value_new(g, call->arena, type, &size);
    Real product = real_constant(0);
    for (int n = 0; n < size; n++) {
        each_element(g, n, size);
        if (n == 0 || !one_row)
            product = real_dot(g, m.cells + n, m.rows, beta->cells, 1, m.cols);
        eta.cells[n] = alpha ? ADD(product, alpha->cells[intercepts ? n : 0]) : product;
    }
    each_done(g);
    return eta;
}

typedef struct {
    const char *distribution;
    Form form;
    int x_at; /* x, alpha and beta stand here, in place of one argument */
} Glm;

static Value glm(const Call *call) {
    const Glm *model = call->function->detail;
    const Value *x = &call->args[model->x_at];
    Value args[MAX_ARGUMENTS];
    for (int i = 0; i < call->n_args - 2; i++)
        args[i] = call->args[i <= model->x_at ? i : i + 2];
    args[model->x_at] = glm_predictor(call, x, x + 1, x + 2);
    Univariate d = *univariate_named(model->distribution, strlen(model->distribution));
    d.arguments[model->x_at + (model->form == FORM_RNG)].name = "(alpha + x * beta)";
    return univariate_apply(call, &d, model->form, args);
}

/* The signatures of a model for integers, given the arguments that follow beta. */
#define INTEGER_GLM(rest)                                                                        \
    "real(ints, matrix, real, vector" rest "); real(ints, matrix, vector, vector" rest "); "     \
    "real(int[], row_vector, real, vector" rest "); real(int[], row_vector, vector, vector" rest \
    ")"
#define NORMAL_GLM(y, x)                                                                 \
    "real(" y ", " x ", real, vector, real); real(" y ", " x ", real, vector, vector); " \
    "real(" y ", " x ", vector, vector, real); real(" y ", " x ", vector, vector, vector)"

static const Function rows[] = {
    {"normal_id_glm_lpdf",
     NORMAL_GLM("vector", "matrix") "; " NORMAL_GLM("real", "matrix") "; " NORMAL_GLM("vector",
                                                                                      "row_vector"),
     glm, .detail = &(const Glm){"normal", FORM_DENSITY, 1}},
    {"bernoulli_logit_glm_lpmf", INTEGER_GLM(""), glm,
     .detail = &(const Glm){"bernoulli_logit", FORM_DENSITY, 1}},
    {"bernoulli_logit_glm_rng", "int[](matrix, vector, vector); int[](row_vector, vector, vector)",
     glm, .detail = &(const Glm){"bernoulli_logit", FORM_RNG, 0}},
    {"binomial_logit_glm_lpmf",
     "real(ints, ints, matrix, real, vector); real(ints, ints, matrix, vector, vector); "
     "real(int[], int[], row_vector, real, vector); real(int[], int[], row_vector, vector, vector)",
     glm, .detail = &(const Glm){"binomial_logit", FORM_DENSITY, 2}},
    {"poisson_log_glm_lpmf", INTEGER_GLM(""), glm,
     .detail = &(const Glm){"poisson_log", FORM_DENSITY, 1}},
    {"neg_binomial_2_log_glm_lpmf", INTEGER_GLM(", real"), glm,
     .detail = &(const Glm){"neg_binomial_2_log", FORM_DENSITY, 1}},
};

const Functions GLM_ROWS = {rows, COUNT_OF(rows)};
