/* Accumulators that are not NVIDIA's: `probe` finds their keys, and the keys then judge them. */
#include "support.h"

#define CHIP " --threads 1 --backend '" DATAPATH_BACKEND "' "
#define STEP " --step '" DATAPATH_BACKEND "' "
#define EXACT "model=custom,L=32,P=23,align=exact,sum_rounding=nearest-even"
#define CUT "model=custom,L=32,F=24,P=23,sum_rounding=nearest-even"

static const struct {
    const char *chip, *op, *keys;
} chips[] = {
    {"exact", "dot", EXACT},
    {"tree one-block", "dot", EXACT ",G=8,c_at=last"},
    {"floor", "dot", "model=custom,L=32,F=20,P=23,align=down,sum_rounding=down"},
    {"cut normalizes flushes one-block", "dot", CUT ",exponent=product,flush_inputs=1"},
};

static void choose_chip(const char *words) {
    ck_assert_int_eq(setenv("CHIP", words, 1), 0);
}

START_TEST(its_keys_are_found_and_then_tell_it_from_a_narrower_one) {
    choose_chip(chips[_i].chip);
    const char *name = chips[_i].op;
    expect_text(expect_exit(0, printed("quantcheck probe --seed 1" CHIP "%s:a=e4m3", name)).out,
                printed(" %s  (confirmed on ", chips[_i].keys));
    const char *run = printed("quantcheck run" CHIP "%s:a=e4m3,%s,pattern=bits,shape=%s", name, chips[_i].keys,
                              same(name, "dot") ? "512x32" : "8x32x96,out=f32");
    expect_text(expect_exit(0, run).out, "1 exact");
    choose_chip(printed("%s narrow", chips[_i].chip));
    expect_exit(1, run);
}
END_TEST

/* With bf16, these show only at the bottom of fp32's range. */
START_TEST(flushing_and_signed_zeros_are_found) {
    const char *keys = CUT ",flush_inputs=1,flush_results=1,zero_sign=ieee";
    expect_text(expect_exit(0, printed("quantcheck probe --backend reference --seed 1 dot:a=bf16,%s", keys)).out,
                printed(" %s  (confirmed on ", keys));
}
END_TEST

START_TEST(files_carry_the_same_probe) {
    choose_chip("cut");
    expect_exit(0, "quantcheck probe gemm:a=e4m3 --seed 1 --out asked");
    expect_usage_error("quantcheck probe asked", "out");
    expect_exit(0, "mkdir answered");
    strings files = {0};
    qc_error error;
    ck_assert(find_tensor_files("asked", (const char *const[]){".safetensors", NULL}, &files, &error));
    ck_assert_uint_eq(files.count, 17);
    for (size_t i = 0; i < files.count; i++) {
        tensor_file file;
        ck_assert(tensor_file_open(files.items[i], &file, &error));
        expect_exit(0, printed("quantcheck apply" CHIP "%s %s --out answered/%s", get_string(file.metadata, "case"),
                               files.items[i], files.items[i] + strlen("asked/")));
        tensor_file_close(&file);
    }
    strings_free(&files);
    expect_text(expect_exit(0, "quantcheck probe answered").out, " " CUT ",promote=0  (confirmed on 2,048");
    expect_usage_error("quantcheck probe answered '" FIXTURES "/vectors/cast'", "reads only the files");
    expect_text(expect_exit(2, "quantcheck probe $(ls answered/* | head -1)").out, "too few");
}
END_TEST

START_TEST(what_no_keys_describe_is_judged_by_its_block_step) {
    choose_chip("sorted one-block");
    expect_text(expect_exit(1, "quantcheck probe" CHIP "dot:a=e4m3").out, "neighbouring products fit model=custom");
    choose_chip("sorted");
    const char *cases =
        "dot:model=own,shape=64x96,pattern=bits gemm:model=own,promote=0,out=f32,shape=4x8x72,pattern=bits";
    expect_text(expect_exit(0, printed("quantcheck run" CHIP STEP "%s", cases)).out, "2 exact");
    expect_exit(0, printed("quantcheck export --out vectors" STEP "%s", cases));
    expect_exit(0, "quantcheck check vectors" CHIP);
    expect_exit(0, "quantcheck explain vectors" STEP);
    expect_text(expect_exit(2, "quantcheck check vectors").err, "--step LIBRARY");
    expect_usage_error("quantcheck check vectors --step '" FAULTY_BACKEND "'", "quantcheck_block_step");
    choose_chip("exact");
    expect_text(expect_exit(1, printed("quantcheck run" CHIP STEP "%s", cases)).out, "2 failed");
}
END_TEST

START_TEST(a_plug_in_declares_its_keys_or_its_step) {
    const char *run = "quantcheck run" CHIP "gemm:out=f32,shape=4x8x72,pattern=bits";
    choose_chip("sorted declares");
    expect_text(expect_exit(0, run).out, "1 exact");
    choose_chip("cut declares");
    expect_text(expect_exit(0, run).out, "1 exact");
    expect_text(expect_exit(2, printed("%s,model=custom,align=down --verbose", run)).out, "asks for align=down");
    choose_chip("cut declares narrow");
    expect_exit(1, run);
}
END_TEST

/* CDNA2 flushes subnormal inputs, which nobody has said that this GEMM may. */
START_TEST(a_model_that_flushes_never_excuses_an_unnamed_product) {
    expect_exit(0, "quantcheck export gemm:a=f16,model=cdna2,out=f32,shape=8x8x64,pattern=low-codes --out vectors");
    expect_exit(0, "quantcheck check vectors");
    expect_exit(1, "quantcheck check vectors --case gemm:a=f16");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, enter_folder, leave_folder);
    add_table_test(tests, its_keys_are_found_and_then_tell_it_from_a_narrower_one, chips);
    tcase_add_test(tests, flushing_and_signed_zeros_are_found);
    tcase_add_test(tests, files_carry_the_same_probe);
    tcase_add_test(tests, what_no_keys_describe_is_judged_by_its_block_step);
    tcase_add_test(tests, a_plug_in_declares_its_keys_or_its_step);
    tcase_add_test(tests, a_model_that_flushes_never_excuses_an_unnamed_product);
}
