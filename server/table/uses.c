#include "table/uses.h"

#include "lang/walk.h"
#include "table/declared.h"
#include "util/digits.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

static bool are_numbered_alike(Names a, Names b) {
    for (size_t i = 0; i < MIN(a.count, b.count); i++)
        if (strcmp(a.items[i], b.items[i]) != 0)
            return false;
    return true;
}

/* Of the variable that an expression is, or is part of; otherwise NULL. */
static Use *use_in(Uses *uses, const Expr *expr) {
    expr = expr_root(expr);
    return bare_variable(expr) ? &uses->by_slot[expr->symbol->slot] : NULL;
}

/* Arithmetic on integers alone may only be working out an index. */
static bool ranks_arguments(const Expr *expr) {
    const char *name = expr->callee.builtin ? expr->callee.builtin->name : "";
    return expr->type.base != BASE_INT && (expr->spelling || strcmp(name, "to_vector") == 0 ||
                                           strncmp(name, "ordered_", strlen("ordered_")) == 0);
}

static void note_index(Uses *uses, const Symbol *indexed, int dimension, const Expr *index) {
    const DataItem *codes = use_in(uses, index) ? use_in(uses, index)->codes : NULL;
    const DataItem **known = &uses->by_slot[indexed->slot].indexes[dimension];
    if (!codes || codes == *known)
        return;
    if (*known && !are_numbered_alike((*known)->levels, codes->levels))
        *uses = (Uses){uses->by_slot, indexed, {*known, codes}};
    else if (!*known || codes->levels.count > (*known)->levels.count)
        *known = codes;
}

static bool note_uses(void *context, const Expr *expr) {
    Uses *uses = context;
    if (bare_variable(expr))
        uses->by_slot[expr->symbol->slot].is_read = true;
    for (int i = 0; expr->kind == EXPR_CALL && i < expr->n_args; i++) {
        Use *use = use_in(uses, expr->args[i]);
        if (use && ranks_arguments(expr))
            use->is_ranked = true;
    }
    for (int i = 0; i < expr->n_indexes; i++)
        if (expr->indexes[i].kind != INDEX_RANGE && bare_variable(expr->args[0]))
            note_index(uses, expr->args[0]->symbol, i, expr->indexes[i].first);
    return true;
}

bool uses_find(Arena *arena, const StanProgram *program, const DataSet *data, Uses *uses) {
    *uses = (Uses){.by_slot = ARENA_NEW(arena, Use, (size_t)program->n_slots + 1)};
    if (!uses->by_slot)
        return false;
    for (int i = 0; i < program->blocks[BLOCK_DATA].count; i++) {
        const Symbol *symbol = program->blocks[BLOCK_DATA].items[i]->declaration.symbol;
        const DataItem *item = data_named(data, symbol->name);
        uses->by_slot[symbol->slot].codes = item && item->levels.count > 0 ? item : NULL;
    }
    for (BlockKind block = BLOCK_TRANSFORMED_DATA; block < BLOCK_COUNT; block++)
        walk_statements(program->blocks[block], note_uses, uses);
    return true;
}

static bool is_listed(const TableRequest *request, const DataSet *data, const DataItem *codes) {
    for (size_t i = 0; i < request->levels.count; i++) {
        const DataItem *listed = data_named(data, request->levels.items[i].variable);
        if (!listed || listed->levels.items == codes->levels.items)
            return true;
    }
    return request->training;
}

/* The number or lone letter that stands at this place in a label, or else NaN. */
static double counter_at(const char *label, size_t place) {
    const unsigned char *at = (const unsigned char *)label + place;
    uint64_t number = 0;
    if (digits_take(label + place, &number) > label + place)
        return (double)number;
    return isalpha(*at) && !isalpha(at[1]) && at[1] < 0x80 && (place == 0 || !isalpha(at[-1]))
               ? (double)*at
               : NAN;
}

/* Whether, where they first differ, they count up one by one: "wave 1", "wave 2" or "A", "B". */
static bool count_themselves(Names labels) {
    const char *first = labels.items[0], *last = labels.items[labels.count - 1];
    size_t place = 0; /* they are sorted, so all share what these two share */
    while (first[place] && first[place] == last[place])
        place++;
    while (place > 0 && is_digit(first[place - 1]))
        place--;
    for (size_t i = 1; i < labels.count; i++)
        if (counter_at(labels.items[i], place) != counter_at(first, place) + (double)i)
            return false;
    return true;
}

/* Two labels are a contrast, whichever comes first. */
static bool check_order(const Use *use, const TableRequest *request, const DataSet *data,
                        Error *error) {
    const DataItem *codes = use->codes;
    if (!codes || !use->is_ranked || codes->levels.count < 3 || is_listed(request, data, codes) ||
        count_themselves(codes->levels))
        return true;
    const char *const *labels = codes->levels.items;
    error_set(error, ERROR_DATA,
              "the program uses the order of %s, but its labels have only the alphabet's: "
              "\"%.40s\", \"%.40s\", \"%.40s\"; list them from lowest to highest in the job, as "
              "\"levels\": {\"%s\": [...]}",
              codes->name, labels[0], labels[1], labels[2], codes->name);
    return error_at_field(error, "levels.%s", codes->name);
}

bool uses_check(Arena *arena, const StanProgram *program, const TableRequest *request,
                const DataSet *data, Error *error) {
    Uses uses;
    if (!uses_find(arena, program, data, &uses))
        return out_of_memory(error);
    for (int slot = 0; slot < program->n_slots; slot++)
        if (!check_order(&uses.by_slot[slot], request, data, error))
            return false;
    if (!uses.confused)
        return true;
    error_set(error, ERROR_DATA,
              "%s and %s both index %s, but their labels differ, so one number would stand for two "
              "of them; declare both as int<lower=1, upper=K> with the same variable K, which "
              "numbers them together",
              uses.rivals[0]->name, uses.rivals[1]->name, uses.confused->name);
    return error_at_field(error, "data.%s", uses.rivals[1]->name);
}
