/* Errors for names that mean nothing here: removed, left out, out of scope or misspelt. */
#include "lang/checker.h"

#include "base/suggest.h"
#include "lang/habits.h"
#include "lib/library.h"

#include <string.h>

static const struct {
    const char *name, *today;
} REMOVED[] = {
    {"lp__", "'target += ...' or 'target()'"},
    {"increment_log_prob", "'target += ...'"},
    {"get_lp", "'target()'"},
    {"if_else", "'condition ? a : b'"},
    {"multiply_log", "'lmultiply'"},
    {"binomial_coefficient_log", "'lchoose'"},
    {"cov_exp_quad", "'gp_exp_quad_cov'"},
    {"fabs", "'abs'"},
};

static const char *const DISTRIBUTION_SUFFIXES[] = {"_lpdf",  "_lpmf", "_lcdf",
                                                    "_lccdf", "_cdf",  "_rng"};

static bool function_exists(Checker *c, const char *stem, const char *suffix) {
    const char *name = arena_printf(c->front->scratch, "%s%s", stem, suffix);
    return overloads_of(c->front, name)->all.count > 0;
}

/* NULL if the name does not end so. */
static const char *stem_of(Checker *c, const char *name, const char *suffix) {
    if (!has_suffix(name, suffix))
        return NULL;
    return arena_printf(c->front->scratch, "%.*s", (int)(strlen(name) - strlen(suffix)), name);
}

static void refuse_if_removed(Checker *c, const Expr *e) {
    static const char *const renamed[][2] = {
        {"_ccdf_log", "_lccdf"}, {"_cdf_log", "_lcdf"}, {"_log", "_lpdf"}, {"_log", "_lpmf"}};
    for (size_t i = 0; i < COUNT_OF(REMOVED); i++)
        if (strcmp(e->text, REMOVED[i].name) == 0)
            FAIL(c->front, e->position, "'%s' was removed from Stan; write %s", e->text,
                 REMOVED[i].today);
    for (size_t i = 0; i < COUNT_OF(renamed); i++) {
        const char *stem = stem_of(c, e->text, renamed[i][0]);
        if (stem && function_exists(c, stem, renamed[i][1]))
            FAIL(c->front, e->position, "'%s' was removed from Stan; write '%s%s(y | ...)'",
                 e->text, stem, renamed[i][1]);
    }
}

void refuse_if_left_out(Checker *c, Position position, const char *name) {
    const char *feature = library_left_out(name);
    if (feature)
        trap_throw(&c->front->trap, ERROR_UNSUPPORTED, position,
                   "'%s' is not supported (left out: %s)", name, feature);
}

static _Noreturn void refuse_unknown(Checker *c, const Expr *e, const char *kind,
                                     const Suggestion *near) {
    if (near->best)
        FAIL(c->front, e->position, "unknown %s '%s'; did you mean '%s'?", kind, e->text,
             near->best);
    FAIL(c->front, e->position, "unknown %s '%s'", kind, e->text);
}

void refuse_variable(Checker *c, const Expr *e) {
    const Name *name = front_name(c->front, e->text);
    if (name->declared_at.line)
        FAIL(c->front, e->position,
             "'%s' is not in scope: the one declared on line %d has ended with its block", e->text,
             name->declared_at.line);
    refuse_if_removed(c, e);
    Suggestion near = {.word = e->text};
    for (size_t i = c->scope.count; i-- > 0;)
        suggestion_offer(&near, c->scope.items[i]->text);
    if (!near.best && function_exists(c, e->text, ""))
        FAIL(c->front, e->position,
             "no variable '%s' is declared; the function of that name is called as '%s(...)'",
             e->text, e->text);
    refuse_unknown(c, e, "variable", &near);
}

/* For a distribution, only densities are offered, and without their suffix. */
static void offer_function(Checker *c, Suggestion *near, const char *name, bool as_distribution) {
    if (!as_distribution)
        suggestion_offer(near, name);
    else if (suffix_of(name) == SUFFIX_DENSITY)
        suggestion_offer(near, stem_of(c, name, strrchr(name, '_')));
}

static void offer_user_functions(Checker *c, Suggestion *near, const Name *name,
                                 bool as_distribution) {
    if (!name)
        return;
    if (name->overloads && overloads_have_user(name->overloads))
        offer_function(c, near, name->text, as_distribution);
    for (size_t i = 0; i < COUNT_OF(name->children); i++)
        offer_user_functions(c, near, name->children[i], as_distribution);
}

static _Noreturn void refuse_with_nearest(Checker *c, const Expr *e, bool as_distribution) {
    const char *kind = as_distribution ? "distribution" : "function";
    const char *advice = habit_advice(
        c->front->scratch, as_distribution ? HABIT_DISTRIBUTION : HABIT_FUNCTION, e->text);
    if (*advice)
        FAIL(c->front, e->position, "unknown %s '%s'%s", kind, e->text, advice);
    Suggestion near = {.word = e->text};
    offer_user_functions(c, &near, c->front->names, as_distribution);
    Functions library = library_all(c->front->scratch);
    for (size_t i = 0; i < library.count; i++)
        offer_function(c, &near, library.rows[i].name, as_distribution);
    refuse_unknown(c, e, kind, &near);
}

/* A known distribution, with a suffix that it lacks or with none. */
static void refuse_if_wrong_suffix(Checker *c, const Expr *e) {
    bool has_own = suffix_of(e->text) != SUFFIX_NONE;
    const char *stem = has_own ? stem_of(c, e->text, strrchr(e->text, '_')) : e->text;
    const char *known = "";
    for (size_t i = 0; i < COUNT_OF(DISTRIBUTION_SUFFIXES); i++)
        if (function_exists(c, stem, DISTRIBUTION_SUFFIXES[i]))
            known = arena_printf(c->front->scratch, "%s%s%s%s", known, *known ? ", " : "", stem,
                                 DISTRIBUTION_SUFFIXES[i]);
    if (*known)
        FAIL(c->front, e->position, "there is no function '%s'; the distribution has %s", e->text,
             known);
}

void refuse_function(Checker *c, const Expr *e) {
    if (front_name(c->front, e->text)->variable)
        FAIL(c->front, e->position,
             "'%s' is a variable, not a function; to index it, write '%s[...]'", e->text, e->text);
    refuse_if_left_out(c, e->position, e->text);
    refuse_if_removed(c, e);
    refuse_if_wrong_suffix(c, e);
    refuse_with_nearest(c, e, false);
}

void refuse_distribution(Checker *c, const Expr *e) {
    const char *name = e->text;
    Suffix suffix = suffix_of(name);
    if (suffix == SUFFIX_CUMULATIVE)
        FAIL(c->front, e->position,
             "a cumulative function cannot follow '~'; use 'target +=' with _lcdf or _lccdf");
    if (suffix >= SUFFIX_DENSITY || suffix == SUFFIX_RNG)
        FAIL(c->front, e->position, "after '~', a distribution has no suffix; write '~ %s(...)'",
             stem_of(c, name, strrchr(name, '_')));
    refuse_if_left_out(c, e->position, arena_printf(c->front->scratch, "%s_lpdf", name));
    refuse_if_left_out(c, e->position, arena_printf(c->front->scratch, "%s_lpmf", name));
    if (overloads_have_user(
            overloads_of(c->front, arena_printf(c->front->scratch, "%s_log", name))))
        FAIL(c->front, e->position,
             "densities that end in _log were removed from Stan; rename '%s_log' to '%s_lpdf', or "
             "to '%s_lpmf' for integers",
             name, name, name);
    refuse_with_nearest(c, e, true);
}
