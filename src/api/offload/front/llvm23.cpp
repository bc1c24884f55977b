// libLLVMOffload.so.23.1: the API as LLVM 23.1 declares it. That is ours, but for three names.
#pragma redefine_extname olInit hiddenInit
#pragma redefine_extname olInitWithCodeLoc hiddenInitWithCodeLoc
#pragma redefine_extname olInitWithArgs olInit
#pragma redefine_extname olInitWithArgsWithCodeLoc olInitWithCodeLoc

#pragma redefine_extname olCreateEvent hiddenCreateEvent
#pragma redefine_extname olCreateEventWithCodeLoc hiddenCreateEventWithCodeLoc
#pragma redefine_extname olCreateEventWithFlags olCreateEvent
#pragma redefine_extname olCreateEventWithFlagsWithCodeLoc olCreateEventWithCodeLoc

#pragma redefine_extname olLaunchKernel hiddenLaunchKernel
#pragma redefine_extname olLaunchKernelWithCodeLoc hiddenLaunchKernelWithCodeLoc
#pragma redefine_extname olLaunchKernelWithArgs olLaunchKernel
#pragma redefine_extname olLaunchKernelWithArgsWithCodeLoc olLaunchKernelWithCodeLoc

#include "api/offload/front/core.h"

#define OL_LIFETIME_FUNCTION FERRY_FORWARD_LIFETIME
#define OL_FUNCTION FERRY_FORWARD
#include "ferry/OffloadFunctions.def"
