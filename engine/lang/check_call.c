/* Calls, operators and distribution statements. */
#include "lang/checker.h"

#include <string.h>

Suffix suffix_of(const char *name) {
    static const struct {
        const char *text;
        Suffix suffix;
    } endings[] = {
        {"_rng", SUFFIX_RNG},
        {"_lp", SUFFIX_LP},
        {"_jacobian", SUFFIX_JACOBIAN},
        {"_lpdf", SUFFIX_DENSITY},
        {"_lpmf", SUFFIX_DENSITY},
        {"_lupdf", SUFFIX_UNNORMALIZED},
        {"_lupmf", SUFFIX_UNNORMALIZED},
        {"_cdf", SUFFIX_CUMULATIVE},
        {"_lcdf", SUFFIX_CUMULATIVE},
        {"_lccdf", SUFFIX_CUMULATIVE},
    };
    const char *ending = strrchr(name, '_');
    for (size_t i = 0; ending && i < COUNT_OF(endings); i++)
        if (strcmp(ending, endings[i].text) == 0)
            return endings[i].suffix;
    return SUFFIX_NONE;
}

void check_placement(Checker *c, Position position, Suffix suffix, const char *name) {
    static const struct {
        unsigned blocks;
        Suffix within;
        const char *places;
    } rules[SUFFIX_CUMULATIVE + 1] = {
        [SUFFIX_RNG] = {1U << BLOCK_TRANSFORMED_DATA | 1U << BLOCK_GENERATED_QUANTITIES, SUFFIX_RNG,
                        "transformed data, generated quantities and functions that end in _rng"},
        [SUFFIX_LP] = {1U << BLOCK_TRANSFORMED_PARAMETERS | 1U << BLOCK_MODEL, SUFFIX_LP,
                       "transformed parameters, the model block and functions that end in _lp"},
        [SUFFIX_JACOBIAN] = {1U << BLOCK_TRANSFORMED_PARAMETERS, SUFFIX_JACOBIAN,
                             "transformed parameters and functions that end in _jacobian"},
        [SUFFIX_UNNORMALIZED] = {1U << BLOCK_MODEL, SUFFIX_DENSITY,
                                 "the model block and functions that end in _lpdf or _lpmf"},
    };
    if (!rules[suffix].places)
        return;
    if (c->in_global_size)
        FAIL(c->front, position, "'%s' cannot be used in the size of a top-level variable", name);
    if (!(rules[suffix].blocks >> c->block & 1) && c->suffix != rules[suffix].within)
        FAIL(c->front, position, "'%s' can be used only in %s", name, rules[suffix].places);
}

/* foo_lupdf is foo_lpdf, since densities keep every constant. */
static Overloads *find_function(Checker *c, const char *name) {
    if (suffix_of(name) == SUFFIX_UNNORMALIZED) {
        int stem = (int)strlen(name) - 4;
        name = arena_printf(c->front->scratch, "%.*s%s", stem, name, name + stem + 1);
    }
    return overloads_of(c->front, name);
}

/* For a call whose arguments are checked. It holds until the next request. */
static Request request_for(Checker *c, const Expr *call) {
    c->operands.count = 0;
    for (int i = 0; i < call->n_args; i++)
        LIST_PUSH(c->front->scratch, c->operands,
                  (Operand){call->args[i]->type, call->args[i]->is_data});
    return (Request){
        .position = call->position, .operands = c->operands.items, .n_operands = call->n_args};
}

static void adopt(Checker *c, Expr *call, const Choice *choice) {
    Type result = choice->match.result;
    call->type = front_type(c->front, call->position, result.base, result.array_rank);
    call->callee = choice->callee;
    call->callback = choice->callback;
    call->is_data = true;
    for (int i = 0; i < call->n_args; i++)
        call->is_data &= call->args[i]->is_data;
}

