#include "api/plot_draws.h"

#include "store/draws.h"
#include "util/names.h"

#include <math.h>

/* Keeps the lowest and the highest of every `group` values, as a pair. */
static void keep_extremes(double *kept, uint64_t place, uint64_t group, double value) {
    double *pair = kept + 2 * (place / group);
    if (place % group == 0)
        pair[0] = pair[1] = NAN;
    if (isfinite(value)) {
        pair[0] = fmin(pair[0], value);
        pair[1] = fmax(pair[1], value);
    }
}

static bool read_chain(const Plot *plot, size_t column, size_t chain, Keep keep, Series *series,
                       Error *error) {
    const PlotJob *source = plot->context;
    const App *app = source->request->app;
    uint64_t all = source->counts[chain], group = 2 * plot->stride;
    bool in_pairs = keep == KEEP_EXTREMES && plot->stride > 1;
    uint64_t count =
        in_pairs ? (all + group - 1) / group * 2 : (all + plot->stride - 1) / plot->stride;
    DrawRange range = {.job_key = source->job.key,
                       .chain = chain,
                       .columns = &column,
                       .n_columns = 1,
                       .first = keep == KEEP_LATEST ? all - count : 0,
                       .count = in_pairs ? all : count,
                       .step = keep == KEEP_SPACED ? plot->stride : 1};
    double *kept = ARENA_NEW(plot->arena, double, count + 1);
    if (!kept)
        return out_of_memory(error);
    *series = (Series){kept, count};
    DrawReader *reader = draw_reader_new(app->store, &range, error);
    bool ok = reader != NULL;
    for (uint64_t place = 0; ok && place < range.count;) {
        DrawChunk chunk;
        ok = api_check_stop(source->limits, error) && draw_reader_next(reader, &chunk, error);
        for (size_t i = 0; ok && i < chunk.n_rows; i++, place++) {
            if (in_pairs)
                keep_extremes(kept, place, group, chunk.values[i]);
            else
                kept[place] = chunk.values[i];
        }
    }
    draw_reader_free(reader);
    return ok;
}

bool plot_read_draws(const Plot *plot, size_t variable, Keep keep, SeriesSet *draws, Error *error) {
    const PlotJob *source = plot->context;
    const JobLayout *layout = source->layout;
    *draws = (SeriesSet){0};
    size_t column = variable == PLOT_DIVERGENCES
                        ? names_find(layout->stat_names, layout->n_stats, "divergent__")
                        : source->columns.items[variable];
    if (variable == PLOT_DIVERGENCES && column == layout->n_stats)
        return true;
    Series *chains = ARENA_NEW(plot->arena, Series, plot->n_chains);
    if (!chains)
        return out_of_memory(error);
    for (size_t c = 0; c < plot->n_chains; c++) {
        if (!read_chain(plot, column, c, keep, &chains[c], error))
            return false;
    }
    *draws = (SeriesSet){chains, plot->n_chains};
    return true;
}
