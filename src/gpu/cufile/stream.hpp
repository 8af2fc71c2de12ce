// Reads and writes that take their turn on a CUDA stream.
#pragma once

#include <memory>

#include "gpu/cufile/transfer.hpp"

namespace zj::cufile {

class SideStream;

/// cuFile's resources for the transfers on a stream. Registrations of one stream share them.
class StreamRegistration {
 public:
  explicit StreamRegistration(void* stream);

  [[nodiscard]] SideStream& side() const { return *side_; }

 private:
  Driver driver_;
  std::shared_ptr<SideStream> side_;
};

/// Queues the job on its stream: after the work before it, and before the work after it. The
/// stream must live until the transfer has been seen to end. It cannot be cancelled.
std::shared_ptr<Transfer> enqueue(Job job);

}  // namespace zj::cufile
