#include "base/suggest.h"

#include "base/macros.h"

#include <ctype.h>
#include <string.h>

enum { LONGEST_WORD = 64 };

static int same_letter(char a, char b) {
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Insertions, deletions, substitutions and swaps of neighbours, ignoring case. */
static size_t edit_distance(const char *a, size_t m, const char *b, size_t n) {
    unsigned char d[LONGEST_WORD + 1][LONGEST_WORD + 1];
    for (size_t i = 0; i <= m; i++) {
        for (size_t j = 0; j <= n; j++) {
            int best = (int)MAX(i, j);
            if (i > 0 && j > 0) {
                best = d[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]);
                best = MIN(best, MIN(d[i - 1][j], d[i][j - 1]) + 1);
            }
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                best = MIN(best, d[i - 2][j - 2] + 1);
            d[i][j] = (unsigned char)best;
        }
    }
    return d[m][n];
}

void suggestion_offer(Suggestion *suggestion, const char *known) {
    size_t m = strlen(suggestion->word), n = strlen(known);
    if (m > LONGEST_WORD || n > LONGEST_WORD)
        return;
    size_t distance = edit_distance(suggestion->word, m, known, n);
    if (distance <= (MAX(m, n) + 1) / 3 && (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = known;
        suggestion->distance = distance;
    }
}