/* Not inlined, like the other steps marked so, to keep the frames of the recursion small. */
static NOINLINE void resolve_call(Checker *c, Expr *call, const Overloads *overloads,
                                  const Overloads *callbacks) {
    Request request = request_for(c, call);
    request.callbacks = callbacks;
    Choice choice = overloads_choose(c->front, overloads, &request);
    if (choice.match.not_data)
        FAIL(c->front, call->args[choice.match.not_data - 1]->position,
             "this argument of '%s' must be data: made of literals, integers, data, transformed "
             "data and a function's 'data' arguments",
             call->text);
    if (!choice.match.fits) {
        refuse_if_left_out(c, call->position, overloads->name);
        overloads_refuse(c->front, overloads, &request);
    }
    adopt(c, call, &choice);
}

static const char *operator_hint(const Expr *e) {
    Type left = e->args[0]->type, right = e->args[1]->type;
    if (left.array_rank > 0 || right.array_rank > 0)
        return "; arrays have no arithmetic, so use a loop, vectors or to_vector()";
    if (e->spelling[0] == '*' && type_equals(left, right))
        return "; use '.*' to multiply cell by cell, or dot_product()";
    if (e->spelling[0] == '/' && type_equals(left, right))
        return "; './' divides cell by cell";
    if (strcmp(e->spelling, "%") == 0)
        return "; it is for integers, and fmod() for reals";
    return "";
}

NOINLINE void resolve_operator(Checker *c, Expr *e) {
    Request request = request_for(c, e);
    request.library_only = true;
    Choice choice = overloads_choose(c->front, overloads_of(c->front, e->text), &request);
    if (choice.match.fits)
        adopt(c, e, &choice);
    else if (e->n_args == 1)
        FAIL(c->front, e->position, "the operator %s cannot take %s", e->spelling,
             type_text(c, e->args[0]->type));
    else
        FAIL(c->front, e->position, "the operator %s cannot take %s and %s%s", e->spelling,
             type_text(c, e->args[0]->type), type_text(c, e->args[1]->type), operator_hint(e));
}

static void check_bar(Checker *c, const Expr *call, Suffix suffix) {
    bool takes_bar = suffix >= SUFFIX_DENSITY;
    if (takes_bar && !call->has_bar && call->n_args > 1)
        FAIL(c->front, call->position, "'%s' needs a bar after its first argument: '%s(y | ...)'",
             call->text, call->text);
    if (!takes_bar && call->has_bar)
        FAIL(
            c->front, call->position,
            "'%s' takes a comma, not a bar; '|' is for functions that end in _lpdf, _lupdf, _lpmf, "
            "_lupmf, _cdf, _lcdf or _lccdf",
            call->text);
}

/* Removes a higher-order call's first argument, and returns the functions that it may mean. */
static NOINLINE const Overloads *take_callback(Checker *c, Expr *call, const Overloads *callee) {
    if (callee->n_builtin == 0 || !callee->all.items[0].signature->callback || call->n_args == 0)
        return NULL;
    const Expr *first = call->args[0];
    if (first->kind != EXPR_VARIABLE || front_name(c->front, first->text)->variable)
        return NULL;
    const Overloads *callbacks = find_function(c, first->text);
    if (callbacks->all.count == 0)
        refuse_function(c, first);
    if (!overloads_have_user(callbacks))
        FAIL(c->front, first->position, "'%s' needs a function from the 'functions' block",
             call->text);
    Suffix suffix = suffix_of(first->text);
    bool is_summed_density = (suffix == SUFFIX_DENSITY || suffix == SUFFIX_UNNORMALIZED) &&
                             strncmp(call->text, "reduce_sum", strlen("reduce_sum")) == 0;
    if (suffix != SUFFIX_NONE && suffix != SUFFIX_CUMULATIVE && !is_summed_density)
        FAIL(c->front, first->position, "'%s' cannot be given a function that ends in %s",
             call->text, strrchr(first->text, '_'));
    check_placement(c, first->position, suffix, first->text);
    call->args++;
    call->n_args--;
    return callbacks;
}

static void check_arguments(Checker *c, const Expr *call) {
    for (int i = 0; i < call->n_args; i++)
        check_expr(c, call->args[i]);
}

