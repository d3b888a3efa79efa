/* The multivariate normal and Student t, Gaussian processes and dynamic linear models. */
#include "lib/dense.h"
#include "lib/dist/tables.h"

/* How the matrix argument is given. */
enum { COVARIANCE, CHOLESKY, PRECISION };

/* The lower Cholesky factor of the matrix argument, which must be `size` square. */
static Matrix factor_of(const Call *call, int index, int size) {
    static const char *const names[] = {"Sigma", "L", "Omega"};
    Graph *g = call->g;
    const char *name = names[call_variant(call)];
    Matrix m = call_matrix(call, index);
    check_square(g, name, &call->args[index]);
    if (m.rows != size)
        graph_fail(g, "%s is %d by %d, but the vectors have size %d", name, m.rows, m.cols, size);
    if (call_variant(call) == CHOLESKY) {
        if (m.rows > 0)
            check_cholesky_factor(g, call->arena, name, &call->args[index]);
        return m;
    }
    if (m.rows == 0)
        graph_reject(g, "%s must not be empty", name);
    check_symmetric(g, call->arena, name, &call->args[index]);
    return matrix_cholesky(g, call->arena, name, m);
}

/* Columns with that covariance become columns with the identity. */
static Matrix whiten(const Call *call, Matrix l, Matrix columns) {
    if (matrix_size(columns) == 0)
        return columns;
    if (call_variant(call) == PRECISION)
        return matrix_multiply(call->g, call->arena, matrix_transpose(call->g, call->arena, l),
                               columns);
    return matrix_solve_lower(call->g, call->arena, l, columns);
}

/* The log density at the mean. */
static Real normal_peak(const Call *call, Matrix l, bool precision) {
    Graph *g = call->g;
    return SUB(MUL(precision ? 1 : -1, matrix_log_diagonal(g, call->arena, l)),
               l.rows * LOG_SQRT_2PI);
}

static int checked_pairs(const Call *call, const Value *y, const Value *mu) {
    int count = paired_vectors(call->g, "y", y, "mu", mu);
    check_cells(call->g, call->arena, "y", y, DOMAIN_NOT_NAN);
    check_cells(call->g, call->arena, "mu", mu, DOMAIN_FINITE);
    return count;
}

static Matrix residuals(const Call *call, const Value *y, const Value *mu, int count) {
    Graph *g = call->g;
    Matrix r = matrix_new(g, call->arena, vectors_of(y).rows, count);
    for (int n = 0; n < count; n++) {
        graph_tick(g);
        for (int i = 0; i < r.rows; i++)
            AT(r, i, n) = SUB(vector_at(y, n)[i], vector_at(mu, n)[i]);
    }
    return r;
}

/* Givens rotations that make L L' + v v' of the constants L L'. They destroy v. */
static void absorb_column(Matrix l, Real *v) {
    for (int j = 0; j < l.rows; j++) {
        double length = hypot(AT(l, j, j).number, v[j].number);
        if (length == 0)
            continue;
        double c = AT(l, j, j).number / length, s = v[j].number / length;
        for (int i = j; i < l.rows; i++) {
            double kept = AT(l, i, j).number;
            AT(l, i, j).number = c * kept + s * v[i].number;
            v[i].number = c * v[i].number - s * kept;
        }
    }
}

/* Many constant vectors about one mean: K + 1 columns with the same sum of outer products as their
 * residuals, namely a factor of their scatter, and sqrt(N) times the error of their average. */
static Matrix sufficient_residuals(const Call *call, Matrix y, const Real *mu) {
    Graph *g = call->g;
    int size = y.rows;
    Matrix r = matrix_new(g, call->arena, size, size + 1);
    Real *mean = &AT(r, 0, size), *v = ARENA_NEW(call->arena, Real, size);
    for (int i = 0; i < size; i++)
        mean[i] = AT(y, i, 0);
    for (int n = 1; n < y.cols; n++) { /* Welford's update */
        graph_tick(g);
        for (int i = 0; i < size; i++) {
            double gap = AT(y, i, n).number - mean[i].number;
            mean[i].number += gap / (n + 1);
            v[i].number = gap * sqrt(n / (n + 1.0));
        }
        absorb_column(r, v);
    }
    for (int i = 0; i < size; i++)
        mean[i] = MUL(sqrt(y.cols), SUB(mean[i], mu[i]));
    return r;
}

static Value multi_normal_lpdf(const Call *call) {
    Graph *g = call->g;
    const Value *y = &call->args[0], *mu = &call->args[1];
    int count = checked_pairs(call, y, mu), size = vectors_of(y).rows;
    if (count == 0)
        return return_real(call, REAL(0));
    Matrix l = factor_of(call, 2, size);
    /* Symbols are not finite either. */
    bool collapses =
        count > size + 1 && !mu->type.array_rank && dense_is_finite(y->size, &y->cells->number);
    Matrix z = whiten(call, l,
                      collapses ? sufficient_residuals(call, vectors_of(y), mu->cells)
                                : residuals(call, y, mu, count));
    return return_real(call, SUB(MUL(count, normal_peak(call, l, call_variant(call) == PRECISION)),
                                 MUL(0.5, sum_of_squares(g, z.cells, matrix_size(z)))));
}

