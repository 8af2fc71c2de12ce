#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "base/thread_pool.hpp"
#include "write/gpu/device_format.hpp"
#include "write/gpu/workspace.hpp"

namespace zj {

/// Pieces of a group's streams, which both the device and the codec's own library compress. That
/// shows whether the device keeps to the bound on these values, whatever they are.
///
/// The pieces depend only on the streams' sizes, so the same write has the same outcome each time.
class SizeSample {
 public:
  enum class Depth : std::uint8_t {
    /// The library takes less time over it than the device over the group.
    brief,
    /// Its pieces have several of the device's blocks, and so show what is lost between them.
    thorough,
  };

  SizeSample() = default;
  /// `blocks` are what is shuffled as one, and have one or more of the first `whole` of `streams`
  /// each. Both are in the order of their offsets. It appends the pieces that are parts of streams.
  SizeSample(const DeviceFormat& format, Depth depth, std::span<const ByteRange> blocks,
             std::size_t whole, std::vector<ByteRange>& streams, Workspace& workspace);

  /// The most bytes that it appends for a group of `size`.
  [[nodiscard]] static std::uint64_t most_appended(const DeviceFormat& format, Depth depth,
                                                   std::uint64_t size);

  /// The pieces on their way to the host. Its end waits for them.
  struct Copy : Immovable {
    Copy(const SizeSample& sample, DevicePool& pool, const Workspace& workspace,
         DeviceQueue& queue);
    ~Copy();

    Arena::Lease memory;
    std::shared_ptr<Fence> arrival;
  };

  /// Has the library compress the pieces, on this thread and on `helpers`.
  void measure(const Copy& copy, const DeviceFormat& format, ThreadPool& helpers);
  [[nodiscard]] bool is_measured() const { return reference_size_ > 0; }
  /// Then: whether the pieces shrink so far that a brief sample is unlikely to clear the group.
  [[nodiscard]] bool shrinks_far(const DeviceFormat& format) const;

  /// The device's size for a stream.
  using SizeOf = std::function<std::uint64_t(std::size_t)>;
  // These judge a group that the device has compressed to `stored` bytes.

  /// Whether a brief sample shows that the group keeps to the bound.
  [[nodiscard]] bool clears(const DeviceFormat& format, std::uint64_t stored,
                            const SizeOf& size_of) const;
  /// Whether a thorough one shows that it may not.
  [[nodiscard]] bool exceeds_bound(const DeviceFormat& format, const SizeSample& brief,
                                   std::uint64_t stored, const SizeOf& size_of) const;

 private:
  struct Piece {
    std::size_t stream = 0;
    /// In the copy.
    ByteRange range;
  };

  [[nodiscard]] double reference_ratio() const;
  [[nodiscard]] double own_size(const SizeOf& size_of) const;
  /// How many times as large the group is.
  [[nodiscard]] double scale() const;
  /// The share of the library's size that the group seems to take beyond it.
  [[nodiscard]] double excess(std::uint64_t stored, const SizeOf& size_of) const;

  /// Of the streams from which the pieces are taken.
  std::uint64_t group_size_ = 0;
  std::vector<Piece> pieces_;
  Table<Packing> rows_;
  /// Of all the pieces, as they are and by the library.
  std::uint64_t size_ = 0;
  std::uint64_t reference_size_ = 0;
};

}  // namespace zj
