/* Which formulas the library takes: a text decides, and never a name. This needs no GPU. */
#include <check.h>
#include <quantcheck/cuda.h>
#include <quantcheck/formula.h>
#include <stdio.h>
#include <string.h>

static qc_error error;
static int64_t misshapen; /* the symbol whose tensor gets one column too few, if not 0 */

static qc_status ask(const char *name, const char *text, int64_t other_block_cols) {
    static qc_formula formula;
    qc_recipe recipe;
    ck_assert_msg(qc_formula_recipe(name, text, &recipe, &error) == QC_OK, "%s", error.message);
    ck_assert_int_eq(qc_parse_formula(text, 1, &formula, &error), QC_OK);
    qc_tensor x = {sizeof x, "bf16", NULL, 8, 256, 512};
    qc_tensor tensors[QC_FORMULA_MAX_SYMBOLS];
    qc_operand listed[QC_FORMULA_MAX_SYMBOLS];
    qc_call call = {sizeof call, "quantize", &recipe, .operands = listed};
    for (int i = 0; i < formula.symbol_count; i++) {
        const qc_symbol *symbol = &formula.symbols[i];
        if (symbol->role == QC_SYMBOL_LOCAL)
            continue;
        tensors[i] = qc_formula_tensor(&formula, symbol, &recipe, &x);
        tensors[i].cols -= i > 0 && i == misshapen;
        const qc_tensor **field = qc_call_field(&call, symbol->name);
        if (field)
            *field = &tensors[i];
        else
            listed[call.operand_count++] = (qc_operand){symbol->name, &tensors[i]};
    }
    if (other_block_cols)
        recipe.block_cols = other_block_cols;
    size_t bytes;
    return qc_cuda_workspace_bytes(&call, &bytes, &error);
}

static bool is_from_vllm(const qc_formula_entry *entry) {
    return strncmp(entry->name, "vllm-", strlen("vllm-")) == 0;
}

static bool has_kernel(const qc_formula_entry *entry) {
    return is_from_vllm(entry) || strstr(entry->name, "int4") || strstr(entry->name, "fp4");
}

START_TEST(built_in_texts_are_known_as_written_and_as_printed) {
    int known = 0;
    const qc_formula_entry *entry;
    for (size_t i = 0; (entry = qc_formula_at(i)); i++) {
        static qc_formula formula;
        char printed[QC_FORMULA_MAX_TEXT + 1];
        ck_assert_int_eq(qc_parse_formula(entry->text, 1, &formula, &error), QC_OK);
        qc_print_formula(&formula, printed, sizeof printed);
        qc_status expected = has_kernel(entry) ? QC_OK : QC_UNSUPPORTED;
        ck_assert_msg(ask(entry->name, entry->text, 0) == expected, "%s: %s", entry->name, error.message);
        ck_assert_msg(ask("mine", printed, 0) == expected, "%s, printed: %s", entry->name, error.message);
        known += has_kernel(entry);
    }
    ck_assert_int_ge(known, 27);
}
END_TEST

START_TEST(a_name_brings_no_kernel) {
    const qc_formula_entry *entry;
    for (size_t i = 0; (entry = qc_formula_at(i)); i++) {
        char text[QC_FORMULA_MAX_TEXT + 1];
        snprintf(text, sizeof text, "%s", entry->text);
        char *operation = strstr(text, " * ") ? strstr(text, " * ") : strstr(text, " / ");
        ck_assert_ptr_nonnull(operation);
        operation[1] = '+';
        ck_assert_msg(ask(entry->name, text, 0) == QC_UNSUPPORTED, "%s ran another formula", entry->name);
    }
}
END_TEST

static const struct {
    const char *text;
    qc_status status;
} spellings[] = {
    {"block=row;out.scale=max(amax(in.x)/448,1/229376);out.q=e4m3(min(in.x/out.scale,448))", QC_OK},
    {"# a; b\nblock = 2x64 # c\n\nout.scale = max(amax(in.x) / 448.0, 1 / 0x1.Cp17)\n"
     "out.q = e4m3(min(in.x / out.scale, 4.48e2)) # d",
     QC_OK},
    {"block=row;out.scale=max(amax(in.x)/448,1/229377);out.q=e4m3(min(in.x/out.scale,448))", QC_UNSUPPORTED},
    {"block=row;out.scale=max(amax(in.x)/448,1/229376);out.q=e5m2(min(in.x/out.scale,448))", QC_UNSUPPORTED},
    {"block=row;out.scale=max(amax(in.x)/448,1/229376);out.q=e4m3(min(in.x/out.scale,448));out.y=in.x",
     QC_UNSUPPORTED},
};

START_TEST(only_spelling_may_differ) {
    ck_assert_int_eq(ask("vllm-token-fp8", spellings[_i].text, 0), spellings[_i].status);
}
END_TEST

START_TEST(a_wrong_block_or_operand_is_refused) {
    const qc_formula_entry *entry;
    for (size_t i = 0; (entry = qc_formula_at(i)); i++) {
        static qc_formula formula;
        misshapen = 0;
        if (has_kernel(entry))
            ck_assert_msg(ask(entry->name, entry->text, 4096) == QC_INVALID, "%s", entry->name);
        ck_assert_int_eq(qc_parse_formula(entry->text, 1, &formula, &error), QC_OK);
        for (misshapen = 1; is_from_vllm(entry) && misshapen < formula.symbol_count; misshapen++)
            if (formula.symbols[misshapen].role != QC_SYMBOL_LOCAL)
                ck_assert_msg(ask(entry->name, entry->text, 0) == QC_INVALID, "%s of %s",
                              formula.symbols[misshapen].name, entry->name);
    }
    misshapen = 0;
}
END_TEST

int main(void) {
    Suite *suite = suite_create("known formulas");
    TCase *tests = tcase_create("all");
    tcase_add_test(tests, built_in_texts_are_known_as_written_and_as_printed);
    tcase_add_test(tests, a_name_brings_no_kernel);
    tcase_add_loop_test(tests, only_spelling_may_differ, 0, sizeof spellings / sizeof *spellings);
    tcase_add_test(tests, a_wrong_block_or_operand_is_refused);
    suite_add_tcase(suite, tests);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_NORMAL);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed != 0;
}
