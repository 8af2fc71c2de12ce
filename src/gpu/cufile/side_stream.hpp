// The streams that cuFile's stream calls run on.
//
// In compatibility mode, cuFile 1.17 to 1.20 has the GPU wait until a word of pinned memory holds a
// sequence number. It never clears that word, and frees it with the number in it when a stream is
// deregistered. A transfer that is given the same memory reports success without having waited for
// its bytes. So cuFile only sees streams of ours, which stay registered until its driver closes.
#pragma once

#include <functional>
#include <mutex>

namespace zj::cufile {

/// It is never destroyed. Its context must be current, and the driver held.
class SideStream {
 public:
  explicit SideStream(void* context);

  /// Registers it, once for each opening of the driver. That may wait for all the GPU's work.
  void prepare();
  /// What `queue` puts on the stream that it is given takes its turn on `stream`.
  void run_in_turn(void* stream, const std::function<void(void*)>& queue);

 private:
  void* context_;
  void* stream_;
  std::mutex mutex_;
  unsigned registered_in_ = 0;
};

}  // namespace zj::cufile
