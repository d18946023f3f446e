#include "cli/reports.h"

#include "cli/options.h"
#include "system/paths.h"

static bool draw(results *run, const char *source_folder, const char *out, qc_error *error) {
    char *peer = join_path(source_folder, PEER_NAME);
    bool drawn = (!path_exists(peer) || attach_peer_timings(run, peer, error)) && make_folders(out, error) &&
                 may_write_reports(run, out, error) && write_reports(run, out, error);
    free(peer);
    return drawn;
}

static int report(options *given) {
    if (given->arguments.count > 1)
        return complain(&(qc_error){"report takes one run"});
    const char *source = given->arguments.count ? given->arguments.items[0] : DEFAULT_OUT;
    results run;
    qc_error error;
    if (!results_load(source, &run, &error))
        return complain(&error);
    char *source_folder = is_folder(source) ? must_copy(source) : folder_of(source);
    const char *out = given->out ? given->out : source_folder;
    int status = draw(&run, source_folder, out, &error) ? EXIT_PASSED : complain(&error);
    if (status == EXIT_PASSED) {
        char *page = join_path(out, PAGE_NAME);
        printf("report: %s\n", page);
        free(page);
    }
    free(source_folder);
    results_free(&run);
    return status;
}

const command report_command = {
    "report",
    "[DIR|FILE] [--out DIR]",
    "Draw index.html and junit.xml again from a run's results.jsonl",
    "out ",
    "It needs nothing but the results, so a run on a machine without gnuplot can be plotted on another.\n"
    "A " PEER_NAME " beside them adds another library's timings to a benchmark's plots.\n\n"
    "Examples:\n"
    "  quantcheck report " DEFAULT_OUT "\n"
    "  quantcheck report results.jsonl --out page\n",
    report,
};