static Value multi_student_t_lpdf(const Call *call) {
    Graph *g = call->g;
    const Value *y = &call->args[0], *mu = &call->args[2];
    Real nu = call_real(call, 1);
    check_real(g, "nu", nu, DOMAIN_POSITIVE_FINITE);
    int count = checked_pairs(call, y, mu), size = vectors_of(y).rows;
    if (count == 0 || size == 0)
        return return_real(call, REAL(0));
    Matrix l = factor_of(call, 3, size), z = whiten(call, l, residuals(call, y, mu, count));
    Real *logs = ARENA_NEW(call->arena, Real, count), inverse = INV(nu);
    for (int n = 0; n < count; n++) {
        each_element(g, n, count);
        logs[n] = LOG1P(MUL(sum_of_squares(g, &AT(z, 0, n), size), inverse));
    }
    each_done(g);
    Real peak = ADD(LOG_GAMMA_RATIO(MUL(0.5, nu), 0.5 * size), normal_peak(call, l, false));
    return return_real(
        call, SUB(MUL(count, peak), MUL(0.5, MUL(ADD(nu, size), real_sum(g, logs, count)))));
}

/* The arguments are (mu, matrix), or for a Student t (nu, mu, matrix). */
static Value elliptical_rng(const Call *call) {
    Graph *g = call->g;
    bool student = call->n_args == 3;
    const Value *mu = &call->args[student];
    Real nu = student ? call_real(call, 0) : REAL(1);
    check_real(g, "nu", nu, DOMAIN_POSITIVE_FINITE);
    check_cells(g, call->arena, "mu", mu, DOMAIN_FINITE);
    Value result = result_new(call, mu->dims);
    if (result.size == 0)
        return result;
    Matrix means = vectors_of(mu), l = factor_of(call, student + 1, means.rows);
    Matrix z = matrix_new(g, call->arena, means.rows, means.cols);
    for (int n = 0; n < z.cols; n++) {
        each_element(g, n, z.cols);
        Real stretch = student ? SQRT(DIV(nu, draw_chi_square(g, nu))) : REAL(1);
        for (int i = 0; i < z.rows; i++)
            AT(z, i, n) = MUL(stretch, draw_normal(g));
    }
    each_done(g);
    Matrix noise = matrix_multiply(g, call->arena, l, z);
    for (int i = 0; i < result.size; i++)
        result.cells[i] = ADD(mu->cells[i], noise.cells[i]);
    return result;
}

/* Row i of y is normal about 0, with covariance Sigma / w[i]. */
static Value multi_gp_lpdf(const Call *call) {
    Graph *g = call->g;
    Matrix y = call_matrix(call, 0);
    const Value *w = &call->args[2];
    check_same_size(g, "the rows of y", y.rows, "the size of w", w->size);
    check_cells(g, call->arena, "y", &call->args[0], DOMAIN_FINITE);
    check_cells(g, call->arena, "w", w, DOMAIN_POSITIVE_FINITE);
    Matrix l = factor_of(call, 1, y.cols), z = whiten(call, l, matrix_transpose(g, call->arena, y));
    Real total = MUL(y.rows, normal_peak(call, l, false));
    for (int i = 0; i < y.rows; i++) {
        each_element(g, i, y.rows);
        total = SUM(total, MUL(0.5 * y.cols, LOG(w->cells[i])),
                    MUL(-0.5, MUL(w->cells[i], sum_of_squares(g, &AT(z, 0, i), z.rows))));
    }
    return return_real(call, total);
}

/* a + sign b */
static Matrix combined(const Call *call, Matrix a, double sign, Matrix b) {
    Graph *g = call->g;
    Matrix sum = matrix_new(g, call->arena, a.rows, a.cols);
    for (size_t i = 0; i < matrix_size(a); i++)
        sum.cells[i] = ADD(a.cells[i], MUL(sign, b.cells[i]));
    return sum;
}

static Matrix finite_matrix(const Call *call, int index, const char *name, int rows, int cols) {
    Matrix m = call_matrix(call, index);
    if (m.rows != rows || m.cols != cols)
        graph_fail(call->g, "%s is %d by %d, but must be %d by %d", name, m.rows, m.cols, rows,
                   cols);
    check_cells(call->g, call->arena, name, &call->args[index], DOMAIN_FINITE);
    return m;
}

/* A covariance that may be singular, or the diagonal of one. It is positive semidefinite if a
 * slightly larger diagonal makes it definite. */
