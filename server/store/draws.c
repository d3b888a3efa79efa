/* Draws, as tiles. A block of a chain's draws is cut into segments of consecutive draws, and each
 * segment into tiles of neighbouring columns, up to TILE_VALUES in all. A long narrow job thus has
 * a tile for each column, a wide one does not have a row for every few values, and reading one
 * column touches one tile a segment however many columns there are. */
#include "store/draws.h"

#include "store/internal.h"

#include <stdlib.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "tiles hold doubles as memory does");

enum {
    TILE_VALUES = 4096,
    SEGMENT_DRAWS = 8192,
    /* A chunk stays in the cache; but if it were shorter than a segment, each tile of a wide job
     * would be fetched several times. */
    CHUNK_BYTES = 1 << 20,
    CHUNK_LEAST_ROWS = 125,
    CHUNK_MOST_BYTES = 16 << 20,
    SCAN_COLUMNS = 4096, /* a driver may hold all that a query returns */
};

/* The end of the run of columns from `column` that are all saved or all scratch. */
static size_t run_end(const JobLayout *layout, size_t column, bool *scratch) {
    bool is_stat = column < layout->n_stats;
    size_t v = is_stat ? 0 : layout_variable_at(layout, column - layout->n_stats);
    *scratch = is_stat ? !layout_saves_stats(layout) : !layout->saved[v];
    while (v < layout->n_variables && (layout->saved[v] != *scratch || !layout->variables[v].count))
        v++;
    return layout->n_stats +
           (v < layout->n_variables ? layout->variables[v].first : layout->n_outputs);
}

typedef struct {
    Db *db;
    int64_t job_key;
    size_t chain, row_size;
    DrawBlock draws;
    double *tile;
} Segment;

/* Short segments are many, so their tiles are kept to a page where eight columns fill one well. */
static size_t tile_width(const Segment *segment) {
    size_t n = segment->draws.count, in_page = db_page_room(segment->db) / sizeof(double) / n;
    return in_page >= 8 ? in_page : MAX(TILE_VALUES / n, (size_t)1);
}

static bool put_run(const Segment *segment, size_t first, size_t end, bool scratch, Error *error) {
    size_t n = segment->draws.count, band = tile_width(segment);
    for (size_t column = first; column < end; column += band) {
        size_t width = MIN(band, end - column);
        for (size_t r = 0; r < n; r++) {
            const double *row = segment->draws.rows + r * segment->row_size + column;
            for (size_t c = 0; c < width; c++)
                segment->tile[c * n + r] = row[c];
        }
        if (!db_execute(segment->db,
                        "INSERT INTO tiles (job, chain, first_draw, first_column, n_draws, "
                        "scratch, doubles) VALUES ($1, $2, $3, $4, $5, $6, $7)",
                        DB_ARGS(DB_INT(segment->job_key), DB_INT(segment->chain),
                                DB_INT(segment->draws.first), DB_INT(column), DB_INT(n),
                                DB_INT(scratch),
                                DB_BLOB(segment->tile, width * n * sizeof(double))),
                        error))
            return false;
    }
    return true;
}

bool tiles_put(Db *db, int64_t job_key, size_t chain, const JobLayout *layout,
               const DrawBlock *block, bool with_scratch, Error *error) {
    double tile[MAX(TILE_VALUES, SEGMENT_DRAWS)];
    Segment segment = {db, job_key, chain, layout->n_stats + layout->n_outputs, .tile = tile};
    for (size_t done = 0; done < block->count; done += SEGMENT_DRAWS) {
        segment.draws = (DrawBlock){.first = block->first + done,
                                    .count = MIN(block->count - done, (size_t)SEGMENT_DRAWS),
                                    .rows = block->rows + done * segment.row_size};
        for (size_t column = 0, end; column < segment.row_size; column = end) {
            bool scratch;
            end = run_end(layout, column, &scratch);
            if ((with_scratch || !scratch) && !put_run(&segment, column, end, scratch, error))
                return false;
        }
    }
    return true;
}

typedef struct {
    uint64_t *counts;
    size_t n_chains;
} CountQuery;

static bool take_count(void *context, DbRow *row, Error *error) {
    (void)error;
    CountQuery *query = context;
    size_t chain = (size_t)db_int(row, 0);
    if (chain < query->n_chains)
        query->counts[chain] = (uint64_t)db_int(row, 1);
    return true;
}

bool store_count_draws(Store *store, int64_t job_key, size_t n_chains, uint64_t *counts,
                       Error *error) {
    memset(counts, 0, n_chains * sizeof *counts);
    return store_query(store, "SELECT chain, n_draws FROM chains WHERE job = $1",
                       DB_ARGS(DB_INT(job_key)), take_count, &(CountQuery){counts, n_chains},
                       error) &&
           store_check_kept(store, job_key, error);
}

