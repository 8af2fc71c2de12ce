#pragma once

#include <cstdint>
#include <optional>

#include "write/gpu/device_pool.hpp"
#include "write/object_write.hpp"

namespace zj {

/// Takes encoded bytes from the device to drafts by cuFile. It lays a stretch of a file out in a
/// window of staging memory, so that many small leaves make one aligned transfer.
class CufileSink {
 public:
  /// Whether it should take objects like this one, which is about to get some bytes, if each gets
  /// about `size`. It may block.
  [[nodiscard]] static bool suits(DevicePool& pool, ObjectWrite& object, std::uint64_t size);

  explicit CufileSink(DevicePool& pool);

  /// As `ObjectWrite::append`. Bytes on the host may change once this returns, and those on the
  /// device after `finish`.
  void append(ObjectWrite& object, ConstBytes bytes);
  /// Stores what is left. It must come before an object's last leaf ends, and between objects.
  void finish(ObjectWrite& object);

 private:
  void flush(ObjectWrite& object);
  void store(ObjectWrite& object, ConstBytes bytes);

  DevicePool& pool_;
  CufilePath& path_;
  Arena::Lease window_;
  DevicePool::BorrowedQueue queue_;
  std::optional<RegisteredFile> file_;
  /// The part of the file that is in the window, which starts with its first sector.
  ByteRange held_;
};

}  // namespace zj
