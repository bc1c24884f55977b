#include "api/export.h"

/// Lets a program tell that it runs on Ferry.
FERRY_EXPORT const char *ferry_version() { return FERRY_VERSION; }
