#include "table/levels.h"

#include "base/suggest.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_LABEL = 1000 };

struct Level {
    const char *text;
    int code;
    Place first;
};

static int by_text(const void *a, const void *b) {
    return strcmp(((const Level *)a)->text, ((const Level *)b)->text);
}

static void keep_node(void *node) {
    (void)node;
}

void levels_close(Levels *levels) {
    tdestroy(levels->tree, keep_node);
    levels->tree = NULL;
}

static const Level *find(const Levels *levels, const char *text) {
    Level **node = tfind(&(Level){.text = text}, &levels->tree, by_text);
    return node ? *node : NULL;
}

static Level *remember(Levels *levels, Arena *arena, Level level) {
    Level *kept = arena_copy(arena, &level, sizeof level);
    if (!tsearch(kept, &levels->tree, by_text))
        trap_throw(arena->budget->trap, ERROR_UNAVAILABLE, (Position){0},
                   "the daemon is out of memory");
    return kept;
}

static const Level *add(Levels *levels, Arena *arena, const char *text, Place place) {
    Level *level = remember(levels, arena, (Level){text, (int)levels->list.count + 1, place});
    LIST_PUSH(arena, levels->list, level);
    return level;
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
        suggestion_offer(&suggestion, levels->list.items[i]->text);
    sheet_refuse(
        sheet, place, "is \"%.60s\", a label that %s%s", text,
        levels->is_trained ? "was not seen in the training data" : "`levels` does not list",
        suggestion.best ? arena_printf(sheet->arena, "; did you mean \"%.60s\"?", suggestion.best)
                        : "");
}

int levels_code(Levels *levels, Sheet *sheet, Cell cell, Place place) {
    levels->n_texts++;
    const Level *level = find(levels, cell.text);
    if (level)
        return level->code;
    if (cell.length > LONGEST_LABEL)
        sheet_refuse(sheet, place, "is longer than the %d bytes allowed for a label",
                     LONGEST_LABEL);
    const char *text = cell_compose(sheet->arena, cell.text);
    if (!(level = find(levels, text))) {
        if (levels->is_fixed)
            refuse_unseen(levels, sheet, text, place);
        level = add(levels, sheet->arena, text, place);
    }
    if (strcmp(text, cell.text) != 0)
        remember(levels, sheet->arena,
                 (Level){arena_printf(sheet->arena, "%s", cell.text), level->code, place});
    return level->code;
}

static const char *way_out(const Levels *levels, Sheet *sheet) {
    return arena_printf(sheet->arena, "list the labels in the job, as \"levels\": {\"%s\": [...]}",
                        levels->variable);
}

/* Blames whichever kind is rarer. */
static void check_unmixed(const Levels *levels, Sheet *sheet) {
    const Level *text = levels->list.items[0];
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
    size_t count = levels->list.count;
    Level *folded = ARENA_NEW(sheet->arena, Level, count);
    for (size_t i = 0; i < count; i++) {
        const Level *level = levels->list.items[i];
        if (cell_is_missing(level->text))
            sheet_refuse(sheet, level->first,
                         "is \"%.60s\", which marks a missing value; fill it in or remove the row, "
                         "or if it is a label, %s",
                         level->text, way_out(levels, sheet));
        folded[i] = (Level){.text = cell_fold(sheet->arena, level->text), .code = (int)i};
    }
    qsort(folded, count, sizeof *folded, by_text);
    for (size_t i = 1; i < count; i++) {
        if (by_text(&folded[i - 1], &folded[i]) != 0)
            continue;
        const Level *earlier = levels->list.items[MIN(folded[i - 1].code, folded[i].code)];
        const Level *later = levels->list.items[MAX(folded[i - 1].code, folded[i].code)];
        sheet_refuse(
            sheet, later->first,
            "is \"%.60s\", but row %zu has \"%.60s\"; spell them alike, or if they differ, %s",
            later->text, earlier->first.row, earlier->text, way_out(levels, sheet));
    }
}

static int by_level(const void *a, const void *b) {
    return by_text(*(Level *const *)a, *(Level *const *)b);
}

Names levels_finish(Levels *levels, Sheet *sheet, Arena *lasting, const int **recode) {
    size_t count = levels->list.count;
    if (count > 0 && !levels->is_fixed) {
        check_unmixed(levels, sheet);
        check_meant(levels, sheet);
        qsort((void *)levels->list.items, count, sizeof(Level *), by_level);
    }
    const char **labels = ARENA_NEW(lasting, const char *, count);
    int *codes = ARENA_NEW(sheet->arena, int, count + 1);
    for (size_t i = 0; i < count; i++) {
        const Level *level = levels->list.items[i];
        labels[i] = arena_copy(lasting, level->text, strlen(level->text) + 1);
        codes[level->code] = (int)i + 1;
    }
    *recode = codes;
    return (Names){labels, count};
}
