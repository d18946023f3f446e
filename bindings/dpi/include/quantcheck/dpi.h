/* The functions that quantcheck_pkg.sv imports. Their types are those that DPI-C gives its arguments, so the
 * library needs nothing of any one simulator. A unit is a case whose shape is one transaction; threads may not
 * share one. */
#ifndef QUANTCHECK_DPI_H
#define QUANTCHECK_DPI_H

#include <quantcheck/call.h>

/* An operand is a packed vector of this many bits. Element i of a format of W bits lies in bits [i*W +: W]. */
#define QC_DPI_BITS 4096

/* Why this thread's last call failed. A failed call returns NULL, or a negative number. */
QC_EXTERN const char *qc_dpi_error(void);

QC_EXTERN void *qc_dpi_open(const char *id);
QC_EXTERN void qc_dpi_close(void *unit);

/* For a unit of the op cast: returns the flags of qc_cast_flags. */
QC_EXTERN int qc_dpi_cast(void *unit, unsigned x, unsigned noise, unsigned *code);

/* An input keeps its value until it is set again. Every one must have been set before a run. */
QC_EXTERN int qc_dpi_set(void *unit, const char *name, const uint32_t *bits);
QC_EXTERN int qc_dpi_run(void *unit);
QC_EXTERN int qc_dpi_get(void *unit, const char *name, uint32_t *bits);

/* How many elements differ from that output of the last run. All NaN codes count as one. */
QC_EXTERN int qc_dpi_mismatches(void *unit, const char *name, const uint32_t *bits);

#endif
