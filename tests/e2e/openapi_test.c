/* Holds schema/openapi.json to the real routes, replies and sampler settings. */
#include "api/routes.h"
#include "mcmc/sampler.h"
#include "support/suite.h"

#include <ctype.h>

static const cJSON *document;

static const cJSON *member(const cJSON *object, const char *key) {
    return cJSON_GetObjectItemCaseSensitive(object, key);
}

/* References all have the form "#/components/GROUP/NAME". */
static const cJSON *resolve(const cJSON *node) {
    const char *reference = cJSON_GetStringValue(member(node, "$ref"));
    char group[32], name[64];
    if (!reference)
        return node;
    assert_int_equal(sscanf(reference, "#/components/%31[^/]/%63s", group, name), 2);
    node = member(member(member(document, "components"), group), name);
    assert_non_null(node);
    return node;
}

static bool has_type(const cJSON *value, const cJSON *type) {
    if (cJSON_IsArray(type))
        return has_type(value, type->child) || has_type(value, type->child->next);
    const char *actual = cJSON_IsNull(value)     ? "null"
                         : cJSON_IsBool(value)   ? "boolean"
                         : cJSON_IsString(value) ? "string"
                         : cJSON_IsArray(value)  ? "array"
                         : cJSON_IsObject(value) ? "object"
                                                 : "number";
    if (strcmp(type->valuestring, "integer") == 0)
        return cJSON_IsNumber(value) && value->valuedouble == floor(value->valuedouble);
    return strcmp(type->valuestring, actual) == 0;
}

/* NULL if the value fits; or else the name of a member that does not. */
static const char *misfit(const cJSON *value, const cJSON *schema, const char *name) {
    schema = resolve(schema);
    const cJSON *item;
    bool any = !member(schema, "anyOf") && !member(schema, "enum");
    cJSON_ArrayForEach (item, member(schema, "anyOf"))
        any |= !misfit(value, item, name);
    cJSON_ArrayForEach (item, member(schema, "enum"))
        any |= cJSON_Compare(value, item, true);
    const cJSON *type = member(schema, "type");
    if (!any || cJSON_IsFalse(schema) || (type && !has_type(value, type)))
        return name;
    cJSON_ArrayForEach (item, member(schema, "required")) {
        if (!member(value, item->valuestring))
            return item->valuestring;
    }
    cJSON_ArrayForEach (item, value) {
        const cJSON *inner = item->string ? member(member(schema, "properties"), item->string)
                                          : member(schema, "items");
        inner = inner ? inner : member(schema, "additionalProperties");
        const char *found = inner ? misfit(item, inner, item->string ? item->string : name) : NULL;
        if (found)
            return found;
    }
    return NULL;
}

static const cJSON *operation_of(const Route *route) {
    char method[8] = "";
    for (size_t i = 0; route->method[i]; i++)
        method[i] = (char)tolower((unsigned char)route->method[i]);
    const cJSON *operation = member(member(member(document, "paths"), route->path), method);
    if (!operation)
        fail_msg("%s %s is not described", route->method, route->path);
    return operation;
}

static void check_parameters(const Route *route) {
    const cJSON *item;
    size_t described = 0, real = 0;
    while (route->parameters && route->parameters[real])
        real++;
    cJSON_ArrayForEach (item, member(operation_of(route), "parameters")) {
        const cJSON *parameter = resolve(item);
        if (strcmp(member(parameter, "in")->valuestring, "query") != 0)
            continue;
        bool found = false;
        for (size_t i = 0; i < real; i++)
            found |= strcmp(route->parameters[i], member(parameter, "name")->valuestring) == 0;
        assert_true(found);
        described++;
    }
    assert_int_equal(described, real);
}

static void routes_and_operations_are_the_same(void **state) {
    size_t n_routes, n_operations = 0;
    const Route *routes = api_routes(&n_routes);
    for (const Route *route = routes; route < routes + n_routes; route++) {
        check_parameters(route);
        assert_int_equal(route->open, member(operation_of(route), "security") != NULL);
    }
    const cJSON *path;
    cJSON_ArrayForEach (path, member(document, "paths"))
        n_operations += (size_t)cJSON_GetArraySize(path);
    assert_int_equal(n_operations, n_routes);
    assert_string_equal(member(member(document, "info"), "version")->valuestring,
                        reply_string(daemon_get(*state, "/healthz"), "version"));
}

