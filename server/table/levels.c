#include "table/levels.h"

#include "base/hash.h"
#include "base/suggest.h"

#include <stdlib.h>
#include <string.h>

enum { LONGEST_LABEL = 1000 };

struct Level {
    const char *text;
    int code;
    Place first;
};

struct LevelSlot {
    const char *spelling; /* NULL if it is free */
    uint32_t hash;
    int code;
};

/* The slot that has this spelling, or the free one where it belongs. */
static LevelSlot *slot_for(const Levels *levels, const char *spelling, uint32_t hash) {
    for (size_t at = hash;; at++) {
        LevelSlot *slot = &levels->slots[at & (levels->n_slots - 1)];
        if (!slot->spelling || (slot->hash == hash && strcmp(slot->spelling, spelling) == 0))
            return slot;
    }
}

static uint32_t hash_of(const char *spelling) {
    return (uint32_t)hash_text(spelling, strlen(spelling));
}

/* Its code, or 0. */
static int find(const Levels *levels, const char *spelling) {
    return levels->slots ? slot_for(levels, spelling, hash_of(spelling))->code : 0;
}

static void double_slots(Levels *levels, Arena *arena) {
    const LevelSlot *old = levels->slots;
    size_t n_old = levels->n_slots;
    levels->n_slots = MAX(2 * n_old, 16);
    levels->slots = ARENA_NEW(arena, LevelSlot, levels->n_slots);
    for (size_t i = 0; i < n_old; i++)
        if (old[i].spelling)
            *slot_for(levels, old[i].spelling, old[i].hash) = old[i];
}

static void remember(Levels *levels, Arena *arena, const char *spelling, int code) {
    if (2 * ++levels->n_spellings > levels->n_slots)
        double_slots(levels, arena);
    uint32_t hash = hash_of(spelling);
    *slot_for(levels, spelling, hash) = (LevelSlot){spelling, hash, code};
}

static int add(Levels *levels, Arena *arena, const char *text, Place place) {
    int code = (int)levels->list.count + 1;
    LIST_PUSH(arena, levels->list, (Level){text, code, place});
    remember(levels, arena, text, code);
    return code;
}

static int by_text(const void *a, const void *b) {
    return strcmp(((const Level *)a)->text, ((const Level *)b)->text);
}

void levels_fix(Levels *levels, Sheet *sheet, Names labels) {
    levels->is_fixed = true;
    for (size_t i = 0; i < labels.count; i++) {
        const char *text = cell_compose(sheet->arena, labels.items[i]);
        if (find(levels, text))
            trap_throw(sheet->arena->budget->trap, ERROR_INVALID, (Position){0},
                       "levels.%s lists \"%.60s\" twice", levels->variable, text);
        add(levels, sheet->arena, text, (Place){0});
    }
}

static _Noreturn void refuse_unseen(const Levels *levels, Sheet *sheet, const char *text,
                                    Place place) {
    Suggestion suggestion = {.word = text};
    for (size_t i = 0; i < levels->list.count; i++)
        suggestion_offer(&suggestion, levels->list.items[i].text);
    sheet_refuse(
        sheet, place, "is \"%.60s\", a label that %s%s", text,
        levels->is_trained ? "was not seen in the training data" : "`levels` does not list",
        suggestion.best ? arena_printf(sheet->arena, "; did you mean \"%.60s\"?", suggestion.best)
                        : "");
}

int levels_code(Levels *levels, Sheet *sheet, Cell cell, Place place) {
    levels->n_texts++;
    int code = find(levels, cell.text);
    if (code)
        return code;
    if (cell.length > LONGEST_LABEL)
        sheet_refuse(sheet, place, "is longer than the %d bytes allowed for a label",
                     LONGEST_LABEL);
    const char *text = cell_compose(sheet->arena, cell.text);
    if (!(code = find(levels, text))) {
        if (levels->is_fixed)
            refuse_unseen(levels, sheet, text, place);
        code = add(levels, sheet->arena, text, place);
    }
    if (strcmp(text, cell.text) != 0)
        remember(levels, sheet->arena, arena_copy(sheet->arena, cell.text, cell.length + 1), code);
    return code;
}

static const char *way_out(const Levels *levels, Sheet *sheet) {
    return arena_printf(sheet->arena, "list the labels in the job, as \"levels\": {\"%s\": [...]}",
                        levels->variable);
}

/* Blames whichever kind is rarer. */
static void check_unmixed(const Levels *levels, Sheet *sheet) {
    const Level *text = &levels->list.items[0];
    if (levels->n_numbers >= levels->n_texts)
        sheet_refuse(sheet, text->first,
                     "is \"%.60s\", but other cells of %s are numbers, and it cannot mix numbers "
                     "with text; correct the cell, or %s",
                     text->text, levels->variable, way_out(levels, sheet));
    if (levels->n_numbers > 0)
        sheet_refuse(
            sheet, levels->first_number,
            "is a number, but %s is \"%.60s\", and %s cannot mix numbers with text; correct "
            "the cell, or %s",
            place_name(sheet->arena, sheet->headings, text->first), text->text, levels->variable,
            way_out(levels, sheet));
}

/* A gap or a slip of the keyboard would otherwise become a group of its own. */
static void check_meant(const Levels *levels, Sheet *sheet) {
    const Level *all = levels->list.items, *end = all + levels->list.count;
    for (const Level *level = all; level < end; level++)
        if (cell_is_missing(level->text))
            sheet_refuse(sheet, level->first,
                         "is \"%.60s\", which marks a missing value; fill it in or remove the row, "
                         "or if it is a label, %s",
                         level->text, way_out(levels, sheet));
    ArenaMark mark = arena_mark(sheet->arena);
    Levels folded = {0};
    for (const Level *level = all; level < end; level++) {
        const char *key = cell_fold(sheet->arena, level->text);
        int earlier = find(&folded, key);
        if (earlier)
            sheet_refuse(
                sheet, level->first,
                "is \"%.60s\", but row %zu has \"%.60s\"; spell them alike, or if they differ, %s",
                level->text, all[earlier - 1].first.row, all[earlier - 1].text,
                way_out(levels, sheet));
        remember(&folded, sheet->arena, key, level->code);
    }
    arena_release(sheet->arena, mark);
}

Names levels_finish(Levels *levels, Sheet *sheet, Arena *lasting, const int **recode) {
    size_t count = levels->list.count;
    if (count > 0 && !levels->is_fixed) {
        check_unmixed(levels, sheet);
        check_meant(levels, sheet);
        qsort(levels->list.items, count, sizeof(Level), by_text);
    }
    const char **labels = ARENA_NEW(lasting, const char *, count);
    int *codes = ARENA_NEW(sheet->arena, int, count + 1);
    for (size_t i = 0; i < count; i++) {
        const Level *level = &levels->list.items[i];
        labels[i] = arena_copy(lasting, level->text, strlen(level->text) + 1);
        codes[level->code] = (int)i + 1;
    }
    *recode = codes;
    return (Names){labels, count};
}
