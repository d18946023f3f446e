/* Formulas as cases: their ids, the files that define them, and how their text travels. */
#include "cases/definitions.h"
#include "support.h"
#include "trial/backend.h"

#define MINE "[mine] block=row\\nout.scale = amax(in.x) / 448\\nout.q = e4m3(in.x / out.scale)\\n"
#define DEFINE "printf '" MINE "' > mine.txt; sed s/448/440/ mine.txt > changed.txt; "
#define CASE " quantize:recipe=mine,shape=3x40 "
#define FAULTY " --backend " FAULTY_BACKEND

static const char *id_of(const char *words) {
    char *bare = id_of_bare_formula(words);
    return keep(case_id(case_of(printed("%s,shape=2x8", bare ? (char *)keep(bare) : words))));
}

START_TEST(an_id_carries_its_formula_in_one_form) {
    const char *id = id_of("# a note\nblock = 1x4\nin.s: row\n\nout.q = int8(max(in.x * in.s, -1.0e2))  # more");
    ck_assert_str_eq(id, "quantize:recipe=formula,formula=block%3D1x4;in.s%3Arow%20f32;"
                         "out.q%3Dint8(max(in.x%2Ain.s%2C-100)),input=bf16,shape=2x8,pattern=normal");
    ck_assert_str_eq(keep(case_id(case_of(id))), id);
    ck_assert_str_eq(id_of("quantize:formula=block%3Drow;out.q%3DT(in.x),block=1x2"),
                     id_of("block=1x2;out.q=T(in.x)"));
    ck_assert_str_eq(id_of("quantize:recipe=VLLM-group-fp8,block=1x4"),
                     "quantize:recipe=vllm-group-fp8,block=1x4,input=bf16,shape=2x8,pattern=normal");
}
END_TEST

START_TEST(a_copy_of_a_case_keeps_its_own_text) {
    test_case *first = case_of("quantize:recipe=Mine,formula=block%3Drow;out.q%3Dint8(in.x%2Ain.weight),shape=2x8");
    test_case copy = *first;
    memset(first, 0, sizeof *first);
    operands set = solved(&copy);
    qc_call call = bind_call(&copy, &set);
    ck_assert_str_eq(call.recipe->name, "mine");
    ck_assert_str_eq(call.recipe->formula, "block=row\nout.q = int8(in.x * in.weight)\n");
    ck_assert(call.operand_count == 1 && same(call.operands[0].name, "in.weight") && call.out_q);

    qc_backend older = {QC_BACKEND_SIZES};
    ck_assert_int_eq(backend_supports(&(backend){.api = older}, &call, &set, &(qc_error){0}), QC_OK);
    older.recipe_size = offsetof(qc_recipe, formula);
    ck_assert_int_eq(backend_supports(&(backend){.api = older}, &call, &set, &(qc_error){0}), QC_UNSUPPORTED);
}
END_TEST

static const char *const bad_ids[][2] = {
    {"quantize:recipe=formula", "needs its text"},
    {"quantize:recipe=vllm-token-fp9", "vllm-token-fp8"},
    {"quantize:recipe=vllm-token-fp8,element=e5m2", "the key 'element' needs a recipe that is not a formula"},
    {"quantize:recipe=vllm-token-fp8,nan=skip", "the key 'nan' needs"},
    {"quantize:recipe=vllm-token-fp8,direction=both", "a formula takes no direction"},
    {"quantize:recipe=vllm-token-fp8,weight=f32", "uses in.weight"},
    {"quantize:recipe=vllm-token-fp8,counts=1", "experts x rows x columns"},
    {"quantize:recipe=vllm-static-fp8,layout=128x4", "needs a formula with out.scale"},
    {"quantize:recipe=vllm-silu-group-fp8", "must be even"},
    {"quantize:recipe=token,counts=1", "needs a formula"},
    {"quantize:recipe=mx,formula=block%3Drow;out.q%3Din.x", "'mx' is built in"},
    {"quantize:recipe=vllm-token-fp8,formula=block%3Drow;out.q%3Din.x", "cannot be redefined"},
    {"quantize:formula=block%3Drow%00", "formula must be"},
    {"transcode:recipe=vllm-token-fp8", "unknown recipe"},
};

START_TEST(a_bad_id_is_refused_with_its_cause) {
    for (int i = 0; i < LENGTH(bad_ids); i++) {
        test_case c;
        qc_error error;
        EXPECT(!case_from_id(printed("%s,shape=2x7", bad_ids[i][0]), &c, &error), "%s is accepted", bad_ids[i][0]);
        expect_text(error.message, bad_ids[i][1]);
    }
}
END_TEST

