/* What the front end refuses, where it points and what it says. */
#include "lang/lang.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

/* An '@' in the source marks where the error must point. */
typedef struct {
    const char *source, *message;
} Case;

static void expect_refusal(const Case *test, ErrorKind kind) {
    Arena arena = {0};
    const char *mark = strchr(test->source, '@');
    Position position = {1, 1};
    for (const char *c = test->source; c < mark; c++)
        position = *c == '\n' ? (Position){position.line + 1, 1}
                              : (Position){position.line, position.column + 1};
    const char *source =
        arena_printf(&arena, "%.*s%s", (int)(mark - test->source), test->source, mark + 1);
    Error error = {0};
    bool accepted = stan_parse(&arena, source, &error) != NULL;
    arena_free(&arena);
    char *excerpt = strstr(error.message, position.line == 1 ? "\n 1 | " : "\n 2 | ");
    if (excerpt)
        *excerpt = '\0';
    if (accepted || error.kind != kind || error.position.line != position.line ||
        error.position.column != position.column || !strstr(error.message, test->message))
        fail_msg("%s\nwanted \"%s\", but got kind %d at %d:%d: %s", test->source, test->message,
                 error.kind, error.position.line, error.position.column, error.message);
}

#define REFUSALS(name, kind, ...)                    \
    static void name(void **state) {                 \
        (void)state;                                 \
        static const Case cases[] = {__VA_ARGS__};   \
        for (size_t i = 0; i < COUNT_OF(cases); i++) \
            expect_refusal(&cases[i], kind);         \
    }

// clang-format off
REFUSALS(tokens, ERROR_PROGRAM,
    {"model { @/* open }", "never closed"},
    {"model { print(@\"open\n\"); }", "string is not closed"},
    {"model { print(@2147483648); }", "larger than 2147483647"},
    {"model { print(@2x); }", "neither a number"},
    {"model { print(@1__0); }", "neither a number"},
    {"model { print(@1e); }", "neither a number"},
    {"model { real @_x; }", "a name is a letter"},
    {"model { print(1 @& 1); }", "unexpected character '&'"},
    {"model {@\xC2\xA0}", "U+00A0"},
    {"model { print(@\xE2\x88\x92" "1); }", "plain -"},
    {"@\xFF\xFEm", "UTF-8"})

REFUSALS(syntax, ERROR_PROGRAM,
    {"data { array[2] @array[2] real x; }", "with one 'array'"},
    {"data { array[2] real x@[2]; }", "in the brackets after 'array'"},
    {"model { real @f(real x) { return x; } }", "only at the top of the 'functions' block"},
    {"data {\n  int N@\n  real y;\n}", "expected ';' after the declaration"},
    {"model { { real x; x = 1 @} }", "expected ';'"},
    {"model @{ if (1) {}", "never closed"},
    {"model {} @}", "name of a block"},
    {"@paramters {}", "did you mean 'parameters'"},
    {"@transformed parameter {}", "did you mean 'transformed parameters'"},
    {"model {} @data {}", "must come before"},
    {"model {} @model {}", "only one"},
    {"data { @vectr[2] v; }", "did you mean 'vector'"},
    {"model { @rael x; }", "did you mean 'real'"},
    {"data { real @lower; }", "reserved word"},
    {"data { real @x__; }", "reserved"},
    {"data { real x @= 1; }", "use 'transformed data'"},
    {"parameters { @print(1); }", "cannot hold statements"},
    {"data { vector @v; }", "size of the vector"},
    {"data { matrix@[2] m; }", "two sizes"},
    {"data { cov_matrix@[2, 2] m; }", "one size"},
    {"data { vector[2]@<lower=0> v; }", "bounds come before sizes"},
    {"data { simplex@<lower=0>[2] s; }", "cannot have bounds"},
    {"data { real@<lower=0, offset=1> x; }", "not both"},
    {"data { real<lower=0, @lower=1> x; }", "twice"},
    {"data { int@<offset=1> n; }", "an int cannot"},
    {"model { @real<lower=0> x; }", "cannot have a constraint"},
    {"transformed data { { @simplex[2] s; } }", "plain 'vector'"},
    {"functions { void f(@simplex s) {} }", "no constraints"},
    {"functions { void f(vector[@2] v) {} }", "no sizes"},
    {"functions { real f() @return 1; }", "expected '{'"},
    {"model { 1 + 2@; }", "'=' or '~'"},
    {"model { print(@{}); }", "at least one element"},
    {"model { print(1 + @); }", "expected an expression"},
    {"model { for (@int n in 1:2) ; }", "no type"},
    {"model { target @= 1; }", "'+='"},
    {"model { 1 ~ normal(0, 1) T[0@]; }", "truncation"})

