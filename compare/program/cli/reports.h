/* Which reports a run's folder holds, for each kind of run. */
#ifndef CLI_REPORTS_H
#define CLI_REPORTS_H

#include "report/report.h"

/* Fails if writing them would replace a file that quantcheck did not write. */
bool may_write_reports(const results *run, const char *folder, qc_error *error);
bool write_reports(const results *run, const char *folder, qc_error *error);

/* Removes what an earlier run left, so that it cannot pass for this one's. */
void remove_reports(const char *folder, bool saved_failures_too);

#endif
