/* What only a shared database has. */
#pragma once

#include "db/db.h"

/* A number below 2^63 that changes with every commit, by whomever. */
bool db_version(Db *, uint64_t *version, Error *);

/* Tries to free the rows that a paused daemon has locked. Call it outside a transaction. */
void db_evict_stalled(Db *);

/* Notices are short texts between daemons. Only those that listen at that moment hear one, the
 * sender among them. */
enum { DB_NOTICE_BYTES = 7900 };

bool db_notify(Db *, const char *notice, Error *);

/* Gives a connection over to listening. After any failure, close it and open another. */
bool db_listen(Db *, Error *);
/* Readable when notices may have come. */
int db_socket(Db *);
/* Passes on those that have, without waiting. `hear` may change the text. */
bool db_take_notices(Db *, void (*hear)(void *context, char *notice), void *context, Error *);
