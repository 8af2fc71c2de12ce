#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "base/thread_pool.hpp"
#include "write/gpu/device_format.hpp"
#include "write/gpu/workspace.hpp"

namespace zj {

/// Pieces of a group's streams, which both the device and the codec's own library compress. That
/// shows whether the device keeps to the bound on these values, whatever they are.
///
/// The choice of pieces is not random, so the same write has the same outcome each time.
class SizeSample {
 public:
  enum class Depth : std::uint8_t {
    /// The library takes less time over it than the device over the group.
    brief,
    /// Its pieces have several of the device's blocks, and so show what is lost between them.
    thorough,
  };

  /// The pieces on their way to the host. Its end waits for them.
  struct Copy : Immovable {
    Copy(const SizeSample& sample, DevicePool& pool, const Workspace& workspace,
         DeviceQueue& queue);
    ~Copy();

    Arena::Lease memory;
    std::shared_ptr<Fence> arrival;
  };

  struct Estimate {
    /// The share of the library's size that the group takes beyond it.
    double excess = 0;
    /// The same with its standard error, which is large where the pieces disagree.
    double most_excess = 0;
    /// How many times the group shrinks on the device, and the pieces in the library.
    double ratio = 0;
    double reference_ratio = 0;
  };

  /// A piece that is only a part of a stream is one more stream for the device. So it appends some
  /// to `streams`, as long as any that it will put there. The first `whole` are the group's own, in
  /// the order of their offsets.
  SizeSample(const DeviceFormat& format, Depth depth, std::size_t whole,
             std::vector<ByteRange>& streams, const DevicePool& pool, Workspace& workspace);

  /// The most bytes that it appends for a group of `size`.
  [[nodiscard]] static std::uint64_t most_appended(const DeviceFormat& format, Depth depth,
                                                   std::uint64_t size);

  /// Takes its pieces from `blocks`, which have one or more streams each, and writes its rows in
  /// the acquired workspace. `phase`, from 0 to 1, moves them within the blocks.
  void choose(std::span<const ByteRange> blocks, double phase, const Workspace& workspace);
  /// Then: the streams that the device must compress beside the group's own.
  [[nodiscard]] std::size_t first_part() const { return first_part_; }
  [[nodiscard]] std::size_t part_count() const { return part_count_; }
  [[nodiscard]] Table<Packing> rows() const { return rows_; }

  /// Has the library compress the pieces, on this thread and on `helpers`.
  void measure(const Copy& copy, ThreadPool& helpers);
  [[nodiscard]] bool is_measured() const { return measured_; }
  [[nodiscard]] double reference_ratio() const;
  /// `sizes` are the device's for each stream, or 0 for one of the group's that is not stored.
  /// Nothing if the pieces hold too little of what takes the group's space.
  [[nodiscard]] std::optional<Estimate> estimate(std::span<const std::uint64_t> sizes) const;

 private:
  struct Piece {
    /// The stream that it is taken from, and the one that it is.
    std::size_t source = 0;
    std::size_t stream = 0;
    /// In the copy.
    ByteRange range;
    std::uint64_t reference_size = 0;
    bool constant = false;
  };

  const DeviceFormat& format_;
  std::vector<ByteRange>& streams_;
  std::size_t whole_;
  std::uint64_t piece_size_ = 0;
  std::size_t most_pieces_ = 0;
  std::size_t first_part_;
  std::size_t part_count_ = 0;
  std::vector<Piece> pieces_;
  Table<Packing> rows_;
  bool measured_ = false;
};

}  // namespace zj
