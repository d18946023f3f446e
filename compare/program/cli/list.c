/* `list`: a topic, the backends, a selection's cases, or one case in full. */
#include "cases/op.h"
#include "cli/judging.h"
#include "cli/topics.h"
#include "worker/modules.h"

static void print_supported(json_t *message, void *context) {
    (void)context;
    printf("  %-13s   supports %s\n", "", get_string(message, "supported"));
}

static int list_backends(const options *given) {
    int status = EXIT_PASSED;
    puts("backends:");
    strings names = given->backend ? (strings){0} : backend_names();
    if (given->backend)
        strings_add(&names, given->backend);
    json_t *request = json_pack("{ss}", "job", "survey");
    for (size_t i = 0; i < names.count; i++) {
        supervisor workers;
        qc_error error;
        if (start_worker_for(&workers, given, names.items[i], &error) == QC_OK) {
            const char *device = get_string(workers.hello, "device");
            printf("  %-13s %s%s%s\n", names.items[i], get_string(workers.hello, "summary"), *device ? ", on " : "",
                   device);
            supervisor_request(&workers, request, print_supported, NULL, &error);
        } else if (given->backend) {
            status = complain(&error);
        } else {
            printf("  %-13s not available: %s\n", names.items[i], error.message);
        }
        supervisor_stop(&workers, &error);
    }
    json_decref(request);
    strings_free(&names);
    return status;
}

static int list_cases(options *given) {
    strings lines = {given->arguments.items + 1, given->arguments.count - 1};
    strings ids = {0};
    qc_error error;
    if (!settle_selection(given, lines, "smoke", &error) || !select_cases(&given->cases, &ids, &error))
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

static void print_formula(const test_case *c) {
    char formula[QC_FORMULA_MAX_TEXT + 1];
    qc_recipe recipe = case_recipe(c);
    qc_error why;
    if (qc_recipe_formula(&recipe, formula, &why) != QC_OK) {
        printf("formula: none, as %s\n", why.message);
        return;
    }
    puts("formula:");
    strings lines = split(formula, '\n');
    for (size_t i = 0; i < lines.count; i++)
        if (*lines.items[i])
            printf("  %s\n", lines.items[i]);
    strings_free(&lines);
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
    if (op_has_key(c.op, "formula"))
        print_formula(&c);
    return EXIT_PASSED;
}

static void print_topic(const topic *t, const definitions *known) {
    printf("%s:\n", t->name);
    t->print();
    for (size_t i = 0; i < known->names.count; i++)
        if (is_named_by(known, i, t->key_name))
            t->print_own(known->names.items[i], known->values.items[i]);
}

static int list_topic(const char *name, const definitions *own) {
    for (size_t i = 0; topic_at(i); i++)
        if (strcasecmp(name, topic_at(i)->name) == 0) {
            print_topic(topic_at(i), own);
            return EXIT_PASSED;
        }
    strings known = split("cases backends", ' ');
    for (size_t i = 0; topic_at(i); i++)
        strings_add(&known, topic_at(i)->name);
    qc_error error;
    fail_unknown(&error, "topic", name, &known);
    strings_free(&known);
    return complain(&error);
}

static bool chooses_cases(const options *given) {
    const selection *cases = &given->cases;
    return cases->level || cases->sweep_file || cases->shapes || cases->input_file || cases->filters.count ||
           cases->shards || given->has_seed;
}

static int list(options *given) {
    const char *what = given->arguments.count ? given->arguments.items[0] : NULL;
    if (what && strcasecmp(what, "cases") == 0)
        return list_cases(given);
    if (given->arguments.count > 1)
        return complain(&(qc_error){"list takes one topic"});
    if (chooses_cases(given))
        return complain(&(qc_error){"options that choose cases go with `quantcheck list cases`"});
    if (what && strpbrk(what, ":=")) {
        if (given->cases.known.names.count)
            replace_string(&given->arguments.items[0], with_definitions(&given->cases.known, what));
        qc_error error;
        return check_same_definitions(&given->cases.known, given->arguments.items[0], &error)
                   ? show_case(given->arguments.items[0])
                   : complain(&error);
    }
    if (what && strcasecmp(what, "backends") != 0)
        return list_topic(what, &given->cases.known);
    for (size_t i = 0; !what && topic_at(i); i++)
        if (!topic_at(i)->is_long) {
            print_topic(topic_at(i), &given->cases.known);
            putchar('\n');
        }
    return list_backends(given);
}

const command list_command = {
    "list",
    "[TOPIC | CASE | cases [CASE...]] [OPTIONS]",
    "Show the ops, formats, rules, recipes, layouts, models, patterns, backends, keys or cases",
    "level input shard " SELECTION_OPTIONS "backend device ",
    "With a case id, it shows every key's value, the operands, the scales' shapes and a quantizer's formula.\n\n"
    "Examples:\n"
    "  quantcheck list recipes\n"
    "  quantcheck list cases --level full --filter swizzle\n"
    "  quantcheck list quantize:recipe=te-mxfp8,shape=2x32x64\n",
    list,
};