static const char *const bad_files[][2] = {
    {"# nothing\n", "f: it defines nothing"},
    {"\n  block=row\n", "f: line 2, column 3: a definition starts with its name"},
    {"[a] block=row\nout.q = in.x\n\n# next\n[b] block=rows\n", "f: line 5, column 11: expected tensor"},
    {"[a]\r\nblock=row\r\n\r\nout.q = e4m3(y)\r\n", "f: line 4, column 14: unknown name 'y'"},
    {"[a] block=row\n[b] block=row\nout.q = in.x", "f: line 1, column 5: the formula ends"},
    {"[a] block=row; out.q = in.x\n [A] block=row; out.q = in.x", "f: line 2, column 2: 'A' is defined twice"},
    {"[MX] block=row; out.q = in.x", "'MX' is built in"},
    {"[vllm-token-fp8] block=row; out.q = in.x", "cannot be redefined"},
    {"[formula] block=row; out.q = in.x", "cannot be redefined"},
    {"[a,b] block=row; out.q = in.x", "f: line 1, column 1: a heading is"},
    {"[a block=row; out.q = in.x", "a heading is"},
    {"[", "a heading is"},
};

START_TEST(a_bad_file_is_refused_with_the_place) {
    for (int i = 0; i < LENGTH(bad_files); i++) {
        definitions known = {0};
        qc_error error;
        EXPECT(!read_definitions("f", bad_files[i][0], &known, &error), "%s is accepted", bad_files[i][0]);
        expect_text(error.message, bad_files[i][1]);
        free_definitions(&known);
    }
    expect_usage_error("quantcheck run --recipes missing.txt", "missing.txt");
}
END_TEST

START_TEST(files_need_no_definitions_elsewhere) {
    expect_exit(0, DEFINE "quantcheck export --recipes mine.txt --out whole" CASE
                          "quantize:recipe=vllm-group-fp8,block=1x8,shape=3x40");
    expect_exit(0, "quantcheck export --recipes mine.txt --hex --out hex" CASE "; rm mine.txt");
    expect_exit(0, "grep -qF '\"formula\":\"block=row\\nout.scale = amax(in.x) / 448\\n' whole/quantize-mine-*");
    expect_exit(0, "for f in hex/*/expected.*; do cp $f ${f%/*}/out.${f##*/expected.}; done");
    expect_last_line(expect_exit(0, "quantcheck check whole hex"), "3 passed, 0 failed, 0 skipped");
    expect_exit(0, "quantcheck check --recipes changed.txt whole");
    expect_exit(1, "quantcheck check --recipes changed.txt --case quantize:recipe=mine whole/quantize-mine-*");
    expect_exit(0, "quantcheck apply --recipes changed.txt quantize:recipe=mine whole/quantize-mine-* --out "
                   "applied.safetensors");
    expect_text(expect_exit(0, "quantcheck check --verbose applied.safetensors").out, "/440;");
}
END_TEST

START_TEST(a_failure_shrinks_and_reruns_without_the_file) {
    outcome ran = expect_exit(1, DEFINE "FAULT=bit quantcheck run --recipes mine.txt --out first" FAULTY CASE);
    expect_text(ran.out, "shape=3x1,");
    expect_exit(1, printed("rm mine.txt; FAULT=bit %s", result_field("first", 1, "rerun")));
    expect_last_line(expect_exit(1, "quantcheck check first/failures"), "0 passed, 1 failed, 0 skipped");
}
END_TEST

START_TEST(a_changed_text_is_another_case) {
    expect_exit(0, DEFINE "sed 's/ = /=/; s/$/ # note/' mine.txt > spaced.txt; for name in mine changed spaced; do "
                          "quantcheck run --backend cpu --recipes $name.txt --out $name" CASE "|| exit; done");
    expect_exit(0, "quantcheck diff mine spaced");
    expect_exit(1, "quantcheck diff mine changed");
    expect_exit(2, "quantcheck merge mine changed --out both");
    expect_exit(0, "quantcheck run --backend cpu --recipes spaced.txt --resume --out mine" CASE);
    expect_exit(2, "quantcheck run --backend cpu --recipes changed.txt --resume --out mine" CASE);
}
END_TEST

START_TEST(list_shows_formulas) {
    expect_text(expect_exit(0, DEFINE "quantcheck list --recipes mine.txt recipes").out, "  mine ");
    expect_text(expect_exit(0, "quantcheck list --recipes mine.txt cases 'quantize:recipe=*,shape=2x8'").out,
                "recipe=mine,");
    expect_text(expect_exit(0, "quantcheck list --recipes mine.txt" CASE).out,
                "\n  out.scale = amax(in.x) / 448\n");
    expect_text(expect_exit(0, "quantcheck list quantize:recipe=mx,shape=2x8").out, "out.scale = e8m0(");
    expect_text(expect_exit(0, "quantcheck list quantize:recipe=delayed,shape=2x8").out,
                "a formula keeps no history");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, enter_folder, leave_folder);
    tcase_add_test(tests, an_id_carries_its_formula_in_one_form);
    tcase_add_test(tests, a_copy_of_a_case_keeps_its_own_text);
    tcase_add_test(tests, a_bad_id_is_refused_with_its_cause);
    tcase_add_test(tests, a_bad_file_is_refused_with_the_place);
    tcase_add_test(tests, files_need_no_definitions_elsewhere);
    tcase_add_test(tests, a_failure_shrinks_and_reruns_without_the_file);
    tcase_add_test(tests, a_changed_text_is_another_case);
    tcase_add_test(tests, list_shows_formulas);
}
