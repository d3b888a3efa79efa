/* Hidden Markov models with k states and n observations, by the scaled forward and backward
 * recursions of Rabiner (1989). A block's inputs are log_omega, Gamma, rho, and for a draw of the
 * states, n uniform numbers. */
#include "lib/dense.h"
#include "lib/func/rows.h"
#include "lib/primitives.h"

#include <math.h>

enum { MARGINAL, PROBABILITIES, DRAW };

typedef struct {
    size_t k, n;
    const double *log_omega, *gamma, *rho, *uniforms;
    double *alpha; /* k by n: each state's probability, given the observations so far */
    double *omega; /* k by n: the observation's density in each state, over its predicted density */
    double *beta, *weights; /* k each */
} Chain;

static Chain chain_of(const DenseShape *s, const DenseWork *work, const double *in) {
    size_t k = s->k, n = s->n;
    double *w = work->numbers;
    return (Chain){k,
                   n,
                   in,
                   in + k * n,
                   in + k * (n + k),
                   in + k * (n + k + 1),
                   w,
                   w + k * n,
                   w + 2 * k * n,
                   w + 2 * k * n + k};
}

static double predicted(const Chain *c, size_t t, size_t j) {
    if (t == 0)
        return c->rho[j];
    double total = 0;
    for (size_t i = 0; i < c->k; i++)
        total += c->alpha[(t - 1) * c->k + i] * c->gamma[j * c->k + i];
    return total;
}

/* Returns the log marginal density. The shift ignores states that cannot be reached, whose
 * densities could otherwise make all the others underflow. */
static double filter(const Chain *c) {
    double log_density = 0;
    for (size_t t = 0; t < c->n; t++) {
        const double *log_omega = c->log_omega + t * c->k;
        double *alpha = c->alpha + t * c->k, *omega = c->omega + t * c->k;
        double shift = -INFINITY, total = 0;
        for (size_t j = 0; j < c->k; j++) {
            alpha[j] = predicted(c, t, j);
            shift = alpha[j] > 0 && log_omega[j] > shift ? log_omega[j] : shift;
        }
        for (size_t j = 0; j < c->k; j++) {
            double excess = log_omega[j] - shift;
            omega[j] = excess == 0 ? 1 : excess > 300 ? 0 : exp(excess);
            total += alpha[j] *= omega[j];
        }
        for (size_t j = 0; j < c->k; j++) {
            alpha[j] /= total;
            omega[j] /= total;
        }
        log_density += shift + (shift == -INFINITY ? 0 : log(total));
    }
    return log_density;
}

/* Writes `scale` times each state's posterior probability, which is also the gradient by
 * log_omega. Unless NULL, by_gamma receives the gradients by Gamma and then rho. */
static void smooth(const Chain *c, double scale, double *posterior, double *by_gamma) {
    size_t k = c->k;
    dense_fill(k, scale, c->beta);
    for (size_t t = c->n; t-- > 0;) {
        for (size_t j = 0; j < k; j++) {
            posterior[t * k + j] = c->alpha[t * k + j] * c->beta[j];
            c->weights[j] = c->omega[t * k + j] * c->beta[j];
            c->beta[j] = 0;
        }
        for (size_t j = 0; j < k && t > 0; j++) {
            for (size_t i = 0; i < k; i++) {
                c->beta[i] += c->gamma[j * k + i] * c->weights[j];
                if (by_gamma)
                    by_gamma[j * k + i] += c->alpha[(t - 1) * k + i] * c->weights[j];
            }
        }
    }
    if (by_gamma)
        memcpy(by_gamma + k * k, c->weights, k * sizeof *by_gamma);
}

static void draw_backwards(const Chain *c, double *states) {
    for (size_t t = c->n, next = 0; t-- > 0;) {
        double total = 0;
        for (size_t i = 0; i < c->k; i++) {
            total += c->alpha[t * c->k + i] * (t + 1 < c->n ? c->gamma[next * c->k + i] : 1);
            c->weights[i] = total;
        }
        for (next = 0; next + 1 < c->k && c->weights[next] < c->uniforms[t] * total;)
            next++;
        states[t] = total > 0 ? (double)next + 1 : NAN;
    }
}

static void hmm_forward(const void *settings, void *work, const double *in, double *out,
                        bool differentiate) {
    (void)differentiate;
    int variant = ((const DenseShape *)settings)->variant;
    Chain c = chain_of(settings, work, in);
    *out = filter(&c);
    if (variant == PROBABILITIES)
        smooth(&c, 1, out, NULL);
    if (variant == DRAW)
        draw_backwards(&c, out);
}

static void hmm_backward(const void *settings, void *work, const double *in, const double *out,
                         double *out_adjoint, double *in_adjoint) {
    Chain c = chain_of(settings, work, in);
    if (((const DenseShape *)settings)->variant == MARGINAL && *out != -INFINITY)
        smooth(&c, *out_adjoint, in_adjoint, in_adjoint + c.k * c.n);
}

static const BlockType hmm_block = {dense_start, hmm_forward, hmm_backward};

static void check_chain(const Call *call) {
    Graph *g = call->g;
    Matrix log_omega = call_matrix(call, 0), gamma = call_matrix(call, 1);
    check_square(g, "Gamma", &call->args[1]);
    check_same_size(g, "the number of rows in log_omega", log_omega.rows, "the size of Gamma",
                    gamma.rows);
    check_same_size(g, "the number of rows in log_omega", log_omega.rows, "the size of rho",
                    call->args[2].size);
    check_simplex(g, call->arena, "rho", &call->args[2]);
    Value by_rows = {{BASE_ROW_VECTOR, 1},
                     call->args[1].size,
                     call->args[1].dims,
                     matrix_transpose(g, call->arena, gamma).cells};
    check_simplex(g, call->arena, "Gamma", &by_rows);
}

static Value hmm(const Call *call) {
    Graph *g = call->g;
    check_chain(call);
    Matrix log_omega = call_matrix(call, 0);
    int k = log_omega.rows, n = log_omega.cols, variant = call_variant(call);
    Value result = result_new(call, variant == DRAW ? &n : call->args[0].dims);
    if (n == 0)
        return result;
    Matrix rest = matrix_new(g, call->arena, k * (k + 1) + (variant == DRAW ? n : 0), 1);
    for (int i = 0; i < rest.rows; i++)
        rest.cells[i] = i < k * k         ? call->args[1].cells[i]
                        : i < k * (k + 1) ? call->args[2].cells[i - k * k]
                                          : draw_uniform(g);
    DenseShape shape = {.k = k, .n = n, .variant = variant, .n_numbers = 2 * (size_t)k * (n + 1)};
    Block block = {&hmm_block, &shape, sizeof shape, .cost = (6.0 * k + 25) * k * n};
    matrix_block(g, call->arena, block, log_omega, rest, (Matrix){result.size, 1, result.cells});
    if (variant != MARGINAL && !graph_require_range(g, result.cells[result.size - 1], 0, k + 1))
        graph_reject(g, "the observations have no finite density in any sequence of states");
    return result;
}

static const Function rows[] = {
    {"hmm_marginal", "real(matrix, matrix, vector)", hmm, NULL, VARIANT(MARGINAL)},
    {"hmm_hidden_state_prob", "matrix(data matrix, data matrix, data vector)", hmm, NULL,
     VARIANT(PROBABILITIES)},
    {"hmm_latent_rng", "int[](matrix, matrix, vector)", hmm, NULL, VARIANT(DRAW)},
};

const Functions hmm_functions = {rows, COUNT_OF(rows)};