REFUSALS(removed_syntax, ERROR_PROGRAM,
    {"data { real<lower=0> y@[N, 2]; }", "write 'array[N, 2] real<lower=0> y'"},
    {"data { vector[K] a, b@[N]; }", "write 'array[N] vector[K] b'"},
    {"functions { void f(@real[,] x) {} }", "write 'array[,] real'"},
    {"model { real x; x @<- 1; }", "write '='"},
    {"model { real x @<- 1; }", "write '='"},
    {"model { @# note\n}", "start with '//'"},
    {"model { @increment_log_prob(1); }", "target += "},
    {"model { print(@get_lp()); }", "'target()'"},
    {"model { @lp__ = 1; }", "target += "},
    {"model { print(@if_else(1, 2, 3)); }", "? a : b"},
    {"model { target += @normal_log(1, 0, 1); }", "normal_lpdf(y | ...)"},
    {"model { target += @poisson_ccdf_log(1, 1); }", "poisson_lccdf(y | ...)"},
    {"functions { real d_log(real y) { return 0; } } model { 1 ~ @d(); }", "to 'd_lpdf'"},
    {"model { if (@0.5) ; }", "x != 0"})

REFUSALS(left_out, ERROR_UNSUPPORTED,
    {"data { array[2] @complex z; }", "complex numbers"},
    {"model { print(@2.5i); }", "complex numbers"},
    {"functions { @tuple(int, real) f(); }", "tuples"},
    {"model { print((1@, 2)); }", "tuples"},
    {"model { print(x@.1); }", "tuples"},
    {"@#include other.stan", "#include"},
    {"model { print(@integrate_1d(f, 0, 1)); }", "integrate_1d"},
    {"model { print(@wiener_lcdf_unnorm(1, 1, 1, 1, 1)); }", "wiener"})

REFUSALS(names, ERROR_PROGRAM,
    {"data { real sigma; } model { print(@simga); }", "did you mean 'sigma'"},
    {"model { print(@sqroot(1)); }", "unknown function"},
    {"functions { void helper() {} } model { @helpr(); }", "did you mean 'helper'"},
    {"model { 1 ~ @nromal(0, 1); }", "did you mean 'normal'"},
    {"model { 1 ~ @dnorm(0, 1); }", "write normal(mu, sigma), which takes a standard deviation"},
    {"model { 1 ~ @HalfCauchy(1); }", "declare the variable with <lower=0>"},
    {"data { int n;\n@parameters { }", "the '{' on line 1 is still open"},
    {"model {\nif (1) {\n} @generated quantities { }", "the '{' on line 1 is still open"},
    {"model { print(@nrow([1])); }", "write rows(x) or cols(x)"},
    {"model { @double x; }", "write 'real'"},
    {"model { if (1 @and 1) {} }", "write '&&'"},
    {"model { if (1 @= 1) {} }", "compare with '=='"},
    {"model { print(2*@*3); }", "write '^'"},
    {"model { int i; i++@; }", "write '+= 1'"},
    {"model { print(@max(1.5, 0)); }", "write fmax"},
    {"model { [[1]] ~ @normal(0, 1); }", "to_vector() would flatten argument 1"},
    {"model { [1]' ~ @poisson(1); }", "argument 1 must hold integers"},
    {"model { vector[1] v = @[1]; }", "transpose it"},
    {"model { print(@poisson_lpdf(1 | 1)); }", "has poisson_lpmf"},
    {"model { 1 ~ @normal_lpdf(0, 1); }", "write '~ normal(...)'"},
    {"model { 1 ~ @normal_lcdf(0, 1); }", "cannot follow '~'"},
    {"model { print(@pi); }", "'pi(...)'"},
    {"model { vector[2] v; print(@v(1)); }", "'v[...]'"},
    {"model { real x; }\ngenerated quantities { real y = @x; }", "declared on line 1"},
    {"model { for (n in 1:2) ; print(@n); }", "not in scope"},
    {"data { int n; }\nmodel { for (@n in 1:2) ; }", "already declared, on line 1"},
    {"functions { int f() { return @N; } } data { int N; }", "unknown variable"},
    {"functions { void f(int x, real @x) {} }", "already declared"},
    {"data { real @x_lupdf; }", "cannot end in"})