typedef struct {
    size_t column, place; /* where it is stored, and where it was asked for */
} Wanted;

struct DrawReader {
    Store *store;
    DrawRange range; /* what is left of it */
    Wanted *wanted;  /* by column, so that each tile is fetched once */
    double *buffer;
    size_t buffer_rows;

    /* The reading of one segment: place p of row r goes to values[p * across + r * down]. */
    double *values;
    size_t across, down, room, n_rows, n_found;
    uint64_t segment_first, segment_draws; /* of the last tile seen */
};

static int compare_wanted(const void *left, const void *right) {
    size_t a = ((const Wanted *)left)->column, b = ((const Wanted *)right)->column;
    return (a > b) - (a < b);
}

DrawReader *draw_reader_new(Store *store, const DrawRange *range, Error *error) {
    DrawReader *reader = calloc(1, sizeof *reader);
    Wanted *wanted = calloc(range->n_columns + 1, sizeof *wanted);
    if (!reader || !wanted) {
        free(reader);
        free(wanted);
        out_of_memory(error);
        return NULL;
    }
    bool is_sorted = true;
    for (size_t i = 0; i < range->n_columns; i++) {
        wanted[i] = (Wanted){range->columns[i], i};
        is_sorted &= i == 0 || range->columns[i - 1] <= range->columns[i];
    }
    if (!is_sorted)
        qsort(wanted, range->n_columns, sizeof *wanted, compare_wanted);
    *reader = (DrawReader){.store = store, .range = *range, .wanted = wanted};
    return reader;
}

void draw_reader_free(DrawReader *reader) {
    if (!reader)
        return;
    free(reader->wanted);
    free(reader->buffer);
    free(reader);
}

static size_t chunk_rows(size_t n_columns, uint64_t count) {
    size_t row_bytes = MAX(n_columns, (size_t)1) * sizeof(double);
    size_t rows = MIN(MAX(CHUNK_BYTES / row_bytes, CHUNK_LEAST_ROWS), CHUNK_MOST_BYTES / row_bytes);
    return MAX(MIN(MIN(rows, SEGMENT_DRAWS), count), 1);
}

size_t draw_reader_memory(size_t n_columns, uint64_t count) {
    return n_columns * (sizeof(Wanted) + chunk_rows(n_columns, count) * sizeof(double));
}

static bool take_tile(void *context, DbRow *row, Error *error) {
    (void)error;
    DrawReader *reader = context;
    const DrawRange *range = &reader->range;
    reader->segment_first = (uint64_t)db_int(row, 0);
    reader->segment_draws = (uint64_t)db_int(row, 1);
    uint64_t skipped = range->first - reader->segment_first;
    if (skipped >= reader->segment_draws)
        return true;
    uint64_t in_segment = (reader->segment_draws - 1 - skipped) / range->step + 1;
    size_t n_rows = reader->n_rows = MIN(MIN(in_segment, range->count), reader->room);
    size_t first_column = (size_t)db_int(row, 2), size, down = reader->down;
    const char *tile = db_blob(row, 3, &size);
    size_t column_bytes = reader->segment_draws * sizeof(double), width = size / column_bytes;
    size_t step_bytes = range->step * sizeof(double);
    for (; reader->n_found < range->n_columns; reader->n_found++) {
        Wanted wanted = reader->wanted[reader->n_found];
        if (wanted.column - first_column >= width)
            break;
        /* The tile need not be aligned. */
        const char *from =
            tile + (wanted.column - first_column) * column_bytes + skipped * sizeof(double);
        double *to = reader->values + wanted.place * reader->across;
        if (range->step == 1 && down == 1)
            memcpy(to, from, n_rows * sizeof *to);
        else
            for (size_t r = 0; r < n_rows; r++)
                memcpy(to + r * down, from + r * step_bytes, sizeof *to);
    }
    return true;
}

/* Columns that follow on from a tile begin the next ones, which a scan finds sooner than seeks. */
static bool read_adjoining(DrawReader *reader, Db *db, Error *error) {
    const DrawRange *range = &reader->range;
    const Wanted *wanted = reader->wanted;
    size_t first = reader->n_found, end = first;
    while (end < MIN(range->n_columns, first + SCAN_COLUMNS) &&
           wanted[end].column == wanted[end - 1].column + 1)
        end++;
    return end == first ||
           db_query(db,
                    "SELECT first_draw, n_draws, first_column, doubles FROM tiles "
                    "WHERE job = $1 AND chain = $2 AND first_draw = $3 "
                    "AND first_column BETWEEN $4 AND $5 ORDER BY first_column",
                    DB_ARGS(DB_INT(range->job_key), DB_INT(range->chain),
                            DB_INT(reader->segment_first), DB_INT(wanted[first].column),
                            DB_INT(wanted[end - 1].column)),
                    take_tile, reader, error);
}

