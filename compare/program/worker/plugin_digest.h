/* Tells one build of a plug-in from another. */
#ifndef PLUGIN_DIGEST_H
#define PLUGIN_DIGEST_H

#include <stdint.h>

/* A hash of the plug-in's file, and of the libraries that it has brought into the process `worker`, other than the
 * system's and the GPU driver's. It does not depend on where they lie. The caller frees it. */
char *plugin_digest(const char *path, int64_t worker);

#endif
