/* Short texts between the daemons on a shared database. Only those that listen at that moment hear
 * one, the sender among them. */
#pragma once

#include "db/db.h"

enum { DB_NOTICE_BYTES = 7900 };

bool db_notify(Db *, const char *notice, Error *);

/* Gives a connection over to listening. After any failure, close it and open another. */
bool db_listen(Db *, Error *);
/* Readable when notices may have come. */
int db_socket(Db *);
/* Passes on those that have, without waiting. `hear` may change the text. */
bool db_take_notices(Db *, void (*hear)(void *context, char *notice), void *context, Error *);
