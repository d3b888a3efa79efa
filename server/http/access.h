/* Who may use the daemon. */
#pragma once

#include "http/request.h"

/* Keeps other sites' pages out: refuses a foreign Origin and, where there is no token to stop a
 * page whose name was rebound to this machine, a foreign Host. */
bool access_check_site(const Request *, bool has_token, Error *);

/* Compares in constant time. */
bool access_check_token(const Request *, const char *token, Error *);