/* Reads the part of the range that lies in its first segment. Asking for a draw that starts no
 * segment finds the last tile of its segment, and so tells where that starts. */
static bool read_segment(DrawReader *reader, Db *db, Error *error) {
    DrawRange *range = &reader->range;
    bool is_known = range->first - reader->segment_first < reader->segment_draws;
    uint64_t start = is_known ? reader->segment_first : range->first;
    /* A job that keeps no columns has no tiles, but its draws can still be counted out. */
    reader->n_rows = MIN(range->count, reader->room);
    for (reader->n_found = 0; reader->n_found < range->n_columns; start = reader->segment_first) {
        size_t before = reader->n_found;
        reader->segment_draws = 0;
        if (!db_query(db,
                      "SELECT first_draw, n_draws, first_column, doubles FROM tiles "
                      "WHERE job = $1 AND chain = $2 AND (first_draw, first_column) <= ($3, $4) "
                      "ORDER BY first_draw DESC, first_column DESC LIMIT 1",
                      DB_ARGS(DB_INT(range->job_key), DB_INT(range->chain), DB_INT(start),
                              DB_INT(reader->wanted[before].column)),
                      take_tile, reader, error))
            return false;
        if (range->first - reader->segment_first >= reader->segment_draws ||
            (reader->n_found == before && start == reader->segment_first))
            return error_set(error, ERROR_NOT_FOUND, "these draws are no longer stored");
        if (reader->n_found > before && !read_adjoining(reader, db, error))
            return false;
    }
    range->first += reader->n_rows * range->step;
    range->count -= reader->n_rows;
    reader->room -= reader->n_rows;
    reader->values += reader->n_rows * reader->down;
    return true;
}

/* Goes on while another segment like the last would fit whole. */
static bool read_chunk(void *context, Db *db, Error *error) {
    DrawReader *reader = context;
    do {
        if (!read_segment(reader, db, error))
            return false;
    } while (reader->range.count > 0 && reader->room >= reader->n_rows);
    return true;
}

bool draw_reader_next(DrawReader *reader, DrawChunk *chunk, Error *error) {
    *chunk = (DrawChunk){0};
    size_t width = reader->range.n_columns;
    if (reader->range.count == 0)
        return true;
    if (!reader->buffer) {
        reader->buffer_rows = chunk_rows(width, reader->range.count);
        if (!(reader->buffer = malloc((reader->buffer_rows * width + 1) * sizeof(double))))
            return out_of_memory(error);
    }
    reader->values = reader->buffer;
    reader->room = reader->buffer_rows;
    reader->across = 1;
    reader->down = width;
    if (!store_read(reader->store, read_chunk, reader, error))
        return false;
    *chunk = (DrawChunk){reader->buffer, reader->buffer_rows - reader->room};
    return true;
}

static bool read_whole_range(void *context, Db *db, Error *error) {
    DrawReader *reader = context;
    while (reader->range.count > 0)
        if (!read_segment(reader, db, error))
            return false;
    return true;
}

SeriesSet *store_read_columns(Store *store, int64_t job_key, const uint64_t *counts,
                              size_t n_chains, const size_t *columns, size_t n_columns,
                              Arena *arena, Error *error) {
    DrawRange range = {.job_key = job_key, .columns = columns, .n_columns = n_columns, .step = 1};
    DrawReader *reader = draw_reader_new(store, &range, error);
    SeriesSet *sets = ARENA_NEW(arena, SeriesSet, n_columns + 1);
    Series *series = ARENA_NEW(arena, Series, n_columns * n_chains + 1);
    bool ok = reader && ((sets && series) || out_of_memory(error));
    for (size_t c = 0; ok && c < n_chains; c++) {
        double *values =
            arena_alloc(arena, n_columns + !n_columns, (counts[c] + 1) * sizeof(double));
        if (!values) {
            ok = error_set(error, ERROR_LIMIT, "these draws do not fit in the memory allowed");
            break;
        }
        for (size_t i = 0; i < n_columns; i++)
            series[i * n_chains + c] = (Series){values + i * counts[c], counts[c]};
        reader->range.chain = c;
        reader->range.first = reader->segment_draws = 0;
        reader->range.count = reader->across = reader->room = counts[c];
        reader->down = 1;
        reader->values = values;
        ok = store_read(store, read_whole_range, reader, error);
    }
    for (size_t i = 0; ok && i < n_columns; i++)
        sets[i] = (SeriesSet){series + i * n_chains, n_chains};
    draw_reader_free(reader);
    return ok ? sets : NULL;
}
