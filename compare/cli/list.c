/* `list` prints the tables that everything else walks. */
#include <strings.h>

#include "cases/keys.h"
#include "cli/judging.h"
#include "inputs/pattern.h"
#include "ops/op.h"
#include "run/backend.h"

static void list_ops(const options *given) {
    (void)given;
    for (size_t i = 0; op_at(i); i++)
        printf("  %-13s %s\n", op_at(i)->name, op_at(i)->summary);
}

static void list_formats(const options *given) {
    (void)given;
    printf("  %-10s %4s %8s %8s %12s %12s  %s\n", "", "bits", "exponent", "mantissa", "largest", "smallest",
           "special values");
    for (size_t i = 0; qc_format_at(i); i++) {
        const qc_format *f = qc_format_at(i);
        bool is_float = f->encoding != QC_ENCODING_INTEGER && f->encoding != QC_ENCODING_BITS;
        printf("  %-10s %4d %8d %8d %12.6g %12.6g  %s\n", f->name, qc_format_bits(f),
               is_float ? f->exponent_bits : 0, is_float ? f->mantissa_bits : 0, (double)qc_format_largest(f),
               (double)qc_decode(f, f->encoding != QC_ENCODING_EXPONENT),
               f->encoding == QC_ENCODING_IEEE ? "Inf, NaN"
               : qc_format_has_nan(f)          ? "NaN"
                                               : "none");
    }
}

static void print_values(const key *k, const op *o) {
    strings values = key_values(k, o);
    for (size_t i = 0; i < values.count; i++)
        printf("%s%s", i ? " " : "", values.items[i]);
    strings_free(&values);
}

static void list_rules(const options *given) {
    (void)given;
    static const char *const keys[] = {"rule", "rounding", "scale_rounding", "overflow"};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        printf("  %-15s ", keys[i]);
        print_values(key_find(keys[i]), &quantize_op);
        putchar('\n');
    }
}

static void list_recipes(const options *given) {
    (void)given;
    for (size_t i = 0; qc_recipe_at(i); i++) {
        const qc_recipe_entry *entry = qc_recipe_at(i);
        printf("  %-17s %s, %-4s scales  %s", entry->recipe.name, entry->recipe.element,
               qc_scale_format(&entry->recipe)->name, entry->summary);
        printf("%s%s%s\n", entry->evidence ? " (checked against " : "", entry->evidence ? entry->evidence : "",
               entry->evidence ? ")" : "");
    }
}

static void list_layouts(const options *given) {
    (void)given;
    for (size_t i = 0; qc_layout_at(i); i++)
        printf("  %-16s %s\n", qc_layout_at(i)->name, qc_layout_at(i)->users);
}

static void print_block(const char *label, const qc_fused_block *block) {
    if (block->length)
        printf(" %s L=%d F=%d P=%d;", label, block->length, block->fraction_bits, block->result_bits);
}

static void list_models(const options *given) {
    (void)given;
    for (size_t i = 0; qc_model_at(i); i++) {
        const qc_model *model = qc_model_at(i);
        printf("  %-18s", model->name);
        print_block(model->kind == QC_MODEL_MMA_SYNC ? "FP8 as two f16 blocks of" : "FP8", &model->narrow);
        print_block("16-bit", &model->wide);
        print_block("scaled FP4", &model->fp4);
        printf(" rests on %s\n", model->evidence);
    }
}

static void list_patterns(const options *given) {
    (void)given;
    for (size_t i = 0; pattern_at(i); i++)
        printf("  %-12s %s\n", pattern_at(i)->name, pattern_at(i)->summary);
}

static void list_keys(const options *given) {
    (void)given;
    for (size_t i = 0; key_at(i); i++) {
        const key *k = key_at(i);
        printf("  %-15s %s%s%s\n  %-15s   values: %s", k->name, k->help, k->needs ? "; needs " : "",
               k->needs ? k->needs : "", "", k->kind->syntax ? k->kind->syntax : "");
        for (size_t n = 0, users = 0; op_at(n); n++) {
            if (!op_has_key(op_at(n), k->name))
                continue;
            if (users++ == 0) {
                print_values(k, op_at(n));
                printf("\n  %-15s   ops:", "");
            }
            printf(" %s", op_at(n)->name);
        }
        putchar('\n');
    }
}

static void print_supported(json_t *message, void *context) {
    (void)context;
    printf("  %-13s   supports %s\n", "", get_string(message, "supported"));
}

