/* What the HTTP API needs of the daemon. */
#pragma once

#include "api/routes.h"
#include "http/server.h"
#include "run/runner.h"

#define MCMCD_VERSION "0.2.0"

/* Each request's `app`. Fixed once the server has started. */
typedef struct {
    Runner *runner;
    Store *store;
    HttpServer *http;
    SpecLimits limits; /* `model` comes with each task */
    double request_timeout_s;
} App;