static Matrix noise_matrix(const Call *call, int index, const char *name, int size) {
    Graph *g = call->g;
    bool diagonal = call->args[index].type.base == BASE_VECTOR;
    Matrix m = finite_matrix(call, index, name, size, diagonal ? 1 : size);
    Matrix square =
        diagonal ? matrix_new(g, call->arena, size, size) : matrix_copy(g, call->arena, m);
    for (int i = 0; i < size; i++)
        AT(square, i, i) = diagonal ? m.cells[i] : ADD(MUL(1 + 1e-8, AT(m, i, i)), 1e-300);
    if (diagonal) {
        check_cells(g, call->arena, name, &call->args[index], DOMAIN_NONNEGATIVE);
        return square;
    }
    check_symmetric(g, call->arena, name, &call->args[index]);
    matrix_cholesky(g, call->arena, name, square);
    return m;
}

/* The Kalman filter for y_t ~ N(F' theta_t, V) and theta_t ~ N(G theta_(t-1), W). */
static Value gaussian_dlm_obs_lpdf(const Call *call) {
    Graph *g = call->g;
    Arena *arena = call->arena;
    int r = call->args[0].dims[0], times = call->args[0].dims[1], n = call->args[2].dims[0];
    Matrix y = finite_matrix(call, 0, "y", r, times), f = finite_matrix(call, 1, "F", n, r);
    Matrix step = finite_matrix(call, 2, "G", n, n), mean = finite_matrix(call, 5, "m0", n, 1);
    Matrix v = noise_matrix(call, 3, "V", r), w = noise_matrix(call, 4, "W", n);
    Matrix spread = noise_matrix(call, 6, "C0", n);
    Matrix f_t = matrix_transpose(g, arena, f), step_t = matrix_transpose(g, arena, step);
    Real total = real_constant(0);
    for (int t = 0; t < times && r > 0; t++) {
        graph_tick(g);
        mean = matrix_multiply(g, arena, step, mean);
        spread = matrix_multiply(g, arena, matrix_multiply(g, arena, step, spread), step_t);
        spread = combined(call, spread, 1, w);
        matrix_mirror(spread);
        Matrix cross = matrix_multiply(g, arena, f_t, spread);
        Matrix l = matrix_cholesky(g, arena, "the variance of a forecast",
                                   combined(call, matrix_multiply(g, arena, cross, f), 1, v));
        Matrix error =
            combined(call, (Matrix){r, 1, &AT(y, 0, t)}, -1, matrix_multiply(g, arena, f_t, mean));
        Matrix z = matrix_solve_lower(g, arena, l, error);
        Matrix gain = matrix_transpose(g, arena, matrix_solve_lower(g, arena, l, cross));
        mean = combined(call, mean, 1, matrix_multiply(g, arena, gain, z));
        spread = combined(call, spread, -1, matrix_tcrossprod(g, arena, gain));
        total = SUM(total, normal_peak(call, l, false), MUL(-0.5, sum_of_squares(g, z.cells, r)));
    }
    return return_real(call, total);
}

static const Function rows[] = {
    ROW("multi_normal_lpdf", "real(vectors, vectors, matrix)", multi_normal_lpdf, COVARIANCE),
    ROW("multi_normal_rng", "vectors(vectors, matrix)", elliptical_rng, COVARIANCE),
    ROW("multi_normal_cholesky_lpdf", "real(vectors, vectors, matrix)", multi_normal_lpdf,
        CHOLESKY),
    ROW("multi_normal_cholesky_rng", "vectors(vectors, matrix)", elliptical_rng, CHOLESKY),
    ROW("multi_normal_prec_lpdf", "real(vectors, vectors, matrix)", multi_normal_lpdf, PRECISION),
    ROW("multi_student_t_lpdf", "real(vectors, real, vectors, matrix)", multi_student_t_lpdf,
        COVARIANCE),
    ROW("multi_student_t_rng", "vectors(real, vectors, matrix)", elliptical_rng, COVARIANCE),
    ROW("multi_student_t_cholesky_lpdf", "real(vectors, real, vectors, matrix)",
        multi_student_t_lpdf, CHOLESKY),
    ROW("multi_student_t_cholesky_rng", "vectors(real, vectors, matrix)", elliptical_rng, CHOLESKY),
    ROW("multi_gp_lpdf", "real(matrix, matrix, vector)", multi_gp_lpdf, COVARIANCE),
    ROW("multi_gp_cholesky_lpdf", "real(matrix, matrix, vector)", multi_gp_lpdf, CHOLESKY),
    ROW("gaussian_dlm_obs_lpdf",
        "real(matrix, matrix, matrix, matrix, matrix, vector, matrix); "
        "real(matrix, matrix, matrix, vector, matrix, vector, matrix)",
        gaussian_dlm_obs_lpdf, COVARIANCE),
};

const Functions GAUSSIAN_ROWS = {rows, COUNT_OF(rows)};