static void list_backends(const options *given) {
    strings names = given->backend ? (strings){0} : backend_names();
    if (given->backend)
        strings_add(&names, given->backend);
    json_t *request = json_pack("{ss}", "job", "survey");
    for (size_t i = 0; i < names.count; i++) {
        supervisor boss;
        qc_error error;
        if (supervisor_start(&boss, worker_settings(given, names.items[i]), given->timeout, &error) == QC_OK) {
            const char *device = get_string(boss.hello, "device");
            printf("  %-13s %s%s%s\n", names.items[i], get_string(boss.hello, "summary"), *device ? ", on " : "",
                   device);
            supervisor_request(&boss, request, print_supported, NULL, &error);
        } else {
            printf("  %-13s not available: %s\n", names.items[i], error.message);
        }
        supervisor_stop(&boss, &error);
    }
    json_decref(request);
    strings_free(&names);
}

static int list_cases(options *given) {
    given->cases.level = given->cases.level ? given->cases.level : "smoke";
    given->cases.lines = (strings){given->arguments.items + 1, given->arguments.count - 1};
    strings ids = {0};
    qc_error error;
    if (!select_cases(&given->cases, &ids, &error))
        return complain(&error);
    keep_shard(&given->cases, &ids);
    for (size_t i = 0; i < ids.count; i++)
        puts(ids.items[i]);
    strings_free(&ids);
    return EXIT_PASSED;
}

static void print_scale_shapes(const test_case *c) {
    for (int columnwise = 0; columnwise < 2; columnwise++)
        for (int padded = 0; padded < 2; padded++) {
            qc_shape shape;
            if (qc_scale_shape(&c->recipe, columnwise ? QC_COLUMNWISE : QC_ROWWISE, &c->shape, padded, &shape,
                               NULL) != QC_OK)
                continue;
            printf("scale shape, %s, %s: (", columnwise ? "columnwise" : "rowwise", padded ? "padded" : "unpadded");
            for (int i = 0; i < shape.rank; i++)
                printf("%s%" PRId64, i ? "," : "", shape.dims[i]);
            puts(")");
        }
}

static int show_case(const char *id) {
    test_case c;
    operands set;
    qc_error error;
    if (!case_from_id(id, &c, &error) || !describe_operands(&c, &set, &error))
        return complain(&error);
    char *full = case_full_id(&c);
    puts(full);
    free(full);
    for (size_t i = 0; i < set.count; i++) {
        const qc_tensor *tensor = &set.items[i].tensor;
        printf("%s: %s [%" PRId64 ",%" PRId64 "]\n", set.items[i].name, tensor->type, tensor->rows, tensor->cols);
    }
    if (op_has_key(c.op, "block"))
        print_scale_shapes(&c);
    return EXIT_PASSED;
}

static const struct {
    const char *name;
    void (*print)(const options *given);
} topics[] = {
    {"ops", list_ops},           {"formats", list_formats},   {"rules", list_rules},
    {"recipes", list_recipes},   {"layouts", list_layouts},   {"models", list_models},
    {"patterns", list_patterns}, {"backends", list_backends}, {"keys", list_keys},
};

static int list(options *given) {
    const char *topic = given->arguments.count ? given->arguments.items[0] : NULL;
    if (same(topic, "cases"))
        return list_cases(given);
    if (given->arguments.count > 1)
        return complain(&(qc_error){"list takes one topic"});
    if (topic && strchr(topic, ':'))
        return show_case(topic);
    bool found = false;
    strings known = split("cases", ' ');
    for (size_t i = 0; i < COUNT_OF(topics); i++) {
        strings_add(&known, topics[i].name);
        if (topic ? strcasecmp(topic, topics[i].name) != 0 : topics[i].print == list_keys)
            continue;
        printf("%s%s:\n", found ? "\n" : "", topics[i].name);
        topics[i].print(given);
        found = true;
    }
    qc_error error;
    if (!found)
        fail_unknown(&error, "topic", topic, &known);
    strings_free(&known);
    return found ? EXIT_PASSED : complain(&error);
}

const command list_command = {
    "list",
    "[TOPIC | CASE | cases [CASE...]] [OPTIONS]",
    "Show the ops, formats, rules, recipes, layouts, models, patterns, backends, keys or cases",
    "level input shard " SELECTION_OPTIONS "backend device ",
    "With a case id, it shows every key's value, the operands, and the shapes of the scales.\n\n"
    "Examples:\n"
    "  quantcheck list recipes\n"
    "  quantcheck list cases --level full --filter swizzle\n"
    "  quantcheck list quantize:recipe=te-mxfp8,shape=2x32x64\n",
    list,
};