REFUSALS(types, ERROR_PROGRAM,
    {"model { print([1]' @/ [2]'); }", "'./' divides cell by cell"},
    {"model { print(1.5 @% 2); }", "fmod() for reals"},
    {"model { print(@append_row(1, 2, 3, 4)); }", "'append_row' cannot take (int, int, int, int)"},
    {"functions { real @f_lpdf() { return 0; } }", "needs a first argument"},
    {"model { int n = @1.0; }", "cannot assign real to 'n'"},
    {"model { int n; n @+= 1.0; }", "cannot assign real to 'n'"},
    {"model { vector[2] v = @[1, 2]; }", "cannot assign row_vector"},
    {"model { real x; x @.*= 2; }", "write '*='"},
    {"model { vector[@1.0] v; }", "a size must be int"},
    {"data { int<lower=@0.5> n; }", "lower bound must be int"},
    {"data { vector[2] v; array[2] vector<upper=@v>[2] w; }", "real or array[] vector"},
    {"parameters { array[2] int @k; }", "holds integers"},
    {"transformed parameters { int @k; }", "holds integers"},
    {"model { vector[2] v; print(v @* v); }", "use '.*'"},
    {"model { print({1} @+ {1}); }", "arrays have no arithmetic"},
    {"model { print(@!1.0); }", "cannot take real"},
    {"model { print(1 && @1.0); }", "must be int"},
    {"model { print(1 ? 1 : @[1]); }", "one type"},
    {"model { print({1, @{1}}); }", "one type"},
    {"model { print([[1]@']); }", "scalars or row vectors"},
    {"model { real x; print(@x[1]); }", "cannot be indexed"},
    {"model { vector[2] v; print(@v[1, 1]); }", "at most 1 index"},
    {"model { vector[2] v; print(v[@1.0]); }", "an index must be"},
    {"model { vector[2] v; print(v[:@{1}]); }", "end of a range"},
    {"model { for (x in @3) ; }", "container or a range"},
    {"model { print(@rep_vector(1, 2.0)); }", "must hold integers; it takes:\n  rep_vector(real, int)"},
    {"model { 0.5 ~ @poisson(1); }", "poisson_lpmf(ints, reals)"},
    {"model { 1 ~ poisson(1) T[@0.5, ]; }", "must be int"},
    {"model { 1 ~ normal(0, 1) T[, @[1]]; }", "int or real"},
    {"functions { real d_lpdf(real y) { return 0; } } model { 1 ~ d() T[@1, ]; }", "no 'd_lccdf'"},
    {"model { print(@normal_lpdf(1, 0, 1)); }", "needs a bar"},
    {"model { print(@pow(1 | 2)); }", "not a bar"},
    {"model { @exp(1); }", "not used"},
    {"functions { void f() {} } model { print(@f()); }", "is void"})

