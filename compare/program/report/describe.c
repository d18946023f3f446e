#include "report/describe.h"

#include "report/explanation.h"
#include "system/quoting.h"

const char timing_heading[] = "        us  spread      GB/s  of ceiling  case";

void add_count(text *to, int64_t count) {
    int64_t unit = 1;
    while (count / unit >= 1000)
        unit *= 1000;
    text_printf(to, "%" PRId64, count / unit);
    for (unit /= 1000; unit > 0; unit /= 1000)
        text_printf(to, ",%03" PRId64, count / unit % 1000);
}

void add_duration(text *to, double seconds) {
    if (seconds < 60)
        text_printf(to, "%.*fs", seconds < 10, seconds);
    else
        text_printf(to, "%.0fm%02ds", (double)(int64_t)(seconds / 60), (int)((int64_t)seconds % 60));
}

static void summarise_output(const json_t *output, text *to) {
    text_add_printable(to, get_string(output, "tensor"));
    text_add(to, ": ");
    add_count(to, get_integer(output, "mismatches"));
    text_add(to, " of ");
    add_count(to, get_integer(output, "elements"));
    text_add(to, json_object_get(output, "bounded") ? " elements lie outside their bounds" : " elements differ");
    if (get_integer(output, "in_padding") == get_integer(output, "mismatches"))
        text_add(to, ", all in the layout's padding; if that may hold anything, add padding=any to the case");
}

void summarise_failure(const json_t *result, text *to) {
    const json_t *first = json_array_get(json_object_get(result, "outputs"), 0);
    if (*get_string(result, "reason") || !first)
        text_add_printable(to, get_string(result, "reason"));
    else
        summarise_output(first, to);
}

static void describe_sample(const json_t *sample, const char *indent, text *to) {
    text_printf(to, "%s  [%" PRId64 ",%" PRId64 "]", indent, get_integer(sample, "row"),
                get_integer(sample, "col"));
    static const char *const parts[][2] = {{"input", "input"}, {"want", "wanted"}, {"got", "got"}};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (*get_string(sample, parts[i][0])) {
            text_printf(to, "  %s ", parts[i][1]);
            text_add_printable(to, get_string(sample, parts[i][0]));
        }
    text_add(to, "\n");
}

static void describe_field(const json_t *result, const char *key, const char *indent, const char *label, text *to) {
    if (!*get_string(result, key))
        return;
    text_printf(to, "%s%s", indent, label);
    text_add_printable(to, get_string(result, key));
    text_add(to, "\n");
}

static void describe_list(const json_t *result, const char *key, const char *indent, const char *label, text *to) {
    const json_t *list = json_object_get(result, key);
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *item = json_string_value(json_array_get(list, i));
        text_printf(to, "%s%s", indent, label);
        text_add_printable(to, item ? item : "");
        text_add(to, "\n");
    }
}

/* The results file and `identify` list them all. */
static void describe_alternatives(const json_t *list, const char *indent, text *to) {
    const char *first = json_string_value(json_array_get(list, 0));
    if (!first)
        return;
    text_printf(to, "%sthe same bytes come from ", indent);
    text_add_printable(to, first);
    if (json_array_size(list) > 1)
        text_printf(to, ", and from %zu more", json_array_size(list) - 1);
    text_add(to, "\n");
}

void describe_evidence(const json_t *result, const char *indent, text *to) {
    describe_field(result, "identified", indent, "identified as ", to);
    describe_alternatives(json_object_get(result, "alternatives"), indent, to);
    if (json_object_get(result, "bound_share"))
        text_printf(to, "%sthe bound is %.3g%% of the outputs' RMS\n", indent,
                    100 * get_number(result, "bound_share"));
    if (get_integer(result, "agreeing_inputs"))
        text_printf(to, "%sit also passed %" PRId64 " inputs on which every order agrees\n", indent,
                    get_integer(result, "agreeing_inputs"));
    describe_list(result, "notes", indent, "", to);
    describe_list(result, "not_compared", indent, "not compared, since the file lacks it: ", to);
}

