#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/thread_pool.hpp"
#include "codec/framing/blosc_frame.hpp"
#include "write/assignment.hpp"
#include "write/gpu/workspace.hpp"
#include "write/leaf_write.hpp"

namespace zj {

struct StoredLeaf;

/// How a device encodes the leaves of a chain.
struct DeviceFormat {
  EncodeProgram program;
  Compression compression;
  /// Nothing if the bytes are stored as they are.
  std::optional<DeviceCodec> codec;
  /// Whether the bytes are swapped or shuffled first.
  bool rearranges = false;
  /// Decoded bytes of the longest stream.
  std::uint64_t stream_size = 0;
};

/// Nothing unless `device` can encode the assignment's leaves.
std::optional<DeviceFormat> device_format(const Assignment& assignment, const Device& device);

/// About how much of the device's memory a group of `size` decoded bytes needs.
std::uint64_t footprint(const DeviceFormat& format, const Device& device, std::uint64_t size);

/// Shuffles, compresses and frames the leaves that a `DeviceGather` assembles.
///
/// The device compresses each stream into a slot of its own. The host then learns their sizes and
/// lays out the chunks, and the device packs the streams so that only stored bytes cross the bus.
class DeviceEncoder {
 public:
  /// Lays out its part of the workspace.
  DeviceEncoder(const Assignment& assignment, const DeviceFormat& format, const LeafGroup& group,
                DevicePool& pool, Workspace& workspace);

  /// Once the workspace is acquired, and before its tables are sent.
  void complete_tables() const;
  /// Encodes, and leaves the workspace with the packed bytes alone.
  void encode();
  /// Hands every leaf to its object. Up to `helpers` of the pool's threads take some objects.
  void deliver(ThreadPool& pool, std::size_t helpers) const;

 private:
  /// A leaf as it is stored: `head`, packed bytes, and a zstd frame's checksum.
  struct Chunk {
    BloscHeader blosc;
    std::size_t first_stream = 0;
    /// Where its bytes are once swapped and shuffled.
    std::uint64_t prepared = 0;
    bool absent = false;
    std::vector<std::uint8_t> head;
    ByteRange packed;
  };

  void plan_blosc(const LeafWrite& leaf, Chunk& chunk);
  void plan_plain(const LeafWrite& leaf, Chunk& chunk);
  void add_shuffle(Shuffling block);
  void lay_out_streams();

  void compress() const;
  void frame(const LeafWrite& leaf, Chunk& chunk);
  [[nodiscard]] bool frame_blocks(Chunk& chunk);
  [[nodiscard]] ByteRange compressed(std::size_t stream) const;
  void pack(Chunk& chunk, ByteRange bytes, bool with_length, std::uint32_t swap_unit = 1);
  [[nodiscard]] StoredLeaf stored_leaf(const Chunk& chunk) const;
  /// For the leaves from `first` to `last`, exclusive.
  void deliver_run(std::size_t first, std::size_t last) const;

  const Assignment& assignment_;
  const DeviceFormat& format_;
  const LeafGroup& group_;
  DevicePool& pool_;
  Workspace& workspace_;
  std::vector<Chunk> chunks_;
  std::vector<Shuffling> shuffle_rows_;
  std::vector<ByteRange> streams_;
  StreamLoad load_;
  /// The streams' slots, side by side.
  std::uint64_t output_slots_ = 0;
  std::uint64_t output_slot_size_ = 0;
  std::uint64_t scratch_size_ = 0;

  Table<Filling> scans_;
  Table<Shuffling> shuffles_;
  Table<const std::uint8_t*> inputs_;
  Table<std::size_t> input_sizes_;
  Table<std::uint8_t*> outputs_;
  /// Holds the four below.
  Table<std::uint8_t> results_;
  Table<std::uint8_t> differs_;
  Table<std::size_t> output_sizes_;
  Table<std::int32_t> statuses_;
  Table<std::uint32_t> digests_;
  Table<Packing> packs_;
  std::size_t packs_used_ = 0;
};

}  // namespace zj
