/* Open connections and their deadlines. libmicrohttpd's timeout counts only silence, so a byte a
 * second would defeat it; a thread here shuts the sockets of clients that fall behind. Thread-safe.
 */
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

typedef struct Clients Clients;
typedef struct Client Client;

Clients *clients_new(double timeout_s, size_t limit, Error *);
/* After every client has been closed. */
void clients_free(Clients *);
size_t clients_count(Clients *);
uint64_t clients_dropped(Clients *);

/* Starts as client_expect(0). NULL if memory runs out. */
Client *client_open(Clients *, int socket);
/* Before the socket is closed. */
void client_close(Client *);

/* Whether there were `limit` others when it came. */
bool client_is_excess(const Client *);
bool client_is_connected(const Client *);

/* Gives it the timeout from now, and the time that these bytes take at the slowest rate allowed. */
void client_expect(Client *, size_t bytes);
/* Adds the time that these bytes have earned, up to the timeout from now: a quick start must not
 * buy the right to trickle. */
void client_credit(Client *, size_t bytes);
/* No deadline: the wait is the daemon's. */
void client_excuse(Client *);

/* For a body that only the connection's end delimits: if that comes early, it must be a reset. */
void client_end_by_reset(Client *, bool by_reset);
/* Ends the connection now. */
void client_break_off(Client *);

/* Keeps discarding what it sends for a while after it is closed. Otherwise a client that is refused
 * in mid-upload gets a reset, and never reads why. */
void client_linger(Client *);
