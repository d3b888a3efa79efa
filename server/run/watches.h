/* Clients that wait for a job. A watch fires once: on its event, its deadline or shutdown. Watches
 * are fired with no lock held. Thread-safe. */
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

/* As a watch's `seen`: history never fires it. */
#define WATCH_END_ONLY (UINT64_MAX - 1)

typedef struct Watches Watches;

Watches *watches_new(Error *);
/* Fires all, and from now on each one as it is added. */
void watches_stop(Watches *);
void watches_free(Watches *);

/* `seen` is the rows of history that the client has. Returns a ticket. */
uint64_t watches_add(Watches *, const char *id, uint64_t seen, double seconds, void (*wake)(void *),
                     void *context);
/* Fires one watch, unless it has fired. */
void watches_fire(Watches *, uint64_t ticket);
void watches_note_history(Watches *, const char *id, uint64_t n_rows);
void watches_note_end(Watches *, const char *id);
/* The same for an end that may be undone: it spares the watches that came after that ticket. */
void watches_note_past_end(Watches *, const char *id, uint64_t newest_ticket);
/* The ticket of a job's newest watch, or 0. */
uint64_t watches_newest(Watches *, const char *id);
size_t watches_count(Watches *);
