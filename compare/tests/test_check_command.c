/* `check` on the fixtures, as they are and with one bit flipped. */
#include "support.h"

static strings fixtures(void) {
    strings files = {0};
    ck_assert(find_files(FIXTURES "/vectors", (const char *const[]){".safetensors", NULL}, &files, &(qc_error){0}));
    ck_assert_uint_ge(files.count, 50);
    return files;
}

static const char *const backends[] = {"reference", "cpu"};

START_TEST(the_fixtures_pass) {
    strings files = fixtures();
    expect_last_line(expect_exit(0, printed("quantcheck check --backend %s '%s/vectors'", backends[_i], FIXTURES)),
                     printed("%zu passed, 0 failed, 0 skipped", files.count));
    strings_free(&files);
}
END_TEST

/* Bit 6 of a code's top byte is an exponent bit or a spare one, so flipping it never turns one NaN into another. */
START_TEST(one_flipped_bit_in_any_output_fails) {
    strings files = fixtures();
    int flipped = 0;
    for (size_t i = 0; i < files.count; i++) {
        tensor_file file;
        ck_assert(tensor_file_open(files.items[i], &file, &(qc_error){0}));
        for (const stored_tensor *t = file.tensors; t < file.tensors + file.count; t++) {
            if (!starts_with(t->name, "out."))
                continue;
            int width = (t->bits + 7) / 8;
            contents copy = read_file(files.items[i]);
            /* Rows past a count are not judged, and these files' first expert has some rows. */
            int64_t place = tensor_file_find(&file, "in.counts") ? 0 : random_below((int)t->bytes / width);
            copy.bytes[t->offset + place * width + width - 1] ^= 0x40;
            write_file(printed("%d-%s", flipped++, base_name(files.items[i])), copy.bytes, copy.size);
        }
        tensor_file_close(&file);
    }
    outcome ran = expect_exit(1, "quantcheck check .");
    expect_last_line(ran, printed("0 passed, %d failed, 0 skipped", flipped));
    ck_assert_int_eq(count_of(ran.out, ": 1 of "), flipped);
    strings_free(&files);
}
END_TEST

START_TEST(the_faulty_files_fail_where_they_are_wrong) {
    outcome ran = expect_exit(1, "quantcheck check '" FIXTURES "/faulty/token-scale-off.safetensors'");
    expect_text(ran.out, "out.scale: 14 of 31 elements differ");
    expect_text(ran.out, "out.q: 3 of ");
    ran = expect_exit(1, "quantcheck check '" FIXTURES "/faulty/mxfp4-scale-stuck.safetensors'");
    expect_text(ran.out, "got 0x7F (1)");
    ck_assert_int_eq(count_of(ran.out, "out.q"), 0);
    expect_last_line(ran, "0 passed, 1 failed, 0 skipped");
}
END_TEST

START_TEST(one_unreadable_file_spoils_a_pass) {
    write_string("broken.safetensors", "These are no tensors.\n");
    outcome ran = expect_usage_error("quantcheck check . '" FIXTURES "/vectors/transcode'", "broken.safetensors");
    expect_last_line(ran, "1 passed, 0 failed, 0 skipped");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, enter_folder, leave_folder);
    add_table_test(tests, the_fixtures_pass, backends);
    tcase_add_test(tests, one_flipped_bit_in_any_output_fails);
    tcase_add_test(tests, the_faulty_files_fail_where_they_are_wrong);
    tcase_add_test(tests, one_unreadable_file_spoils_a_pass);
}