void check_call(Checker *c, Expr *call) {
    if (call->spelling) {
        check_arguments(c, call);
        resolve_operator(c, call);
        return;
    }
    const Overloads *overloads = find_function(c, call->text);
    /* A variable may share a built-in function's name, but hides the program's own. */
    bool is_hidden = overloads->n_builtin == 0 && front_name(c->front, call->text)->variable;
    if (overloads->all.count == 0 || is_hidden)
        refuse_function(c, call);
    Suffix suffix = suffix_of(call->text);
    check_bar(c, call, suffix);
    check_placement(c, call->position, suffix, call->text);
    const Overloads *callbacks = take_callback(c, call, overloads);
    check_arguments(c, call);
    resolve_call(c, call, overloads, callbacks);
    const Function *builtin = call->callee.builtin;
    if (builtin && !builtin->scalar && !callbacks && !type_is_scalar(call->type))
        for (int i = 0; i < call->n_args; i++)
            note_shapers(c, call->args[i]); /* as in head(v, k) */
}

static Overloads *find_for_distribution(Checker *c, const char *distribution, const char *suffix) {
    return overloads_of(c->front, arena_printf(c->front->scratch, "%s%s", distribution, suffix));
}

static Callee resolve_cumulative(Checker *c, const Expr *density, const char *distribution,
                                 const char *suffix, const Expr *bound) {
    const Overloads *overloads = find_for_distribution(c, distribution, suffix);
    if (overloads->all.count == 0)
        FAIL(c->front, bound->position, "'%s' cannot be truncated here, because there is no '%s'",
             distribution, overloads->name);
    Request request = request_for(c, density);
    request.position = bound->position;
    Operand *operands = c->operands.items;
    operands[0] = (Operand){bound->type, bound->is_data};
    for (int i = 1; density->callee.builtin && i < request.n_operands; i++)
        operands[i].type = (Type){.base = operands[i].type.base == BASE_INT ? BASE_INT : BASE_REAL};
    Choice choice = overloads_choose(c->front, overloads, &request);
    if (!choice.match.fits)
        overloads_refuse(c->front, overloads, &request);
    return choice.callee;
}

static void check_truncation_bound(Checker *c, Expr *bound, bool is_discrete) {
    if (bound && is_discrete)
        check_int(c, bound, "a truncation bound of a discrete distribution");
    else if (bound && !type_is_scalar(check_expr(c, bound)))
        FAIL(c->front, bound->position, "a truncation bound must be int or real, but is %s",
             type_text(c, bound->type));
}

static void check_truncation(Checker *c, Tilde *tilde, const char *distribution) {
    const Expr *density = tilde->density;
    check_truncation_bound(c, tilde->lower, tilde->discrete);
    check_truncation_bound(c, tilde->upper, tilde->discrete);
    if (tilde->upper) {
        /* One function serves both bounds, so it must take the wider of their types. */
        const Expr *wider =
            tilde->lower && tilde->lower->type.base == BASE_REAL ? tilde->lower : tilde->upper;
        tilde->lcdf = resolve_cumulative(c, density, distribution, "_lcdf", wider);
    } else if (tilde->lower) {
        tilde->lccdf = resolve_cumulative(c, density, distribution, "_lccdf", tilde->lower);
    }
}

/* A name may have both an _lpmf and an _lpdf. */
static bool prefers_mass(Checker *c, const Expr *density, const Overloads *mass,
                         const Overloads *continuous) {
    if (mass->all.count == 0 || continuous->all.count == 0)
        return mass->all.count > 0;
    Request request = request_for(c, density);
    return overloads_choose(c->front, mass, &request).match.fits;
}

void check_tilde(Checker *c, Tilde *tilde) {
    Expr *density = tilde->density;
    const char *distribution = density->text;
    const Overloads *mass = find_for_distribution(c, distribution, "_lpmf");
    const Overloads *continuous = find_for_distribution(c, distribution, "_lpdf");
    if (mass->all.count == 0 && continuous->all.count == 0)
        refuse_distribution(c, density);
    check_arguments(c, density);
    tilde->discrete = prefers_mass(c, density, mass, continuous);
    const Overloads *overloads = tilde->discrete ? mass : continuous;
    density->text = overloads->name;
    resolve_call(c, density, overloads, NULL);
    check_truncation(c, tilde, distribution);
}
