#include "util/names.h"

#include "base/suggest.h"

#include <string.h>

enum { MOST_LISTED = 24 };

int names_compare(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

size_t names_find(const char *const *names, size_t count, const char *word) {
    size_t place = 0;
    while (place < count && strcmp(names[place], word) != 0)
        place++;
    return place;
}

bool names_unknown(const char *const *names, size_t count, const char *word, const char *what,
                   Error *error) {
    error_set(error, ERROR_INVALID, "unknown %s '%.100s'", what, word);
    Suggestion suggestion = {.word = word};
    for (size_t i = 0; i < count; i++)
        suggestion_offer(&suggestion, names[i]);
    if (suggestion.best)
        return error_append(error, "; did you mean '%s'?", suggestion.best);
    for (size_t i = 0; i < MIN(count, MOST_LISTED); i++)
        error_append(error, "%s%s", i == 0 ? "; the choices are " : ", ", names[i]);
    return error_append(error, "%s",
                        count == 0            ? "; there are none here"
                        : count > MOST_LISTED ? ", ..."
                                              : "");
}
