/* The pattern of a group of failures: the few facts that hold for all of them and for the fewest passes. */
#include "cases/case.h"
#include "cases/op.h"
#include "report/causes.h"

#define LEAST_FAILURES 3
#define MOST_TERMS 3
#define MOST_FACTS 64
#define LARGEST_TILE 256

static void add_axis_facts(const char *axis, int64_t size, strings *facts) {
    for (int64_t tile = LARGEST_TILE; tile > 1; tile /= 2)
        if (size % tile)
            strings_take(facts, format_string("%s %% %" PRId64 " != 0", axis, tile));
    for (int64_t tile = 1; tile < size && tile < INT32_MAX; tile *= 2)
        strings_take(facts, format_string("%s > %" PRId64, axis, tile));
}

/* All that can be said of a case, as the keys of an object. */
static json_t *facts_of(const json_t *result) {
    json_t *known = json_object();
    test_case c;
    char *op_name;
    strings facts;
    qc_error error;
    if (!case_parse(get_string(result, "case"), &c, &error) || c.shape.rank == 0 ||
        !split_case_id(get_string(result, "case"), &op_name, &facts, &error))
        return known;
    strings_take(&facts, format_string("the op is %s", op_name));
    const char *axes = c.op->axes && (int)strlen(c.op->axes) == c.shape.rank ? c.op->axes : "";
    for (int axis = 0; axes[axis]; axis++)
        add_axis_facts((char[]){axes[axis], '\0'}, c.shape.dims[axis], &facts);
    if (!*axes) {
        add_axis_facts("rows", case_rows(&c), &facts);
        add_axis_facts("cols", case_cols(&c), &facts);
    }
    for (size_t i = 0; i < facts.count; i++)
        if (!starts_with(facts.items[i], "shape="))
            put_integer(known, facts.items[i], 1);
    free(op_name);
    strings_free(&facts);
    return known;
}

static strings common_facts(const json_t *failures) {
    json_t *common = facts_of(json_array_get(failures, 0));
    strings facts = {0};
    for (size_t i = 1; i < json_array_size(failures); i++) {
        json_t *own = facts_of(json_array_get(failures, i));
        for (void *entry = json_object_iter(common); entry; entry = json_object_iter_next(common, entry))
            if (!json_object_get(own, json_object_iter_key(entry)))
                json_object_iter_set_new(common, entry, json_null());
        json_decref(own);
    }
    for (void *entry = json_object_iter(common); entry && facts.count < MOST_FACTS;
         entry = json_object_iter_next(common, entry))
        if (!json_is_null(json_object_iter_value(entry)))
            strings_add(&facts, json_object_iter_key(entry));
    json_decref(common);
    return facts;
}

/* For each pass that compared something, a bit for each fact that holds. */
static size_t mark_passes(const results *run, const strings *facts, uint64_t *passes) {
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(run->lines); i++) {
        const json_t *result = json_array_get(run->lines, i);
        if (verdict_of(result) != PASS || get_integer(result, "compared") == 0)
            continue;
        json_t *own = facts_of(result);
        for (size_t f = 0; f < facts->count; f++)
            passes[count] |= (uint64_t)(json_object_get(own, facts->items[f]) != NULL) << f;
        count++;
        json_decref(own);
    }
    return count;
}

static size_t count_holding(const uint64_t *passes, size_t count, uint64_t chosen) {
    size_t holding = 0;
    for (size_t i = 0; i < count; i++)
        holding += (passes[i] & chosen) == chosen;
    return holding;
}

void describe_pattern(const json_t *failures, const results *run, text *to) {
    if (json_array_size(failures) < LEAST_FAILURES)
        return;
    strings facts = common_facts(failures);
    uint64_t *passes = must_allocate(json_array_size(run->lines), sizeof *passes);
    size_t count = mark_passes(run, &facts, passes);
    size_t left = count;
    uint64_t chosen = 0;
    text terms = {0};
    for (int term = 0; term < MOST_TERMS && left > 0; term++) {
        size_t best = facts.count;
        size_t fewest = left - left / 4; /* a fact that rules out fewer is likely chance */
        for (size_t f = 0; f < facts.count; f++) {
            size_t holding = count_holding(passes, count, chosen | UINT64_C(1) << f);
            best = holding < fewest ? f : best;
            fewest = holding < fewest ? holding : fewest;
        }
        if (best == facts.count)
            break;
        left = fewest;
        chosen |= UINT64_C(1) << best;
        text_printf(&terms, "%s%s", term ? " and " : "", facts.items[best]);
    }
    if (chosen && left == 0)
        text_printf(to, "fails whenever %s", terms.chars);
    else if (chosen && left <= json_array_size(failures))
        text_printf(to, "fails only when %s, where %zu other cases pass", terms.chars, left);
    text_free(&terms);
    free(passes);
    strings_free(&facts);
}
