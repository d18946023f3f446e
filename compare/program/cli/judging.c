#include "cli/judging.h"

#include <ctype.h>
#include <math.h>

#include "report/describe.h"
#include "report/report.h"
#include "system/paths.h"
#include "system/quoting.h"

#define DEFAULT_TIMEOUT 60

static json_t *worker_settings(const options *given, const char *backend_name) {
    json_t *settings = json_object();
    put_path(settings, "backend", backend_name);
    put_integer(settings, "coverage", given->coverage);
    put_path(settings, "step", given->step);
    put_integer(settings, "device", given->device);
    put_path(settings, "input", given->cases.input_file);
    if (given->out) {
        char *failures = join_path(given->out, FAILURES_NAME);
        put_path(settings, "failures", failures);
        free(failures);
    }
    return settings;
}

qc_status start_worker_for(supervisor *s, const options *given, const char *name, qc_error *error) {
    /* The scalar reference may take minutes on a user's tensor, and that is no failure. */
    double usual = strcasecmp(name, "reference") == 0 ? INFINITY : DEFAULT_TIMEOUT;
    return supervisor_start(s, worker_settings(given, name), given->timeout > 0 ? given->timeout : usual, error);
}

bool start_backend(supervisor *s, const options *given, const char *fallback, qc_error *error) {
    const char *name = given->backend ? given->backend : fallback ? fallback : "cuda";
    qc_status status = start_worker_for(s, given, name, error);
    if (status == QC_UNSUPPORTED && !given->backend && !fallback) {
        qc_error no_gpu = *error;
        supervisor_stop(s, error);
        name = "cpu";
        status = start_worker_for(s, given, name, error);
        if (status == QC_OK)
            put_string(s->hello, "no_gpu", no_gpu.message);
    }
    if (status == QC_OK)
        return true;
    supervisor_stop(s, &(qc_error){0});
    return status == QC_INVALID ? false : FAIL_WITHIN(error, "the backend '%s' cannot run", name);
}

void print_result(const json_t *result, const char *subject, bool with_details) {
    verdict outcome = verdict_of(result);
    text out = {0};
    for (const char *c = get_string(result, "verdict"); *c; c++)
        text_printf(&out, "%c", needs_attention(outcome) ? toupper((unsigned char)*c) : *c);
    text_add(&out, " ");
    text_add_printable(&out, subject);
    if (outcome == UNSUPPORTED) {
        text_add(&out, ": ");
        summarise_failure(result, &out);
    }
    text_add(&out, "\n");
    if (with_details && outcome != UNSUPPORTED)
        (outcome == PASS ? describe_evidence : describe_failure)(result, "  ", &out);
    fputs(out.chars, stdout);
    text_free(&out);
}

bool has_remarks(const json_t *result) {
    text remarks = {0};
    describe_evidence(result, "", &remarks);
    bool any = remarks.length > 0;
    text_free(&remarks);
    return any;
}

int conclude(const tally *counts, bool sound) {
    size_t open = counts->of[INCONCLUSIVE];
    text passes = {0};
    describe_passes(counts, &passes);
    if (passes.length)
        printf("passes: %s\n", passes.chars);
    text_free(&passes);
    if (counts->unanswered)
        printf("UNANSWERED: %zu of the passes are exports that still hold quantcheck's own outputs, so they say "
               "nothing "
               "about a device; export with --inputs-only\n",
               counts->unanswered);
    if (open)
        printf("inconclusive, so neither passed nor failed, and counted as skipped: %zu\n", open);
    if (sound && !tally_judged(counts))
        sound =
            !complain(&(qc_error){"nothing ran: the backend supports none of these cases, or they hold nothing"});
    printf("%zu passed, %zu failed, %zu skipped\n", counts->passed, counts->failed, counts->skipped);
    if (sound && counts->failed)
        return EXIT_CASE_FAILED;
    return sound && !open ? EXIT_PASSED : EXIT_BAD_USAGE;
}
