// What each request of the GPU libc and of the OpenMP device runtime does on the host.
#pragma once

#include "plugins/common/rpc/rpc_heap.h"
#include "plugins/common/rpc/rpc_port.h"

namespace ferry {

enum class RpcOpcode : uint32_t {
  Nothing = 'c' << 24,
  Exit,
  WriteToStdout,
  WriteToStderr,
  WriteToStream,
  WriteLineToStdout,
  Read,
  ReadLine,
  Open,
  Close,
  Malloc,
  Free,
  HostCall,
  Abort,
  IsAtEnd,
  HasError,
  ClearError,
  Seek,
  Tell,
  Flush,
  Unget,
  PrintToStdout,
  PrintToStderr,
  PrintToStream,
  PrintPackedToStdout,
  PrintPackedToStderr,
  PrintPackedToStream,
  Remove,
  Rename,
  System,
  OpenMpHostCall = 'o' << 24,
};

/// Runs the whole exchange. False, with the port untouched, if the opcode is unknown.
bool serveRpc(RpcPort &port, RpcHeap &heap);

/// Whether a kernel has called exit or abort. The kernel ends before its request has been served,
/// and the program must not run on meanwhile.
bool isEndingForKernel();

} // namespace ferry
