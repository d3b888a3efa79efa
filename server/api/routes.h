/* The routes of the HTTP API. schema/openapi.json describes them. */
#pragma once

#include "http/request.h"

const Route *api_routes(size_t *count);
