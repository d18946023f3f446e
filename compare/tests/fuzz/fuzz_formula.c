/* A formula that is accepted reads back from its own text. It gives the same bits on the fast path, as does each
 * format and layout of a definitions file, and a layout puts each scale in a place of its own. */
#include "cases/definitions.h"
#include "fuzzing.h"
#include "judge/exact.h"
#include "judge/oracle.h"
#include "quantizer/formula.h"

#define MOST_TRIED 4
#define MOST_PLACES 65536

static void run_both_ways(const char *start, size_t size) {
    char *id = format_string("%s,shape=3x24,pattern=%s", start, size % 2 ? "bits" : size % 4 ? "ties" : "steps");
    test_case c;
    operands scalar;
    operands fast;
    qc_error error;
    if (case_from_id(id, &c, &error)) {
        REQUIRE(describe_operands(&c, &scalar, &error) && allocate_operands(&scalar, false, &error) &&
                allocate_operands(&scalar, true, &error) && c.op->generate(&c, &scalar, &error) &&
                fork_outputs(&scalar, &fast, &error));
        REQUIRE(consult_oracle((oracle){0}, &c, &scalar, &error) &&
                consult_oracle((oracle){true, qc_best_isa()}, &c, &fast, &error));
        REQUIRE(count_mismatches(&c, &scalar, &fast, STRICT, NULL) == 0);
        free_operands(&fast, true);
        free_operands(&scalar, true);
        free_operands(&scalar, false);
    }
    free(id);
}

/* False if it pads so much that cases would be slow. */
static bool check_places(const test_case *c) {
    qc_placement placement = qc_place(&c->recipe, QC_ROWWISE, 37, 11);
    int64_t size = placement.padded_rows * placement.padded_cols;
    if (size > MOST_PLACES)
        return false;
    bool *taken = must_allocate((size_t)size, sizeof *taken);
    for (int64_t i = 0; i < size; i++) {
        int64_t offset = qc_offset(&placement, i / placement.padded_cols, i % placement.padded_cols);
        REQUIRE(offset >= 0 && offset < size && !taken[offset]);
        taken[offset] = true;
    }
    free(taken);
    return true;
}

static void try_definition(const definitions *known, size_t index, size_t size) {
    const char *start = is_named_by(known, index, "element")
                            ? size % 3 ? "cast:element" : "quantize:recipe=mx,element"
                        : is_named_by(known, index, "layout") ? "quantize:recipe=mx,block=1x4,layout"
                                                              : "quantize:recipe";
    char *named = format_string("%s=%s", start, known->names.items[index]);
    char *id = with_definitions(known, named);
    test_case c;
    qc_error error;
    bool parsed = case_parse(id, &c, &error);
    REQUIRE(check_same_definitions(known, id, &error));
    REQUIRE(parsed || strstr(id, "uint") || is_named_by(known, index, "recipe"));
    if (parsed && (!c.recipe.layout || check_places(&c)))
        run_both_ways(id, size);
    free(id);
    free(named);
}

void fuzz(const char *input, size_t size) {
    qc_error error;
    definitions known = {0};
    if (!read_definitions("own.txt", input, &known, &error))
        require_refusal(&error, "own.txt");
    else
        for (size_t i = 0; i < known.names.count && i < MOST_TRIED; i++)
            try_definition(&known, i, size);
    free_definitions(&known);

    qc_formula formula;
    if (qc_parse_formula(input, 1, &formula, &error) != QC_OK) {
        REQUIRE(starts_with(error.message, "line ") && !strchr(error.message, '\n'));
        return;
    }
    char *written = written_formula(&formula, true);
    REQUIRE(strlen(written) > QC_FORMULA_MAX_TEXT || qc_parse_formula(written, 1, &formula, &error) == QC_OK);
    free(written);
    char *bare = id_of_bare_formula(input);
    run_both_ways(bare ? bare : "", size);
    free(bare);
}
