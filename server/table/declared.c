#include "table/declared.h"

const Symbol *bare_variable(const Expr *expr) {
    return expr && expr->kind == EXPR_VARIABLE ? expr->symbol : NULL;
}

bool is_sized_by(const Declaration *declaration, const Symbol *size) {
    for (int d = 0; d < type_rank(declaration->symbol->type); d++)
        if (bare_variable(declaration->sizes[d]) == size)
            return true;
    return false;
}

bool takes_levels(const Declaration *declaration) {
    const Expr *lower = declaration->lower;
    return declaration->symbol->type.base == BASE_INT && lower && lower->kind == EXPR_NUMBER &&
           lower->number == 1;
}

const Symbol *level_count(const Declaration *declaration) {
    const Symbol *upper = bare_variable(declaration->upper);
    return takes_levels(declaration) && upper && type_is_scalar(upper->type) ? upper : NULL;
}
