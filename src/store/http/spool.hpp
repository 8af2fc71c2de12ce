#pragma once

#include <mutex>
#include <vector>

#include "base/types.hpp"
#include "store/posix.hpp"

namespace zj {

/// A value of a size that is not known beforehand. It is in memory while it and all the others are
/// small, and otherwise in a file without a name in the temporary directory.
class Spool {
 public:
  Spool() = default;
  Spool(const Spool&) = delete;
  Spool& operator=(const Spool&) = delete;
  ~Spool();

  /// Safe from many threads.
  void write(std::uint64_t offset, ConstBytes bytes);
  /// Ends the writing. The result lives as long as the spool, which then holds no descriptor.
  ConstBytes finish();

 private:
  bool grow(std::uint64_t size);
  void spill();
  void write_file(std::uint64_t offset, ConstBytes bytes) const;

  std::mutex mutex_;
  std::uint64_t size_ = 0;
  std::vector<std::uint8_t> memory_;
  Descriptor file_;
  void* mapping_ = nullptr;
};

}  // namespace zj