static int check_reply(Daemon *daemon, const Route *route, const char *id, const char *body) {
    const char *hole = strstr(route->path, "{id}");
    const char *path = hole ? daemon_printf(daemon, "%.*s%s%s", (int)(hole - route->path),
                                            route->path, id, hole + strlen("{id}"))
                            : route->path;
    if (strstr(path, "/query"))
        path = daemon_printf(daemon, "%s?expr=x", path);
    if (strstr(path, "/loo"))
        path = daemon_printf(daemon, "%s?variable=x", path);
    if (strstr(path, "/compare"))
        path = daemon_printf(daemon, "%s?variable=x&jobs=%s,%s", path, id,
                             daemon_fit_id(daemon, SMALL_JOB "}"));
    const Reply *reply = daemon_call(daemon, (Call){route->method, path, NULL, body, 0});
    const char *status =
        reply->status < 400 ? daemon_printf(daemon, "%d", reply->status) : "default";
    const cJSON *response = resolve(member(member(operation_of(route), "responses"), status));
    assert_non_null(response);
    char type[128];
    if (!reply_header(reply, "Content-Type", type, sizeof type)) {
        assert_null(member(response, "content"));
        return reply->status;
    }
    type[strcspn(type, ";")] = '\0';
    const cJSON *schema = member(member(member(response, "content"), type), "schema");
    assert_non_null(schema);
    const char *found = reply->json ? misfit(reply->json, schema, "the reply") : NULL;
    if (found)
        fail_msg("%s %s: %s does not fit: %.900s", route->method, path, found, reply->body);
    return reply->status;
}

static void every_route_answers_as_described(void **state) {
    Daemon *daemon = *state;
    const char *jobs[] = {
        "{" TINY_JOB ", 'init': 'map', 'sampler': {'method': 'hmc', 'check_gradient': true}}",
        "{" TINY_JOB ", 'init': {'x': 1}, 'save': ['x'], 'sampler': {'method': 'mh'}}",
        "{" TINY_JOB ", 'data': {'sd': 2}, 'label': 'a', 'timeout_s': 50, 'ttl_s': 500, "
        "'until': {'ess': 10}}"};
    const char *failing = daemon_json(daemon, "{'model': {'stan': 'parameters { real a; } "
                                              "model { reject(1); }'}}");
    size_t n_routes;
    const Route *routes = api_routes(&n_routes);
    for (const Route *route = routes; route < routes + n_routes; route++) {
        bool is_model = strstr(route->path, "models"), is_density = strstr(route->path, "density");
        for (size_t i = 0; i < COUNT_OF(jobs); i++) {
            const char *body = daemon_json(daemon, "%s", jobs[i]);
            if (strstr(route->path, "loo") || strstr(route->path, "compare"))
                body = daemon_json(daemon, SMALL_JOB "}");
            const char *id = is_model ? "beta" : reply_string(daemon_fit(daemon, body), "id");
            if (is_model)
                body = daemon_json(daemon, "{'stan': 'parameters { real a; }'}");
            if (strstr(route->path, "/web/"))
                id = "main.js";
            if (strstr(route->path, "extend"))
                body = "{\"draws\": 5}";
            if (strstr(route->path, "predict"))
                body = "{}";
            if (strstr(route->path, "batches")) {
                body = daemon_printf(daemon, "{\"items\": [{\"key\": \"a\"}], %s", body + 1);
                id = reply_string(daemon_post(daemon, body, "/v1/batches"), "id");
            }
            if (is_density)
                body = daemon_json(daemon, "{'model': {'name': 'beta'}, 'points': [[0], [NaN]]}");
            assert_in_range(check_reply(daemon, route, id, *route->method == 'P' ? body : NULL),
                            200, 204);
        }
        const Reply *failed = daemon_await(daemon, daemon_submit(daemon, failing));
        check_reply(daemon, route, reply_string(failed, "id"), NULL);
    }
}

static void check_options(const OptionTable *table, const cJSON *schema) {
    for (const Option *option = table->options; option < table->options + table->count; option++) {
        const cJSON *property = member(member(schema, "properties"), option->name);
        if (!property)
            fail_msg("the setting %s is not described", option->name);
        if (option->fields)
            check_options(option->fields, property);
        assert_int_equal(cJSON_GetArraySize(member(property, "enum")), option->n_choices);
        for (size_t i = 0; i < option->n_choices; i++) {
            cJSON name = {.type = cJSON_String, .valuestring = (char *)option->choices[i].name};
            assert_null(misfit(&name, property, option->name));
            if (option->choices[i].variant)
                check_options(option->choices[i].variant, schema);
        }
    }
}

static void every_sampler_setting_is_described(void **state) {
    (void)state;
    const cJSON *schema = member(member(member(document, "components"), "schemas"), "Sampler");
    check_options(&sampler_options, schema);
    cJSON *wrong = cJSON_Parse("{\"proposal\": {\"sigma\": \"wide\"}}");
    assert_string_equal(misfit(wrong, schema, ""), "sigma");
    cJSON_Delete(wrong);
}

static int setup(void **state) {
    daemon_setup(state);
    document = expect_status(daemon_get(*state, "/openapi.json"), 200)->json;
    return 0;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(routes_and_operations_are_the_same),
        cmocka_unit_test(every_route_answers_as_described),
        cmocka_unit_test(every_sampler_setting_is_described),
    };
    return cmocka_run_group_tests(tests, setup, daemon_teardown);
}
