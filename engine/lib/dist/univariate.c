#include "lib/dist/univariate.h"

#include "lib/each.h"

typedef struct {
    const Univariate *distribution;
    Form form;
} Use;

static int argument_count(const Univariate *d) {
    int count = 1;
    while (count < MAX_ARGUMENTS && d->arguments[count].name)
        count++;
    return count;
}

/* A generator is not given the variate. */
static int first_argument(Form form) {
    return form == FORM_RNG;
}

static Domain domain_of(Use use, int i) {
    Domain domain = use.distribution->arguments[i].domain;
    if (use.form != FORM_RNG)
        return i > 0 || use.form == FORM_DENSITY ? domain : use.distribution->tail_domain;
    if (domain == DOMAIN_POSITIVE)
        return DOMAIN_POSITIVE_FINITE;
    return domain == DOMAIN_NOT_NAN ? DOMAIN_FINITE : domain;
}

static bool order_holds(Graph *g, Use use, const Element *at) {
    const Univariate *d = use.distribution;
    int low = d->order.low, high = d->order.high;
    if (low == high || MIN(low, high) < first_argument(use.form) ||
        (d->order.density_only && use.form != FORM_DENSITY) ||
        !(CHANGED(at, low) || CHANGED(at, high)))
        return true;
    return require_order(g, at->x[low], at->x[high], d->order.strict);
}

static _Noreturn void reject_order(Graph *g, const Univariate *d, const Real *x,
                                   const char *low_index, const char *high_index) {
    graph_reject(g, "%s%s is %.12g, but must be %s %s%s, which is %.12g",
                 d->arguments[d->order.low].name, low_index, x[d->order.low].number,
                 d->order.strict ? "less than" : "at most", d->arguments[d->order.high].name,
                 high_index, x[d->order.high].number);
}

static Real edge_of_tail(bool above, bool upper) {
    return real_constant(above == upper ? -INFINITY : 0);
}

Real tail_between(Graph *g, Real y, Real low, Real high, bool upper, Real inside) {
    if (!real_is(high, INFINITY))
        inside = SELECT(LESS(y, high), inside, edge_of_tail(true, upper));
    return SELECT(LESS(y, low), edge_of_tail(false, upper), inside);
}

/* A variate at an end of the line is settled here, as formulas would give NaN gradients there. */
static Real element_term(Graph *g, Use use, Element *at) {
    const Univariate *d = use.distribution;
    double y = at->x[0].number;
    if (use.form == FORM_RNG)
        return d->draw(g, at->x);
    if (use.form == FORM_DENSITY) {
        Real term = d->log_density(g, at);
        return isinf(y) ? real_constant(-INFINITY) : term;
    }
    if (isinf(y) || (d->positive && y <= 0))
        return edge_of_tail(y > 0, use.form == FORM_LCCDF);
    return d->log_tail(g, at->x, use.form == FORM_LCCDF);
}

static Real scalar(Graph *g, const Function *function, const Real *args) {
    Use use = *(const Use *)function->detail;
    const Univariate *d = use.distribution;
    Element at = {.changed = ~0U};
    for (int i = first_argument(use.form), count = argument_count(d); i < count; i++) {
        at.x[i] = *args++;
        check_real(g, d->arguments[i].name, at.x[i], domain_of(use, i));
    }
    if (!order_holds(g, use, &at))
        reject_order(g, d, at.x, "", "");
    Real term = element_term(g, use, &at);
    if (use.form == FORM_DENSITY)
        return ADD(term, at.norm);
    return use.form == FORM_CDF ? EXP(term) : term;
}

/* A vectorised call. Arrays here are indexed as Element.x is. */
typedef struct {
    Use use;
    int first, count, size;
    const Value *args[MAX_ARGUMENTS];
    bool several[MAX_ARGUMENTS];
    Domain domains[MAX_ARGUMENTS];
} Broadcast;

static Broadcast broadcast(const Call *call, Use use, const Value *args) {
    const Argument *declared = use.distribution->arguments;
    Broadcast b = {use, first_argument(use.form), argument_count(use.distribution), .size = 1};
    const char *sized_by = NULL;
    for (int i = b.first; i < b.count; i++) {
        const Value *arg = b.args[i] = args++;
        b.domains[i] = domain_of(use, i);
        b.several[i] = !type_is_scalar(arg->type);
        if (!b.several[i])
            continue;
        if (sized_by && arg->size != b.size)
            graph_fail(call->g, "the sizes of %s (%d) and %s (%d) must be equal", sized_by, b.size,
                       declared[i].name, arg->size);
        sized_by = declared[i].name;
        b.size = arg->size;
    }
    for (int i = b.first; i < b.count && b.size == 0; i++)
        check_cells(call->g, call->arena, declared[i].name, b.args[i], b.domains[i]);
    return b;
}

