#pragma once

namespace zarrjet::python {

/// Makes SIGTERM wait for this process's pending writes before it ends the process, unless the
/// signal has a handler or is ignored. That works whatever Python's main thread is doing.
void finish_writes_on_sigterm();

}  // namespace zarrjet::python
