#include "api/handlers.h"
#include "base/embed.h"

EMBED(openapi_text, "schema/openapi.json");

bool service_openapi(Request *request, Error *error) {
    (void)error;
    text_add(&request->response.body, openapi_text);
    return true;
}
