#include "store/cursor.h"

#include <stdlib.h>
#include <string.h>

struct DrawCursor {
    DrawReader *reader;
    size_t n_columns;
    DrawChunk chunk;
    size_t next; /* row of the chunk */
};

DrawCursor *draw_cursor_new(Store *store, const DrawRange *range, Error *error) {
    DrawCursor *cursor = malloc(sizeof *cursor);
    DrawReader *reader = cursor ? draw_reader_new(store, range, error) : NULL;
    if (!reader) {
        free(cursor);
        out_of_memory(error);
        return NULL;
    }
    *cursor = (DrawCursor){.reader = reader, .n_columns = range->n_columns};
    return cursor;
}

bool draw_cursor_next(DrawCursor *cursor, double *row, Error *error) {
    if (cursor->next == cursor->chunk.n_rows) {
        cursor->next = 0;
        if (!draw_reader_next(cursor->reader, &cursor->chunk, error))
            return false;
        if (cursor->chunk.n_rows == 0)
            return error_set(error, ERROR_INTERNAL, "a draw was read past the end of its range");
    }
    memcpy(row, cursor->chunk.values + cursor->next++ * cursor->n_columns,
           cursor->n_columns * sizeof *row);
    return true;
}

void draw_cursor_free(DrawCursor *cursor) {
    if (cursor)
        draw_reader_free(cursor->reader);
    free(cursor);
}
