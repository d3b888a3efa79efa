/* Replies to recent requests, kept so that polls of what has not changed cost only a copy. */
#pragma once

#include "http/request.h"

/* Names a reply. Zeroed means that it is not to be kept. */
typedef struct {
    Text address; /* the route, id and query */
    uint64_t version;
} ReplyKey;

/* A fixed number of replies of limited size. Thread-safe. */
typedef struct Recent Recent;

Recent *recent_new(void);
void recent_free(Recent *);

/* Sets the content type and adds the body, if that reply is still kept. */
bool recent_find(Recent *, const ReplyKey *, Response *);
/* Keeps only a plain 200, whose content type must be a literal. */
void recent_keep(Recent *, const ReplyKey *, const Response *);
