/* A long list of labels is stored apart from the layout, in pages, so that a request reads only
 * those that it shows. Page p of labelled dimension i is the part "labels i p". */
#include "store/internal.h"
#include "store/names.h"

#include <stdio.h>
#include <string.h>

enum { LABELS_VERSION = 1, PAGE_NAME_SIZE = 64 };

static const char *page_name(size_t labelled, size_t place, char name[PAGE_NAME_SIZE]) {
    snprintf(name, PAGE_NAME_SIZE, "labels %zu %zu", labelled, place / LABELS_IN_PAGE);
    return name;
}

bool labels_put(Db *db, int64_t job_key, const JobLayout *layout, Error *error) {
    bool ok = true;
    for (size_t i = 0; i < layout->n_labelled; i++) {
        Names all = layout->labelled[i].labels;
        for (size_t at = 0; ok && all.count > LABELS_IN_PAGE && at < all.count;
             at += LABELS_IN_PAGE) {
            Codec codec = codec_saver(LABELS_VERSION);
            record_names(&codec, NULL,
                         (Names){all.items + at, MIN(all.count - at, (size_t)LABELS_IN_PAGE)});
            char name[PAGE_NAME_SIZE];
            ok = part_put_record(db, job_key, page_name(i, at, name), &codec, error);
        }
    }
    return ok;
}

size_t layout_label_place(const JobLayout *layout, const LabelledDimension *labelled,
                          size_t column) {
    const Variable *variable = &layout->variables[labelled->variable];
    size_t cell = column - layout->n_stats - variable->first;
    if (cell >= variable->count) /* or it has wrapped around */
        return SIZE_MAX;
    for (size_t d = 0; d < labelled->dimension; d++)
        cell /= (size_t)variable->dims[d];
    return cell % (size_t)variable->dims[labelled->dimension];
}

typedef struct {
    Arena *arena;
    Names labels;
} Page;

static bool take_page(void *context, DbRow *row, Error *error) {
    Page *page = context;
    size_t size;
    const void *record = db_blob(row, 0, &size);
    Codec codec = codec_loader(record, size, LABELS_VERSION);
    page->labels = record_names(&codec, page->arena, (Names){0});
    return codec_finish(&codec, "a job's labels", error);
}

static bool get_page(Store *store, int64_t job_key, const JobLayout *layout, size_t labelled,
                     size_t place, Arena *arena, Error *error) {
    Names *all = &layout->labelled[labelled].labels;
    if (!all->items && !(all->items = ARENA_NEW(arena, const char *, all->count)))
        return out_of_memory(error);
    Page page = {.arena = arena};
    char name[PAGE_NAME_SIZE];
    if (!store_query(store, "SELECT content FROM parts WHERE job = $1 AND name = $2",
                     DB_ARGS(DB_INT(job_key), DB_TEXT(page_name(labelled, place, name))), take_page,
                     &page, error))
        return false;
    size_t first = place - place % LABELS_IN_PAGE;
    if (page.labels.count != MIN(all->count - first, (size_t)LABELS_IN_PAGE))
        return error_set(error, ERROR_NOT_FOUND, "the job has been deleted");
    memcpy((void *)(all->items + first), page.labels.items, page.labels.count * sizeof *all->items);
    return true;
}

bool store_get_labels(Store *store, int64_t job_key, const JobLayout *layout, const size_t *columns,
                      size_t count, Arena *arena, Error *error) {
    for (size_t i = 0; i < layout->n_labelled; i++) {
        const Names *all = &layout->labelled[i].labels;
        for (size_t c = 0; all->count > LABELS_IN_PAGE && c < count; c++) {
            size_t place = layout_label_place(layout, &layout->labelled[i], columns[c]);
            if (place < all->count && !(all->items && all->items[place]) &&
                !get_page(store, job_key, layout, i, place, arena, error))
                return false;
        }
    }
    return true;
}
