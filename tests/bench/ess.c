/* Gives a peer's draws the daemon's own diagnostics. It reads raw doubles, shaped (column, chain,
 * draw), and prints each column's bulk ESS, tail ESS and R-hat. */
#include "diag/summary.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    if (argc != 3)
        errx(2, "usage: ess CHAINS DRAWS");
    size_t n_chains = strtoul(argv[1], NULL, 10), n_draws = strtoul(argv[2], NULL, 10);
    double *values = calloc(n_chains * n_draws, sizeof *values);
    Series *chains = calloc(n_chains, sizeof *chains);
    Summarizer *summarizer = summarizer_new();
    if (!values || !chains || !summarizer)
        errx(1, "out of memory");
    for (size_t c = 0; c < n_chains; c++)
        chains[c] = (Series){values + c * n_draws, n_draws};

    while (fread(values, n_chains * n_draws * sizeof *values, 1, stdin) == 1) {
        ColumnSummary summary;
        Error error;
        SeriesSet draws = {chains, n_chains};
        if (!summarize_column(summarizer, draws, NULL, 0, &summary, NULL, &error))
            errx(1, "%s", error.message);
        printf("%g %g %g\n", summary.ess_bulk, summary.ess_tail, summary.rhat);
    }
    summarizer_free(summarizer);
    free(chains);
    free(values);
    return 0;
}
