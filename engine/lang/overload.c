#include "lang/overload.h"

#include "lib/library.h"

#include <limits.h>
#include <string.h>

Overloads *overloads_of(Front *front, const char *word) {
    Name *name = front_name(front, word);
    if (name->overloads)
        return name->overloads;
    Overloads *overloads = name->overloads = ARENA_NEW(front->scratch, Overloads, 1);
    overloads->name = name->text;
    Functions functions = library_find(front->arena, word);
    for (size_t i = 0; i < functions.count; i++) {
        Signatures signatures = signatures_parse(front->scratch, &functions.rows[i]);
        for (size_t k = 0; k < signatures.count; k++)
            LIST_PUSH(front->scratch, overloads->all,
                      (Overload){.signature = &signatures.items[k],
                                 .callee.builtin = &functions.rows[i]});
    }
    overloads->n_builtin = overloads->all.count;
    return overloads;
}

static const Signature *signature_of(Arena *arena, const UserFunction *function) {
    Pattern *args = ARENA_NEW(arena, Pattern, (size_t)function->n_parameters);
    for (int i = 0; i < function->n_parameters; i++) {
        const Symbol *parameter = &function->parameters[i];
        args[i] = (Pattern){PATTERN_EXACT, parameter->type, parameter->is_data};
    }
    Signature signature = {
        .result.type = function->result, .args = args, .n_args = function->n_parameters};
    return arena_copy(arena, &signature, sizeof signature);
}

static void redeclare(Front *front, Overload *earlier, const Overload *later) {
    const UserFunction *old = earlier->callee.user, *new = later->callee.user;
    if (!type_equals(old->result, new->result))
        FAIL(front, new->position,
             "'%s' has these arguments and another return type on line %d; overloads must differ "
             "in their arguments",
             new->name, old->position.line);
    if (!old->body == !new->body || earlier->was_declared)
        FAIL(front, new->position, "'%s' is already %s with these arguments, on line %d", new->name,
             old->body ? "defined" : "declared", old->position.line);
    for (int i = 0; i < new->n_parameters; i++)
        if (old->parameters[i].is_data != new->parameters[i].is_data)
            FAIL(front, new->parameters[i].position,
                 "this argument and its counterpart on line %d must agree about 'data'",
                 old->position.line);
    if (new->body)
        *earlier = *later;
    earlier->was_declared = true;
}

void overloads_declare(Front *front, const UserFunction *function) {
    Overloads *overloads = overloads_of(front, function->name);
    Overload overload = {.signature = signature_of(front->scratch, function),
                         .callee.user = function};
    Operand *operands = ARENA_NEW(front->scratch, Operand, (size_t)function->n_parameters);
    for (int i = 0; i < function->n_parameters; i++)
        operands[i] = (Operand){function->parameters[i].type, true};

    for (size_t i = 0; i < overloads->all.count; i++) {
        Overload *earlier = &overloads->all.items[i];
        if (earlier->signature->callback && earlier->signature->is_variadic)
            FAIL(front, function->position, "the built-in function '%s' cannot be overloaded",
                 function->name);
        Match match = signature_match(earlier->signature,
                                      &(Operands){NULL, operands, function->n_parameters});
        /* A generic row may cover more than Stan's library does, so it is no clash. Stan's
         * cell-by-cell functions of one real have a signature for an int too. */
        bool is_unary = earlier->signature->is_each && function->n_parameters == 1;
        if (!match.fits || (match.promotions > 0 && !is_unary) || match.is_generic)
            continue;
        if (earlier->callee.builtin)
            FAIL(front, function->position,
                 "'%s' is already built in with these arguments; remove or rename this one",
                 function->name);
        redeclare(front, earlier, &overload);
        return;
    }
    if (overloads->all.count - overloads->n_builtin == STAN_MAX_OVERLOADS)
        trap_throw(&front->trap, ERROR_LIMIT, function->position,
                   "'%s' has more than the %d overloads allowed", function->name,
                   STAN_MAX_OVERLOADS);
    LIST_PUSH(front->scratch, overloads->all, overload);
}

typedef struct {
    Choice best;
    const UserFunction *rival; /* as good as the best */
} Contest;

static const UserFunction *user_part(const Choice *choice) {
    return choice->callback ? choice->callback : choice->callee.user;
}

static void consider(Contest *contest, const Overload *overload, const Overload *callback,
                     const Request *request) {
    Operands operands = {callback ? callback->signature : NULL, request->operands,
                         request->n_operands};
    Choice choice = {signature_match(overload->signature, &operands), overload->callee,
                     callback ? callback->callee.user : NULL};
    Choice *best = &contest->best;
    if (!choice.match.fits) {
        if (!best->match.fits && choice.match.not_data)
            best->match.not_data = choice.match.not_data;
    } else if (!best->match.fits || choice.match.promotions < best->match.promotions) {
        *contest = (Contest){choice, NULL};
    } else if (choice.match.promotions == best->match.promotions) {
        if (user_part(best) && user_part(best) != user_part(&choice))
            contest->rival = user_part(&choice);
        else if (choice.callee.user)
            *best = choice;
    }
}

