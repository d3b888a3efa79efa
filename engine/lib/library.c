#include "lib/library.h"

#include "lib/dist/registry.h"
#include "lib/func/rows.h"

static const Functions *const tables[] = {
    &operator_functions,    &scalar_functions,     &elementary_functions, &special_functions,
    &reduction_functions,   &shape_functions,      &builder_functions,    &sort_functions,
    &product_functions,     &solve_functions,      &transform_functions,  &decomposition_functions,
    &exponential_functions, &covariance_functions, &sparse_functions,     &hmm_functions,
    &map_functions,         &ode_functions,
};

static Functions join(Arena *arena, Functions a, Functions b) {
    if (a.count == 0 || b.count == 0)
        return a.count ? a : b;
    Function *rows = ARENA_NEW(arena, Function, a.count + b.count);
    memcpy(rows, a.rows, a.count * sizeof *rows);
    memcpy(rows + a.count, b.rows, b.count * sizeof *rows);
    return (Functions){rows, a.count + b.count};
}

Functions library_find(Arena *arena, const char *name) {
    Functions found = {0};
    for (size_t t = 0; t < COUNT_OF(tables); t++) {
        for (size_t i = 0; i < tables[t]->count; i++) {
            const Function *row = &tables[t]->rows[i];
            if (row->name[0] == name[0] && row->name[1] == name[1] && strcmp(row->name, name) == 0)
                found = join(arena, found, (Functions){row, 1});
        }
    }
    return found.count ? found : distribution_find(arena, name);
}

Functions library_all(Arena *arena) {
    Functions all = {0};
    for (size_t t = 0; t < COUNT_OF(tables); t++)
        all = join(arena, all, *tables[t]);
    return join(arena, all, distribution_all(arena));
}

static const LeftOut left_out[] = {
    {"complex numbers",
     "arg complex_schur_decompose* conj eigendecompose eigenvalues eigenvectors fft fft2 get_imag "
     "get_real inv_fft inv_fft2 norm polar proj to_complex"},
    {"tuples", "csr_extract eigendecompose_sym qr qr_thin svd"},
    {"the DAE solvers", "dae dae_tol"},
    {"the adjoint ODE solver", "ode_adjoint_tol_ctl"},
    {"the algebraic solvers", "algebra_solver algebra_solver_newton solve_newton solve_newton_tol "
                              "solve_powell solve_powell_tol"},
    {"integrate_1d", "integrate_1d*"},
    {"the Laplace approximation", "generate_laplace_options laplace_*"},
    {"the wiener distribution's tails", "wiener_lcdf_unnorm wiener_lccdf_unnorm"},
};

const LeftOut *library_left_out_parts(size_t *count) {
    *count = COUNT_OF(left_out);
    return left_out;
}

const char *library_left_out(const char *name) {
    for (size_t i = 0; i < COUNT_OF(left_out); i++) {
        for (const char *word = left_out[i].names; *word; word += strspn(word, "* ")) {
            size_t length = strcspn(word, "* ");
            if (strncmp(word, name, length) == 0 && (word[length] == '*' || !name[length]))
                return left_out[i].part;
            word += length;
        }
    }
    return NULL;
}
