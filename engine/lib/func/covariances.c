/* Covariance functions of Gaussian processes. Pairs at the same distance share their nodes. */
#include "lib/func/rows.h"

#include <math.h>

enum { DOT_PRODUCT, EXP_QUAD, EXPONENTIAL, MATERN32, MATERN52, PERIODIC };

typedef struct {
    int kind, width;    /* the width of a point */
    Real variance;      /* sigma^2 */
    Real rate;          /* 1 / length scale, or 1 if each dimension has its own */
    Real *square_rates; /* those dimensions' 1 / length scale^2, or NULL */
    Real angular_rate;  /* pi / period */
    Real *terms;        /* scratch, of that width */
} Kernel;

static Real squared_distance(Graph *g, const Kernel *k, const Real *x, const Real *y) {
    for (int d = 0; d < k->width; d++)
        k->terms[d] = SQUARE(SUB(x[d], y[d]));
    return k->square_rates ? real_dot(g, k->terms, 1, k->square_rates, 1, k->width)
                           : real_sum(g, k->terms, k->width);
}

/* Points that coincide have a gradient of 0, where the square root's would be infinite. */
static Real distance(Graph *g, Real squared) {
    return SELECT(squared, SQRT(squared), 0);
}

static Real correlation(Graph *g, const Kernel *k, Real squared) {
    if (k->kind == EXP_QUAD)
        return EXP(MUL(MUL(-0.5, squared), SQUARE(k->rate)));
    if (k->kind == PERIODIC) {
        Real wave = UNARY(SIN, MUL(distance(g, squared), k->angular_rate));
        return EXP(MUL(MUL(-2, SQUARE(wave)), SQUARE(k->rate)));
    }
    double factor = k->kind == MATERN52 ? sqrt(5) : k->kind == MATERN32 ? sqrt(3) : 1;
    Real r = MUL(MUL(factor, distance(g, squared)), k->rate), decay = EXP(NEG(r));
    if (k->kind == EXPONENTIAL)
        return decay;
    return MUL(ADD(ADD(1, r), k->kind == MATERN52 ? DIV(SQUARE(r), 3) : REAL(0)), decay);
}

static Real covariance(Graph *g, const Kernel *k, const Real *x, const Real *y) {
    if (k->kind == DOT_PRODUCT)
        return ADD(k->variance, real_dot(g, x, 1, y, 1, k->width));
    return MUL(k->variance, correlation(g, k, x == y ? REAL(0) : squared_distance(g, k, x, y)));
}

static int point_width(const Value *points) {
    return points->type.base == BASE_VECTOR ? points->dims[1] : 1;
}

/* `settings` are sigma, then the length scale and the period if the kernel has them. */
static Kernel kernel_of(const Call *call, const Value *settings) {
    Graph *g = call->g;
    int width = point_width(&call->args[0]);
    Kernel k = {.kind = call_variant(call),
                .width = width,
                .variance = SQUARE(settings[0].cells[0]),
                .rate = REAL(1),
                .terms = ARENA_NEW(call->arena, Real, width)};
    check_cells(g, call->arena, "sigma", settings,
                k.kind == DOT_PRODUCT ? DOMAIN_NONNEGATIVE_FINITE : DOMAIN_POSITIVE_FINITE);
    if (k.kind == DOT_PRODUCT)
        return k;
    const Value *scales = &settings[1];
    check_cells(g, call->arena, "the length scale", scales, DOMAIN_POSITIVE);
    if (type_is_scalar(scales->type)) {
        k.rate = INV(scales->cells[0]);
    } else if (call->args[0].dims[0]) {
        check_same_size(g, "the size of a point", width, "the size of the length scales",
                        scales->size);
        k.square_rates = ARENA_NEW(call->arena, Real, width);
        for (int d = 0; d < width; d++)
            k.square_rates[d] = INV(SQUARE(scales->cells[d]));
    }
    if (k.kind == PERIODIC) {
        check_cells(g, call->arena, "the period", &settings[2], DOMAIN_POSITIVE);
        k.angular_rate = DIV(M_PI, settings[2].cells[0]);
    }
    return k;
}

static Value gp_cov(const Call *call) {
    Graph *g = call->g;
    bool cross = call->args[1].type.array_rank > 0;
    const Value *x = &call->args[0], *y = &call->args[cross];
    Kernel k = kernel_of(call, y + 1);
    Matrix m = matrix_new(g, call->arena, x->dims[0], y->dims[0]);
    if (matrix_size(m))
        check_same_size(g, "the size of a point of x1", k.width, "the size of a point of x2",
                        point_width(y));
    check_cells(g, call->arena, cross ? "x1" : "x", x, DOMAIN_NOT_NAN);
    check_cells(g, call->arena, "x2", y, DOMAIN_NOT_NAN);
    for (size_t j = 0; j < (size_t)m.cols; j++) {
        for (size_t i = cross ? 0 : j; i < (size_t)m.rows; i++)
            AT(m, i, j) = covariance(g, &k, x->cells + i * k.width, y->cells + j * k.width);
        graph_tick(g);
    }
    if (!cross)
        matrix_mirror(m);
    return return_matrix(call, m);
}

#define OF_POINTS(type, settings) \
    "matrix(" type ", " settings "); matrix(" type ", " type ", " settings ")"
#define OF_ANY_POINTS(settings) OF_POINTS("real[]", settings) "; " OF_POINTS("vector[]", settings)
#define STATIONARY OF_ANY_POINTS("real, real") "; " OF_POINTS("vector[]", "real, real[]")

static const Function rows[] = {
    {"gp_dot_prod_cov", OF_ANY_POINTS("real"), gp_cov, NULL, VARIANT(DOT_PRODUCT)},
    {"gp_exp_quad_cov", STATIONARY, gp_cov, NULL, VARIANT(EXP_QUAD)},
    {"gp_exponential_cov", STATIONARY, gp_cov, NULL, VARIANT(EXPONENTIAL)},
    {"gp_matern32_cov", STATIONARY, gp_cov, NULL, VARIANT(MATERN32)},
    {"gp_matern52_cov", STATIONARY, gp_cov, NULL, VARIANT(MATERN52)},
    {"gp_periodic_cov", OF_ANY_POINTS("real, real, real"), gp_cov, NULL, VARIANT(PERIODIC)},
};

const Functions covariance_functions = {rows, COUNT_OF(rows)};