void describe_passes(const tally *counts, text *to) {
    size_t judged = 0;
    for (evidence by = BY_EVERY_BIT; by < EVIDENCE_COUNT; by++)
        judged += counts->passed_by[by];
    for (evidence by = BY_EVERY_BIT; judged && by < EVIDENCE_COUNT; by++)
        text_printf(to, "%s%zu %s", by == BY_EVERY_BIT ? "" : ", ", counts->passed_by[by], evidence_names[by]);
    if (counts->widest_bound > 0)
        text_printf(to, "; the widest bound is %.3g%% of the outputs' RMS", 100 * counts->widest_bound);
    if (judged && counts->partial)
        text_printf(to, "; %zu with an output that was not compared", counts->partial);
}

void describe_failure(const json_t *result, const char *indent, text *to) {
    describe_field(result, "reason", indent, "", to);
    describe_field(result, "known_otherwise", indent, "known to fail, but not in this way: ", to);
    describe_field(result, "kernel", indent, "kernel: ", to);
    describe_field(result, "arithmetic", indent, "declared: ", to);
    describe_field(result, "failing_case", indent, "failing case: ", to);
    describe_evidence(result, indent, to);
    if (get_integer(result, "wrong_chunks"))
        text_printf(to, "%s%" PRId64 " of %" PRId64 " chunks are wrong; this is the first\n", indent,
                    get_integer(result, "wrong_chunks"), get_integer(result, "chunks"));
    if (get_integer(result, "failed_run"))
        text_printf(to, "%srun %" PRId64 " failed, and those before it passed\n", indent,
                    get_integer(result, "failed_run"));
    const json_t *outputs = json_object_get(result, "outputs");
    for (size_t i = 0; i < json_array_size(outputs); i++) {
        text_add(to, indent);
        summarise_output(json_array_get(outputs, i), to);
        text_add(to, "\n");
        const json_t *samples = json_object_get(json_array_get(outputs, i), "samples");
        for (size_t n = 0; n < json_array_size(samples); n++)
            describe_sample(json_array_get(samples, n), indent, to);
    }
    describe_explanation(result, indent, false, to);
    describe_field(result, "smallest", indent, "smallest: ", to);
    describe_field(result, "rerun", indent, "rerun: ", to);
    describe_field(result, "saved", indent, "saved: ", to);
    describe_field(result, "not_saved", indent, "not saved: ", to);
}

void describe_skips(const results *run, text *to) {
    json_t *reasons = count_skip_reasons(run);
    if (json_object_size(reasons) > 0) {
        text_add(to, json_object_size(reasons) == 1 ? "the reason for skipping: "
                                                    : "the commonest reason for skipping: ");
        text_add_printable(to, most_common(reasons));
        text_add(to, json_object_size(reasons) == 1 ? "\n" : " (the report has the other reasons)\n");
    }
    json_decref(reasons);
}

void describe_backend(const json_t *header, text *to) {
    text_add(to, "backend ");
    text_add_printable(to, get_string(header, "backend"));
    if (*get_string(header, "device")) {
        text_add(to, " on ");
        text_add_printable(to, get_string(header, "device"));
    }
    if (json_is_true(json_object_get(header, "cpu_only")))
        text_add(to, ". This tests quantcheck's CPU code; no GPU was tested");
    if (*get_string(header, "no_gpu")) {
        text_add(to, ": ");
        text_add_printable(to, get_string(header, "no_gpu"));
    }
    text_add(to, ".");
}

void describe_timing(const json_t *result, text *to) {
    double seconds = get_number(result, "seconds");
    double ceiling = get_number(result, "ceiling_seconds");
    text_printf(to, "%10.1f  %5.1f%%  %8.1f  ", seconds * 1e6, 100 * get_number(result, "spread"),
                get_number(result, "bytes") / seconds * 1e-9);
    if (ceiling > 0)
        text_printf(to, "%9.1f%%", 100 * ceiling / seconds);
    else
        text_printf(to, "%10s", "-");
    text_printf(to, "  %s%s", get_string(result, "case"),
                json_object_get(result, "fits_in_cache") ? " (fits in the cache)" : "");
    if (get_number(result, "flops") > 0)
        text_printf(to, "  %.4g TFLOP/s %s", get_number(result, "flops") / seconds * 1e-12,
                    get_string(result, "kernel"));
    if (get_number(result, "peer_seconds") > 0)
        text_printf(to, "  %.2fx %s", get_number(result, "peer_seconds") / seconds, get_string(result, "peer"));
}
