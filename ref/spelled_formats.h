#ifndef QC_SPELLED_FORMATS_H
#define QC_SPELLED_FORMATS_H

#include <quantcheck/format.h>

#define NARROW_USES (QC_USE_CAST | QC_USE_ELEMENT | QC_USE_FACTOR)

/* For a name such as e3m4_ieee_b3 or int6. NULL if it spells no format. */
const qc_format *qc_find_spelled_format(const char *name);

#endif
