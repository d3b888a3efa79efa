/* An Error as clients see it: an RFC 9457 problem object. */
#pragma once

#include "util/text.h"

/* The HTTP status for a kind of error. */
int problem_status(ErrorKind);

/* Sets the Error, and returns false. */
bool problem_shutting_down(Error *);

/* Writes {status, title, detail, code}, with field, line and column where the Error has them; or
 * null, for no Error. */
void problem_write(Text *, const char *key, const Error *);
