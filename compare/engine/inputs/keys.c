#include "inputs/keys.h"

#include "cases/op.h"
#include "inputs/pattern.h"

#define MAX_OFFSET 256

static const char *input_name(const op *o, size_t index) {
    return format_name(index, o->input_uses);
}

static const char *output_name(const op *unused, size_t index) {
    (void)unused;
    return format_name(index, QC_USE_INPUT);
}

static const char *layout_name(const op *unused, size_t index) {
    (void)unused;
    return qc_layout_at(index) ? qc_layout_at(index)->name : NULL;
}

static const char *pattern_name(const op *unused, size_t index) {
    (void)unused;
    return pattern_at(index) ? pattern_at(index)->name : NULL;
}

static bool has_layout(const test_case *c) {
    return c->recipe.layout != NULL;
}

static bool has_warps(const test_case *c) {
    return has_layout(c) && qc_layout_has_warps(qc_layout_find(c->recipe.layout));
}

static bool has_chunks(const test_case *c) {
    return pattern_find(c->pattern)->chunk_count != NULL;
}

static bool has_plain_output(const test_case *c) {
    return !c->op->fixes_output_type || !c->op->fixes_output_type(c);
}

#define LAYOUT .applies = has_layout, .needs = "a layout"

// clang-format off
static const key of_layouts[] = {
    {"direction", &choice_kind, CASE_FIELD(recipe.direction), "the quantized axis", NAMES("rowwise", "columnwise", "both")},
    {"layout", &name_kind, CASE_FIELD(recipe.layout), "of the scales; without it they are logical and unpadded",
     .name_at = layout_name},
    {"warps", &int32_kind, CASE_FIELD(recipe.warps), "of the hopper layout", .applies = has_warps, .needs = "layout=hopper"},
    {"pad_rows", &count_kind, CASE_FIELD(recipe.pad_rows), "also pad the layout's rows to a multiple of this", LAYOUT},
    {"padding", &choice_kind, CASE_FIELD(padding), "what a layout's padding may hold", NAMES("zero", "any"), LAYOUT},
};

static const key of_data[] = {
    {"input", &name_kind, CASE_FIELD(input), "the format of the input", .name_at = input_name, .always_shown = true},
    {"out", &name_kind, CASE_FIELD(out), "the format of the output", .name_at = output_name, .always_shown = true,
     .applies = has_plain_output, .needs = "an epilogue other than swiglu"},
    {"shape", &shape_kind, CASE_FIELD(shape), "of the data", .always_shown = true},
    {"stride", &stride_kind, CASE_FIELD(stride), "of the input's rows, in elements"},
    {"out_stride", &stride_kind, CASE_FIELD(out_stride), "of the output's rows, in elements"},
    {"offset", &count_kind, CASE_FIELD(offset), "how many elements past an aligned address the data starts"},
    {"pattern", &name_kind, CASE_FIELD(pattern), "of the input's values", .name_at = pattern_name, .always_shown = true},
    {"chunk", &count_kind, CASE_FIELD(chunk), "one part of an exhaustive pattern", .applies = has_chunks,
     .needs = "an exhaustive pattern"},
    {"tensor", &tensor_name_kind, CASE_FIELD(tensor), "the tensor of the --input file that is the input"},
    {"seed", &seed_kind, CASE_FIELD(recipe.seed), "of the input and of stochastic rounding"},
};
// clang-format on

static bool check_data(test_case *c, qc_error *error) {
    return (c->offset <= MAX_OFFSET || FAIL(error, "offset must be at most %d", MAX_OFFSET)) &&
           pattern_accepts(c, error);
}

const key_table layout_keys = {of_layouts, COUNT_OF(of_layouts)};
const key_table data_keys = {of_data, COUNT_OF(of_data), check_data};
