/* Which calls a signature accepts, at what cost, and with what result. */
#include "lang/signature.h"

typedef struct {
    Match match;
    Type generic;     /* what T stands for; void until it is seen */
    Type container;   /* under `each` or `arrayed`; void while all operands are scalars */
    bool has_several; /* some `reals`, `ints` or `vectors` operand holds several */
} Matcher;

static bool is_vector_base(Type type) {
    return type.base == BASE_VECTOR || type.base == BASE_ROW_VECTOR;
}

/* The type that an exact or T pattern stands for. */
static Type instantiate(const Matcher *m, Pattern pattern) {
    if (pattern.kind != PATTERN_GENERIC)
        return pattern.type;
    return (Type){m->generic.base, (uint8_t)(m->generic.array_rank + pattern.type.array_rank)};
}

static bool bind_generic(Matcher *m, Pattern pattern, Type type) {
    if (pattern.kind != PATTERN_GENERIC)
        return true;
    if (type.array_rank < pattern.type.array_rank)
        return false;
    type.array_rank -= pattern.type.array_rank;
    m->match.is_generic = true;
    if (m->generic.base == BASE_VOID)
        m->generic = type;
    return type_widen(&m->generic, type);
}

static bool convert(Matcher *m, Type from, Type to) {
    m->match.promotions += from.base != to.base;
    return type_converts(from, to);
}

static bool fit(Matcher *m, Pattern pattern, Type type) {
    switch (pattern.kind) {
    case PATTERN_ANY:
        m->match.is_generic = true;
        return type.array_rank >= pattern.type.array_rank;
    case PATTERN_REALS:
    case PATTERN_INTS:
        m->has_several |= type_rank(type) > 0;
        m->match.promotions += pattern.kind == PATTERN_REALS && type.base == BASE_INT;
        return type_rank(type) <= 1 && (pattern.kind == PATTERN_REALS || type.base == BASE_INT);
    case PATTERN_VECTORS:
        m->has_several |= type.array_rank > 0;
        return is_vector_base(type) && type.array_rank <= 1;
    default:
        return convert(m, type, instantiate(m, pattern));
    }
}

/* Stan has no vector or matrix of integers, so an array of them may pair with one of its shape. */
static bool integers_pair_with(Type integers, Type other) {
    return integers.base == BASE_INT && type_base_rank(other) > 0 &&
           integers.array_rank == type_rank(other);
}

static bool fit_cells(Matcher *m, Pattern pattern, Type type) {
    if (!type_is_scalar(type)) {
        m->match.is_generic = true;
        if (m->container.base == BASE_VOID || integers_pair_with(m->container, type))
            m->container = type;
        else if (!integers_pair_with(type, m->container) && !type_widen(&m->container, type))
            return false;
    }
    return convert(m, (Type){.base = type.base == BASE_INT ? BASE_INT : BASE_REAL}, pattern.type);
}

static void check_data(Matcher *m, Pattern pattern, const Operands *operands, int i) {
    if (pattern.is_data && !operands->items[i].is_data && !m->match.not_data)
        m->match.not_data = i + 1;
}

/* The function's leading arguments are exactly those wanted, and the rest take the operands that
 * follow the signature's own. */
static bool fit_callback(Matcher *m, const Signature *signature, const Operands *operands) {
    const Signature *wanted = signature->callback, *given = operands->callback;
    int n_passed = operands->count - signature->n_args;
    if (given->n_args != wanted->n_args + n_passed ||
        !type_equals(given->result.type, instantiate(m, wanted->result)))
        return false;
    for (int i = 0; i < wanted->n_args; i++) {
        Pattern has = given->args[i];
        bool gets_data = wanted->args[i].is_data || has.type.base == BASE_INT;
        if (!type_equals(has.type, instantiate(m, wanted->args[i])) || (has.is_data && !gets_data))
            return false;
    }
    for (int i = 0; i < n_passed; i++) {
        Pattern has = given->args[wanted->n_args + i];
        if (!convert(m, operands->items[signature->n_args + i].type, has.type))
            return false;
        check_data(m, has, operands, signature->n_args + i);
    }
    return true;
}

static bool fit_operands(Matcher *m, const Signature *signature, const Operands *operands) {
    const Signature *wanted = signature->callback;
    for (int i = 0; wanted && i < MIN(wanted->n_args, operands->callback->n_args); i++)
        if (!bind_generic(m, wanted->args[i], operands->callback->args[i].type))
            return false;
    for (int i = 0; i < signature->n_args; i++)
        if (!bind_generic(m, signature->args[i], operands->items[i].type))
            return false;
    for (int i = 0; i < signature->n_args; i++) {
        Type type = operands->items[i].type;
        if (i == 0 && signature->is_arrayed) {
            m->container = (Type){BASE_REAL, type.array_rank};
            type.array_rank = 0;
        }
        if (!(signature->is_each ? fit_cells : fit)(m, signature->args[i], type))
            return false;
        check_data(m, signature->args[i], operands, i);
    }
    return !wanted || fit_callback(m, signature, operands);
}

static bool find_result(Matcher *m, Pattern pattern) {
    Type *result = &m->match.result;
    *result = instantiate(m, pattern);
    if (pattern.kind >= PATTERN_REALS)
        result->array_rank = m->has_several;
    if (m->container.base == BASE_VOID)
        return true;
    result->array_rank = m->container.array_rank;
    if (type_base_rank(m->container) == 0)
        return true;
    result->base = m->container.base;
    return pattern.type.base == BASE_REAL;
}

Match signature_match(const Signature *signature, const Operands *operands) {
    bool count_fits = signature->is_variadic ? operands->count >= signature->n_args
                                             : operands->count == signature->n_args;
    Matcher m = {0};
    if (!count_fits || !signature->callback != !operands->callback ||
        !fit_operands(&m, signature, operands) || !find_result(&m, signature->result))
        return (Match){0};
    m.match.fits = !m.match.not_data;
    return m.match;
}
