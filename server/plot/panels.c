#include "plot/panels.h"

void panels_note_nonfinite(Figure *figure, const char *name, SeriesSet draws) {
    size_t count = 0;
    for (size_t c = 0; c < draws.n_chains; c++) {
        for (size_t i = 0; i < draws.chains[c].count; i++)
            count += !isfinite(draws.chains[c].values[i]);
    }
    if (count > 0)
        figure_note(figure, "%s is NaN or infinite in %.3g%% of draws, which are left out.", name,
                    100 * (double)count / (double)series_total(draws));
}

bool panels_write(Text *out, Figure *figure, const Plot *plot, Keep keep, PanelWriter *write,
                  Error *error) {
    bool ok = true;
    for (size_t v = 0; ok && v < plot->n_variables; v++) {
        ArenaMark mark = arena_mark(plot->arena);
        SeriesSet draws;
        ok = plot->read(plot, v, keep, &draws, error) && write(figure, plot, v, draws, error);
        if (ok)
            panels_note_nonfinite(figure, plot->names[v], draws);
        arena_release(plot->arena, mark);
    }
    figure_finish(figure, out);
    return ok;
}

bool pool_sort(SeriesSet draws, Arena *arena, Pool *pool, Error *error) {
    size_t room = series_total(draws) + 1;
    double *values = ARENA_NEW(arena, double, room);
    *pool = (Pool){.order = {ARENA_NEW(arena, double, room), ARENA_NEW(arena, uint64_t, room),
                             ARENA_NEW(arena, uint64_t, room)},
                   .chain_of = ARENA_NEW(arena, uint32_t, room)};
    if (!values || !pool->order.values || !pool->order.items || !pool->order.scratch ||
        !pool->chain_of)
        return out_of_memory(error);
    for (size_t c = 0; c < draws.n_chains; c++) {
        for (size_t i = 0; i < draws.chains[c].count; i++) {
            values[pool->count] = draws.chains[c].values[i];
            pool->chain_of[pool->count] = (uint32_t)c;
            pool->count += isfinite(values[pool->count]) != 0;
        }
    }
    Range range = range_of(draws);
    if (pool->count > 0)
        order_sort(values, pool->count, range.low, range.high, pool->order);
    return true;
}
