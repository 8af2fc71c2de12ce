// What reads and writes share in the C interface.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "base/process_mutex.hpp"
#include "capi/completion.hpp"
#include "capi/handles.hpp"

struct zj_request {
  std::shared_ptr<zj::Request> request;
  /// Empty for a write.
  std::weak_ptr<zj::Engine> engine;
  /// A forked child has the handle but not the threads, so there the request never ends.
  unsigned made_in = zj::generation();
  std::mutex mutex;
  std::vector<std::shared_ptr<zj::Completion>> completions;

  [[nodiscard]] bool inherited() const { return made_in != zj::generation(); }

  [[nodiscard]] bool wait(double seconds) const {
    if (request->wait(0)) return true;
    if (seconds == 0) return false;
    const auto running = engine.lock();
    const auto waiting = running ? running->mark_waiting() : nullptr;
    return request->wait(seconds);
  }
};

namespace zj {

/// The strides of a caller's memory that has the shape of `view`, checked along with its address.
Shape strides_of(const View& view, std::size_t item_size, const void* data,
                 const std::int64_t* given);

/// As `Writer::submit`. It checks the view and the caller's source first.
std::shared_ptr<Request> start_write(Context& context, const std::shared_ptr<const View>& view,
                                     const zj_source* values, bool awaited);

}  // namespace zj