/* Moves to element n, and checks the arguments that change. */
static void load_element(const Call *call, const Broadcast *b, int n, Element *at) {
    const Univariate *d = b->use.distribution;
    at->changed = 0;
    for (int i = b->first; i < b->count; i++) {
        int cell = b->several[i] ? n : 0;
        if (n > 0 && real_same(at->x[i], b->args[i]->cells[cell]))
            continue;
        at->x[i] = b->args[i]->cells[cell];
        at->changed |= 1U << i;
        check_cell(call->g, call->arena, d->arguments[i].name, b->args[i], cell, b->domains[i]);
    }
    if (!order_holds(call->g, b->use, at))
        reject_order(call->g, d, at->x, value_index_text(call->arena, b->args[d->order.low], n),
                     value_index_text(call->arena, b->args[d->order.high], n));
}

/* Whether the data gives a `~` an infinite scale, as a flat prior. The norm, minus infinity, is
 * then a constant that Stan drops. */
static bool is_flat(const Call *call, const Broadcast *b, const Element *at) {
    for (int i = 1; i < b->count; i++)
        if (b->args[i] == call->args + i && call->tilde_data >> i & 1 &&
            b->domains[i] == DOMAIN_POSITIVE && real_is(at->x[i], INFINITY))
            return true;
    return false;
}

Value univariate_apply(const Call *call, const Univariate *d, Form form, const Value *args) {
    Graph *g = call->g;
    Broadcast b = broadcast(call, (Use){d, form}, args);
    Value terms = value_new(g, call->arena, (Type){BASE_REAL, 1}, &b.size);
    Element at = {0};
    Real norm = real_constant(0);
    int norm_count = 0; /* of the elements so far whose norm is not yet in a term */
    for (int n = 0; n < b.size; n++, norm_count++) {
        each_element(g, n, b.size);
        load_element(call, &b, n, &at);
        terms.cells[n] = element_term(g, b.use, &at);
        if (real_is(at.norm, -INFINITY) && is_flat(call, &b, &at))
            at.norm = real_constant(0);
        if (real_same(at.norm, norm))
            continue;
        if (n > 0)
            terms.cells[n - 1] = ADD(terms.cells[n - 1], MUL(norm_count, norm));
        norm = at.norm;
        norm_count = 0;
    }
    if (form == FORM_RNG)
        return type_is_scalar(call->result) ? value_element(&terms, 0) : terms;
    each_done(g);
    Real sum = ADD(real_sum(g, terms.cells, b.size), MUL(norm_count, norm));
    return value_scalar(call->arena, BASE_REAL, form == FORM_CDF ? EXP(sum) : sum);
}

static Value body(const Call *call) {
    const Use *use = call->function->detail;
    return univariate_apply(call, use->distribution, use->form, call->args);
}

const char *univariate_suffix(const Univariate *d, Form form) {
    static const char *const suffixes[FORM_COUNT] = {"_lpdf", "_cdf", "_lcdf", "_lccdf", "_rng"};
    if (form == FORM_DENSITY)
        return d->arguments[0].integer ? "_lpmf" : "_lpdf";
    bool defined = form == FORM_RNG ? d->draw != NULL : d->log_tail != NULL;
    return defined && !(d->omitted >> form & 1) ? suffixes[form] : NULL;
}

static const char *type_text(const Argument *argument, bool vectorised) {
    if (argument->integer)
        return vectorised ? "ints" : "int";
    return vectorised ? "reals" : "real";
}

Function univariate_row(Arena *arena, const Univariate *d, Form form) {
    int first = first_argument(form), count = argument_count(d);
    bool vectorised = !d->scalar_only && first < count;
    char *signature = ARENA_NEW(arena, char, sizeof "reals, " * (MAX_ARGUMENTS + 1));
    char *end = stpcpy(signature, form == FORM_RNG ? type_text(d->arguments, vectorised) : "real");
    *end++ = '(';
    for (int i = first; i < count; i++)
        end = stpcpy(stpcpy(end, i > first ? ", " : ""), type_text(&d->arguments[i], vectorised));
    *end = ')';
    return (Function){arena_printf(arena, "%s%s", d->name, univariate_suffix(d, form)), signature,
                      body, scalar, arena_copy(arena, &(Use){d, form}, sizeof(Use))};
}
