// libFerryOffload.so: the API as ferry/OffloadAPI.h declares it.
#include "api/offload/front/core.h"

#define OL_LIFETIME_FUNCTION FERRY_FORWARD_LIFETIME
#define OL_FUNCTION FERRY_FORWARD
#include "ferry/OffloadFunctions.def"
