#include "cli/topics.h"

#include <quantcheck/gemm.h>
#include <stdio.h>

#include "cases/keys.h"
#include "cases/op.h"
#include "inputs/pattern.h"

static void list_ops(void) {
    for (size_t i = 0; op_at(i); i++)
        printf("  %-13s %s\n", op_at(i)->name, op_at(i)->summary);
}

static void print_format(const char *name, const qc_format *f) {
    const qc_encoding_traits *traits = qc_encoding_traits_of(f->encoding);
    bool is_float = !traits->is_integer && f->encoding != QC_ENCODING_BITS;
    printf("  %-10s %4d %8d %8d %12.6g %12.6g  %s", name, qc_format_bits(f), is_float ? f->exponent_bits : 0,
           is_float ? f->mantissa_bits : 0, (double)qc_format_largest(f),
           (double)qc_decode(f, f->encoding != QC_ENCODING_EXPONENT),
           traits->has_inf   ? "Inf, NaN"
           : traits->has_nan ? "NaN"
                             : "none");
}

static void list_formats(void) {
    printf("  %-10s %4s %8s %8s %12s %12s  %s\n", "", "bits", "exponent", "mantissa", "largest", "smallest",
           "special values");
    for (size_t i = 0; qc_format_at(i); i++) {
        print_format(qc_format_at(i)->name, qc_format_at(i));
        putchar('\n');
    }
}

static void print_own_format(const char *name, const char *definition) {
    print_format(name, qc_format_find(definition));
    printf("; %s, from --recipes\n", definition);
}

static void print_own_layout(const char *name, const char *definition) {
    printf("  %-16s %s, from --recipes\n", name, definition);
}

static void print_own_recipe(const char *name, const char *definition) {
    (void)definition;
    printf("  %-27s from --recipes\n", name);
}

static void print_values(const key *k, const op *o) {
    strings values = key_values(k, o);
    for (size_t i = 0; i < values.count; i++)
        printf("%s%s", i ? " " : "", values.items[i]);
    strings_free(&values);
}

static void list_rules(void) {
    static const char *const keys[] = {"rule", "rounding", "scale_rounding", "overflow"};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        printf("  %-15s ", keys[i]);
        const op *quantize = op_find("quantize", &(qc_error){0});
        print_values(find_key(quantize, keys[i]).key, quantize);
        putchar('\n');
    }
}

static void print_recipe(const qc_recipe_entry *entry) {
    printf("  %-17s %s, %-4s scales  %s", entry->recipe.name, entry->recipe.element,
           entry->recipe.packing ? "float" : qc_scale_format(&entry->recipe)->name, entry->summary);
    printf("%s%s%s\n", entry->evidence ? " (checked against " : "", entry->evidence ? entry->evidence : "",
           entry->evidence ? ")" : "");
}

static void list_recipes(void) {
    for (size_t i = 0; qc_recipe_at(i); i++)
        print_recipe(qc_recipe_at(i));
    for (size_t i = 0; qc_extra_recipe_at(i); i++)
        print_recipe(qc_extra_recipe_at(i));
    for (size_t i = 0; qc_formula_at(i); i++)
        printf("  %-27s a formula, from %s\n", qc_formula_at(i)->name, qc_formula_at(i)->source);
}

static void list_layouts(void) {
    for (size_t i = 0; qc_layout_at(i); i++)
        printf("  %-16s %s\n", qc_layout_at(i)->name, qc_layout_at(i)->users);
}

static void print_block(const char *label, const qc_fused_block *block) {
    if (block->length)
        printf(" %s L=%d F=%d P=%d;", label, block->length, block->fraction_bits, block->result_bits);
}

static void list_models(void) {
    for (size_t i = 0; qc_model_at(i); i++) {
        const qc_model *model = qc_model_at(i);
        printf("  %-18s", model->name);
        print_block(model->kind == QC_MODEL_MMA_SYNC || model->kind == QC_MODEL_MMA_CHAIN
                        ? "FP8 as two f16 blocks of"
                        : "FP8",
                    &model->narrow);
        print_block("16-bit", &model->wide);
        print_block("scaled FP4", &model->fp4);
        printf(" rests on %s\n", model->evidence);
    }
}

static void list_patterns(void) {
    for (size_t i = 0; pattern_at(i); i++)
        printf("  %-12s %s\n", pattern_at(i)->name, pattern_at(i)->summary);
}

static void print_key(const key *k, const op *first_user) {
    printf("  %-15s %s%s%s\n  %-15s   values: %s", k->name, k->help, k->needs ? "; needs " : "",
           k->needs ? k->needs : "", "", k->kind->syntax ? k->kind->syntax : "");
    print_values(k, first_user);
    printf("\n  %-15s   ops:", "");
    for (size_t n = 0; op_at(n); n++)
        if (find_key(op_at(n), k->name).key == k)
            printf(" %s", op_at(n)->name);
    putchar('\n');
}

static void list_keys(void) {
    for (size_t i = 0; op_at(i); i++)
        for (key_walk w = {op_at(i)}; next_key(&w);) {
            size_t first = 0;
            while (find_key(op_at(first), w.key->name).key != w.key)
                first++;
            if (first == i)
                print_key(w.key, op_at(i));
        }
}

const topic *topic_at(size_t index) {
    static const topic topics[] = {
        {"ops", list_ops},
        {"formats", list_formats, .key_name = "element", print_own_format},
        {"rules", list_rules},
        {"recipes", list_recipes, .key_name = "recipe", print_own_recipe},
        {"layouts", list_layouts, .key_name = "layout", print_own_layout},
        {"models", list_models},
        {"patterns", list_patterns},
        {"keys", list_keys, true},
    };
    return index < COUNT_OF(topics) ? &topics[index] : NULL;
}
