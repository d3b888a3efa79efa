#include "base/codec.h"

#include <math.h>
#include <stdlib.h>

#include <cmocka.h>

typedef struct {
    bool flag;
    int64_t count;
    size_t length;
    double values[3];
    char text[8];
} Record;

static void visit(Record *record, Codec *codec) {
    codec_i64(codec, &record->count);
    codec_bool(codec, &record->flag);
    codec_size(codec, &record->length, COUNT_OF(record->values));
    codec_doubles(codec, record->values, record->length);
    codec_text(codec, record->text, sizeof record->text);
    codec_expect(codec, 42);
}

static Record original = {true, -2, 3, {1.5, NAN, -0.0}, "seven.."};

static Codec save(uint32_t version) {
    Codec codec = codec_saver(version);
    Error error;
    visit(&original, &codec);
    assert_true(codec_finish(&codec, "a record", &error));
    return codec;
}

static bool load(const Codec *saved, size_t size, Record *record) {
    Codec codec = codec_loader(saved->bytes, size, 2);
    Error error;
    visit(record, &codec);
    return codec_finish(&codec, "a record", &error);
}

static void values_come_back_from_little_endian_bytes(void **state) {
    (void)state;
    Codec saved = save(2);
    assert_memory_equal(saved.bytes, "\2\0\0\0\0\0\0\0\xfe\xff\xff\xff\xff\xff\xff\xff", 16);
    assert_memory_equal(saved.bytes + 32, "\0\0\0\0\0\0\xf8\x3f", 8);
    Record record = {0};
    assert_true(load(&saved, saved.size, &record));
    assert_true(record.flag && record.count == -2);
    assert_memory_equal(record.values, original.values, sizeof record.values);
    assert_string_equal(record.text, original.text);
    free(saved.bytes);
}

static void faults_are_refused(void **state) {
    (void)state;
    Codec saved = save(1), newer = save(3);
    Record record = {0};
    assert_false(load(&newer, newer.size, &record));
    for (size_t size = 0; size < saved.size; size++)
        assert_false(load(&saved, size, &record));
    assert_false(load(&saved, saved.size + 1, &record));
    /* The flag, the length, the text's length and the expected value. */
    const size_t places[] = {16, 24, 56, saved.size - 8};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        saved.bytes[places[i]]++;
        assert_false(load(&saved, saved.size, &record));
        saved.bytes[places[i]]--;
    }
    assert_true(load(&saved, saved.size, &record));
    free(saved.bytes);
    free(newer.bytes);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_come_back_from_little_endian_bytes),
        cmocka_unit_test(faults_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
