// The process's network threads, which all stores share, and their connections with them. They
// start on demand and end when they have been idle for a while. A forked child starts afresh.
#pragma once

#include "base/process_mutex.hpp"
#include "store/http/exchange.hpp"

namespace zj {

/// Queues `exchange`, whose `done` then runs once on a network thread. Throws if it cannot.
void submit(Exchange exchange);

/// For brief changes to what remote stores share between threads.
inline std::mutex& remote_mutex() { return process_mutex(Guarded::remote_stores); }

}  // namespace zj
