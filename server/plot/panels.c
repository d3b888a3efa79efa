#include "plot/panels.h"

void panels_note_nonfinite(Figure *figure, const char *name, SeriesSet draws) {
    size_t count = series_total(draws) - select_span(draws).count;
    if (count > 0)
        figure_note(figure, "%s is NaN or infinite in %.3g%% of draws, which are left out.", name,
                    100 * (double)count / (double)series_total(draws));
}

bool panels_write(Text *out, Figure *figure, const Plot *plot, PanelWriter *write, Error *error) {
    bool ok = true;
    for (size_t v = 0; ok && v < plot->n_variables; v++) {
        ArenaMark mark = arena_mark(plot->arena);
        SeriesSet draws;
        ok = plot->read(plot, v, &draws, error) && write(figure, plot, v, draws, error);
        if (ok)
            panels_note_nonfinite(figure, plot->names[v], draws);
        arena_release(plot->arena, mark);
    }
    figure_finish(figure, out);
    return ok;
}

bool panels_select(const Plot *plot, SeriesSet draws, Span span, const size_t *places, size_t count,
                   double *values, Error *error) {
    ArenaMark mark = arena_mark(plot->arena);
    void *scratch = arena_alloc(plot->arena, span.count, SELECT_BYTES_PER_DRAW);
    if (!scratch)
        return error_set(error, ERROR_LIMIT, "these draws do not fit in the memory allowed");
    select_places(draws, span, places, count, values, scratch);
    arena_release(plot->arena, mark);
    return true;
}