Choice overloads_choose(Front *front, const Overloads *overloads, const Request *request) {
    const Overloads *callbacks = request->callbacks;
    size_t count = request->library_only || callbacks ? overloads->n_builtin : overloads->all.count;
    Contest contest = {0};
    for (size_t i = 0; i < count; i++) {
        const Overload *overload = &overloads->all.items[i];
        if (!callbacks)
            consider(&contest, overload, NULL, request);
        else
            for (size_t k = callbacks->n_builtin; k < callbacks->all.count; k++)
                consider(&contest, overload, &callbacks->all.items[k], request);
    }
    if (contest.rival)
        FAIL(front, request->position,
             "this call is ambiguous: the overloads of '%s' on lines %d and %d need equally many "
             "promotions from int to real",
             contest.rival->name, user_part(&contest.best)->position.line,
             contest.rival->position.line);
    return contest.best;
}

/* How far a signature is from a call: a wrong count outweighs any number of wrong types. */
static int distance(const Signature *signature, const Request *request) {
    int n = signature->n_args;
    if (signature->is_variadic ? request->n_operands < n : request->n_operands != n)
        return request->n_operands + 1;
    int wrong = 0;
    for (int i = 0; i < n; i++) {
        Signature one = {.result.type.base = BASE_REAL,
                         .args = &signature->args[i],
                         .n_args = 1,
                         .is_each = signature->is_each};
        wrong += !signature_match(&one, &(Operands){NULL, &request->operands[i], 1}).fits;
    }
    return wrong;
}

static void append_nearest(Front *front, const Overloads *overloads, const Request *request) {
    enum { MESSAGE_ROOM = 500 }; /* the rest is for the source line */
    Error *error = front->trap.error;
    size_t count = overloads->all.count;
    int *distances = ARENA_NEW(front->scratch, int, count);
    for (size_t i = 0; i < count; i++)
        distances[i] = distance(overloads->all.items[i].signature, request);
    for (size_t shown = 0; shown < count; shown++) {
        size_t nearest = 0;
        for (size_t i = 1; i < count; i++)
            if (distances[i] < distances[nearest])
                nearest = i;
        distances[nearest] = INT_MAX;
        const char *text = signature_text(front->scratch, overloads->name,
                                          overloads->all.items[nearest].signature);
        if (shown > 0 && strlen(error->message) + strlen(text) > MESSAGE_ROOM) {
            error_append(error, "\n  and %zu more", count - shown);
            return;
        }
        error_append(error, "\n  %s", text);
    }
}

static bool fits_with(Front *front, const Overloads *overloads, const Request *request, int at,
                      Type type) {
    Operand *operands =
        arena_copy(front->scratch, request->operands, request->n_operands * sizeof *operands);
    operands[at].type = type;
    for (size_t i = 0; i < overloads->all.count; i++)
        if (signature_match(overloads->all.items[i].signature,
                            &(Operands){NULL, operands, request->n_operands})
                .fits)
            return true;
    return false;
}

/* The usual cures, if one of them makes the call fit. */
static void append_cure(Front *front, const Overloads *overloads, const Request *request) {
    Error *error = front->trap.error;
    const char *name = overloads->name;
    if (request->n_operands == 2 && (strcmp(name, "min") == 0 || strcmp(name, "max") == 0)) {
        error_append(error, "; for reals, write f%s", name);
        return;
    }
    for (int i = 0; i < request->n_operands && !request->callbacks; i++) {
        Type type = request->operands[i].type;
        if (type.base == BASE_MATRIX &&
            fits_with(front, overloads, request, i, (Type){BASE_VECTOR, type.array_rank}))
            error_append(error, "; to_vector() would flatten argument %d", i + 1);
        else if (type.base != BASE_INT &&
                 fits_with(front, overloads, request, i, (Type){BASE_INT, type_rank(type)}))
            error_append(error, "; argument %d must hold integers", i + 1);
    }
}

void overloads_refuse(Front *front, const Overloads *overloads, const Request *request) {
    Error *error = front->trap.error;
    const Overloads *callbacks = request->callbacks;
    error_set(error, ERROR_PROGRAM, "'%s' cannot take (", overloads->name);
    if (callbacks)
        error_append(error, "%s",
                     signature_text(front->scratch, callbacks->name,
                                    callbacks->all.items[callbacks->n_builtin].signature));
    for (int i = 0; i < request->n_operands; i++)
        error_append(error, "%s%s", i > 0 || callbacks ? ", " : "",
                     type_name(front->scratch, request->operands[i].type));
    error_append(error, ")");
    append_cure(front, overloads, request);
    error_append(error, "; it takes:");
    append_nearest(front, overloads, request);
    error->position = request->position;
    trap_rethrow(&front->trap);
}