REFUSALS(placement, ERROR_PROGRAM,
    {"data { real x; } model { @x = 1; }", "belongs to the 'data' block"},
    {"model { for (n in 1:2) @n = 1; }", "read-only"},
    {"functions { void f(vector v) { @v[1] = 1; } }", "read-only"},
    {"model { @exp(1) = 1; }", "only a variable"},
    {"model { matrix[2, 2] m; @m[1:2][1] = [1, 2]; }", "only the last brackets"},
    {"model { array[2] int k; k[@k] = {1, 2}; }", "its own index"},
    {"model { print(@normal_rng(0, 1)); }", "only in transformed data"},
    {"functions { real f() { return @normal_rng(0, 1); } }", "end in _rng"},
    {"transformed data { vector[@poisson_rng(1)] v; }", "size of a top-level"},
    {"generated quantities { int n = 1; vector[@n] v; }", "only on data"},
    {"transformed parameters { @target += 1; }", "only in the model block"},
    {"generated quantities { @1 ~ normal(0, 1); }", "to draw a value"},
    {"generated quantities { real t = @target(); }", "end in _lp"},
    {"functions { void f_lp() {} } transformed data { @f_lp(); }", "end in _lp"},
    {"model { @jacobian += 1; }", "only in transformed parameters"},
    {"functions { void f_jacobian() {} } model { @f_jacobian(); }", "end in _jacobian"},
    {"generated quantities { real x = @normal_lupdf(1 | 0, 1); }", "only in the model block"},
    {"model { if (1) @break; }", "only in a loop"},
    {"model { while (1) ; @continue; }", "only in a loop"},
    {"model { @return; }", "only in a function"})

REFUSALS(functions, ERROR_PROGRAM,
    {"functions { real @f(); }", "never defined"},
    {"functions { void f() {} void @f() {} }", "already defined"},
    {"functions { void f(); void @f(); }", "already declared"},
    {"functions { void f(); void f() {} void @f(); }", "already defined"},
    {"functions { int f(); real @f() { return 1; } }", "another return type"},
    {"functions { void f(data real x); void f(real @x) {} }", "agree about 'data'"},
    {"functions { real @exp(real x) { return x; } }", "already built in"},
    {"functions { int @exp(int x) { return x; } }", "already built in"},
    {"functions { void @reduce_sum() {} }", "cannot be overloaded"},
    {"functions { real @f(int n) { if (n) return 1; } }", "no return"},
    {"functions { real @f(int n) { while (1) { if (n) break; return 1; } } }", "no return"},
    {"functions { int f() { @return 1.0; } }", "returns real"},
    {"functions { int f() { @return; } }", "returns nothing"},
    {"functions { void f() { @return 1; } }", "return void"},
    {"functions { int @d_lcdf(real y) { return 1; } }", "must return real"},
    {"functions { real d_lpdf(int @y) { return 1; } }", "end the name in _lpmf"},
    {"functions { real d_lpmf(vector @y) { return 1; } }", "end the name in _lpdf"},
    {"functions { real @d_lupdf(real y) { return 1; } }", "with _lpdf or _lpmf"},
    {"functions { void f(int a, real b) {}\nvoid f(real a, int b) {} } model { @f(1, 1); }",
     "lines 1 and 2"},
    {"functions { void f(data real x) {} } parameters { real p; } model { f(p @+ 1); }",
     "must be data"},
    {"functions { void f(data real x) {} void g(real y) { f(@y); } }", "must be data"},
    {"functions { vector f(real t, vector y, data real k) { return y; } } parameters { real p; }"
     " model { print(ode_rk45(f, [1]', 0, {1}, @p)); }", "must be data"},
    {"functions { vector f(real t, data vector y) { return y; } }"
     " model { print(@ode_rk45(f, [1]', 0, {1})); }", "cannot take (f(real, data vector)"},
    {"functions { vector f(real t, vector y) { return y; } }"
     " model { print(@ode_rk45(f, [1]', 0, {1}, 2)); }", "cannot take"},
    {"functions { vector f_lp(real t, vector y) { return y; } }"
     " model { print(ode_rk45(@f_lp, [1]', 0, {1})); }", "ends in _lp"},
    {"functions { real f(array[] real y, int a, int b) { return 0; } }"
     " model { print(@reduce_sum(f, {[1]}, 1)); }", "cannot take"},
    {"model { print(reduce_sum(@sum, {1}, 1)); }", "from the 'functions' block"})
// clang-format on

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tokens),    cmocka_unit_test(syntax),    cmocka_unit_test(removed_syntax),
        cmocka_unit_test(left_out),  cmocka_unit_test(names),     cmocka_unit_test(types),
        cmocka_unit_test(placement), cmocka_unit_test(functions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
