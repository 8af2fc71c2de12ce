// Reads and writes that take their turn on a CUDA stream.
#pragma once

#include <memory>

#include "cufile/transfer.hpp"

namespace zj::cufile {

/// cuFile's resources for a stream, which must outlive it. Registrations of one stream share them.
class StreamRegistration {
 public:
  explicit StreamRegistration(void* stream);
  StreamRegistration(const StreamRegistration&) = delete;
  StreamRegistration& operator=(const StreamRegistration&) = delete;
  ~StreamRegistration();

 private:
  Driver driver_;
  void* stream_;
  void* context_;
};

/// Queues the job on its stream: after the work before it, and before the work after it. The
/// stream must live until the transfer has been seen to end. It cannot be cancelled.
std::shared_ptr<Transfer> enqueue(Job job);

}  // namespace zj::cufile
