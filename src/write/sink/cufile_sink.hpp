#pragma once

#include <cstdint>
#include <optional>

#include "write/sink/sink.hpp"

namespace zj {

/// Takes encoded bytes from the device to drafts by cuFile. It lays a stretch of a file out in a
/// window of staging memory, so that many small leaves make one aligned transfer.
class CufileSink final : public Sink {
 public:
  /// It may block.
  [[nodiscard]] static bool takes(DevicePool& pool, const SinkQuery& query);

  explicit CufileSink(DevicePool& pool);

  void append(ObjectWrite& object, const StoredLeaf& leaf) override;
  void finish(ObjectWrite& object) override;

 private:
  /// Bytes on the host may change once this returns, and those on the device after `finish`.
  void stage(ObjectWrite& object, ConstBytes bytes);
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
