#include "base/option.h"

#include <math.h>
#include <string.h>

#include <cmocka.h>

typedef struct {
    int kind;
    double radius;
    OptionVector sides;
} Shape;

typedef struct {
    int64_t count;
    OptionMatrix turn;
    Shape shape;
} Scene;

static bool check_box(void *values, Error *error) {
    if (((Shape *)values)->sides.count == 2)
        return true;
    error_set(error, ERROR_INVALID, "a box has two sides");
    return error_at_field(error, "sides");
}

static const Option radius = {"radius",        OPTION_REAL, offsetof(Shape, radius),
                              .fallback = 0.5, .max = 1,    .above_min = true};
static const Option sides = {"sides", OPTION_VECTOR, offsetof(Shape, sides), .max = INFINITY,
                             .required = true};
static const OptionTable disc = {&radius, 1, sizeof(Shape), NULL};
static const OptionTable box = {&sides, 1, sizeof(Shape), check_box};
static const OptionChoice kinds[] = {{"disc", &disc, NULL}, {"rectangle", &box, NULL}};
static const Option kind = {"kind", OPTION_CHOICE, offsetof(Shape, kind), .choices = kinds,
                            .n_choices = 2};
static const OptionTable shape = {&kind, 1, sizeof(Shape), NULL};
static const Option options[] = {
    {"count", OPTION_INTEGER, offsetof(Scene, count), .fallback = 3},
    {"turn", OPTION_MATRIX, offsetof(Scene, turn), .fallback = 0},
    {"shape", OPTION_OBJECT, offsetof(Scene, shape), .fields = &shape},
};
static const OptionTable table = {options, COUNT_OF(options), sizeof(Scene), NULL};

static Error error;

static void assert_refused(bool accepted, const char *field, const char *words) {
    assert_false(accepted);
    assert_string_equal(error.field, field);
    assert_non_null(strstr(error.message, words));
}

static void defaults_reach_objects_and_variants(void **state) {
    (void)state;
    Scene scene = {0};
    option_defaults(&table, &scene);
    assert_true(scene.count == 3 && scene.shape.radius == 0.5);
    assert_ptr_equal(option_variant(&kind, &scene.shape), &disc);
    assert_false(option_is_set(&options[1], &scene));
    assert_true(option_check(&table, &scene, &error));
}

static void bad_values_name_their_place(void **state) {
    (void)state;
    Scene scene = {0};
    assert_refused(option_set_number(options, &scene, 2.5, &error), "count", "an integer");
    assert_refused(option_set_number(options, &scene, 1e300, &error), "count", "an integer");
    assert_refused(option_set_number(&radius, &scene.shape, 0, &error), "radius", "above 0");
    assert_refused(option_set_number(&radius, &scene.shape, NAN, &error), "radius", "finite");
    assert_true(option_set_number(&radius, &scene.shape, 1, &error));
    assert_refused(option_set_text(&kind, &scene.shape, "rectangel", &error), "kind",
                   "did you mean \"rectangle\"");
    OptionVector vector = {(double[]){1, -1}, 2};
    assert_refused(option_set_vector(&sides, &scene.shape, vector, &error), "sides[2]", "at least");
    OptionMatrix matrix = {(double[]){1, 2, INFINITY, 4}, 2, 2};
    assert_refused(option_set_matrix(&options[1], &scene, matrix, &error), "turn[2,1]", "finite");
}

static void checks_give_the_whole_path(void **state) {
    (void)state;
    Scene scene = {0};
    const double values[] = {1, 2};
    assert_true(option_set_text(&kind, &scene.shape, "rectangle", &error));
    assert_refused(option_check(&table, &scene, &error), "shape.sides", "required");
    assert_true(option_set_vector(&sides, &scene.shape, (OptionVector){values, 1}, &error));
    assert_refused(option_check(&table, &scene, &error), "shape.sides", "two sides");
    assert_true(option_set_vector(&sides, &scene.shape, (OptionVector){values, 2}, &error));
    assert_true(option_check(&table, &scene, &error));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(defaults_reach_objects_and_variants),
        cmocka_unit_test(bad_values_name_their_place),
        cmocka_unit_test(checks_give_the_whole_path),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
