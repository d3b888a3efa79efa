#include "spec/fields.h"

#include "util/names.h"

const cJSON *field_member(const cJSON *object, const char *key) {
    const cJSON *member = cJSON_GetObjectItemCaseSensitive(object, key);
    return cJSON_IsNull(member) ? NULL : member;
}

static const char *field_kind(const cJSON *node) {
    return cJSON_IsNull(node)     ? "null"
           : cJSON_IsBool(node)   ? "true or false"
           : cJSON_IsNumber(node) ? "a number"
           : cJSON_IsString(node) ? "a string"
           : cJSON_IsObject(node) ? "an object"
                                  : "a list";
}

bool field_mismatch(const cJSON *node, const char *field, const char *wanted, Error *error) {
    error_set(error, ERROR_INVALID, "%s must be %s, but is %s", *field ? field : "the body", wanted,
              field_kind(node));
    return error_at_field(error, "%s", field);
}

static const cJSON *unbox(const cJSON *node) {
    return cJSON_IsArray(node) && node->child && !node->child->next ? node->child : node;
}

const char *field_text(const cJSON *node) {
    return cJSON_GetStringValue(unbox(node));
}

bool field_number(const cJSON *node, const char *field, double *number, Error *error) {
    size_t count;
    const double *packed = document_packed(node, &count);
    if (packed && count == 1)
        *number = packed[0];
    else if (cJSON_IsNumber(node))
        *number = node->valuedouble;
    else
        return field_mismatch(node, field, "a number", error);
    return true;
}

bool field_bool(const cJSON *node, const char *field, bool *value, Error *error) {
    *value = cJSON_IsTrue(unbox(node));
    return cJSON_IsBool(unbox(node)) || field_mismatch(node, field, "true or false", error);
}

bool field_object(const cJSON *node, const char *field, Error *error) {
    return cJSON_IsObject(node) || (cJSON_IsArray(node) && !node->child) ||
           field_mismatch(node, field, "an object", error);
}

bool field_check_keys(const cJSON *object, const char *field, const char *const *known,
                      size_t count, Error *error) {
    for (const cJSON *member = object->child; member; member = member->next) {
        if (names_find(known, count, member->string) == count) {
            names_unknown(known, count, member->string, "key", error);
            return error_at_field(error, "%s%s%s", field, *field ? "." : "", member->string);
        }
    }
    return true;
}

bool field_names(Arena *arena, const cJSON *node, const char *field, Names *names, Error *error) {
    bool is_list = cJSON_IsArray(node);
    size_t count = is_list ? (size_t)cJSON_GetArraySize(node) : 1;
    const char **items = ARENA_NEW(arena, const char *, count);
    if (!items)
        return out_of_memory(error);
    const cJSON *name = is_list ? node->child : node;
    for (size_t i = 0; i < count; i++, name = name->next) {
        if (!(items[i] = cJSON_GetStringValue(name))) {
            error_set(error, ERROR_INVALID, "%s must be a string or a list of strings", field);
            return error_at_field(error, "%s", field);
        }
    }
    *names = (Names){items, count};
    return true;
}
