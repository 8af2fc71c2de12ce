#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/thread_pool.hpp"
#include "write/gpu/device_format.hpp"
#include "write/gpu/size_sample.hpp"
#include "write/gpu/workspace.hpp"
#include "write/leaf_write.hpp"

namespace zj {

struct SinkThreads;
struct StoredLeaf;

/// Filters, shuffles, compresses and frames the leaves that a `DeviceGather` assembles.
///
/// The device compresses each stream into a slot of its own. The host then learns their sizes and
/// lays out the chunks, and the device packs the streams so that of the whole group only stored
/// bytes cross the bus.
class DeviceEncoder : Immovable {
 public:
  /// Lays out its part of the workspace.
  DeviceEncoder(const Assignment& assignment, const DeviceFormat& format, const LeafGroup& group,
                DevicePool& pool, Workspace& workspace);

  /// Once the workspace is acquired, and before its tables are sent.
  void complete_tables();
  /// Runs the filters and the compressor, and waits for them. Returns false if the format is
  /// `sampled` and the codec's library would take a tenth less space. `helpers` run that library.
  [[nodiscard]] bool compress(ThreadPool& helpers);
  /// Then leaves the workspace with the packed bytes alone.
  void pack();
  /// Then: the decoded bytes of the leaves that the host must encode, since a filter has doubts.
  [[nodiscard]] std::uint64_t doubted_size() const;
  /// Hands every leaf to its object. Up to `helpers` of the threads take some objects.
  void deliver(SinkThreads& threads, std::size_t helpers) const;

 private:
  /// A leaf as it is stored: `head`, and packed bytes.
  struct Chunk {
    BloscHeader blosc;
    std::size_t first_stream = 0;
    /// Its bytes after the program's passes.
    ByteRange filtered;
    bool absent = false;
    /// If so, its elements are packed as they are.
    bool doubted = false;
    std::vector<std::uint8_t> head;
    ByteRange packed;
  };

  /// One of these is empty.
  struct Pass {
    Table<Filtering> filters;
    Table<Shuffling> shuffles;
  };

  /// What goes around a stream.
  struct Wrapping {
    FewBytes before;
    FewBytes after;
    bool announces_checksum = false;
  };

  void plan_pass(const EncodePass& pass);
  void plan_blosc();
  void plan_streams(const encode::Options& options);
  void plan_packing();

  void write_stream_table() const;
  void run_compressor(std::size_t first, std::size_t count);
  [[nodiscard]] bool compress_within_bound(SizeSample& brief, SizeSample& thorough,
                                           ThreadPool& helpers);
  /// As `SizeSample::estimate` takes them.
  [[nodiscard]] std::vector<std::uint64_t> stored_sizes(const SizeSample& sample) const;
  [[nodiscard]] bool is_absent(std::size_t chunk) const;

  void frame(const LeafWrite& leaf, Chunk& chunk);
  [[nodiscard]] bool frame_blocks(Chunk& chunk);
  [[nodiscard]] ByteRange compressed(std::size_t stream) const;
  [[nodiscard]] Wrapping wrapping(std::size_t stream) const;
  void add_packing(Chunk& chunk, ByteRange bytes, const Wrapping& around);
  [[nodiscard]] StoredLeaf stored_leaf(const LeafWrite& leaf, const Chunk& chunk) const;
  /// For the leaves from `first` to `last`, exclusive.
  void deliver_run(SinkThreads& threads, std::size_t first, std::size_t last) const;

  const Assignment& assignment_;
  const DeviceFormat& format_;
  const LeafGroup& group_;
  DevicePool& pool_;
  Workspace& workspace_;
  std::vector<Chunk> chunks_;
  /// What is shuffled as one: Blosc's blocks, or else the chunks.
  std::vector<ByteRange> blocks_;
  /// The chunks' own, and then those that only the samples have.
  std::vector<ByteRange> streams_;
  std::size_t own_streams_ = 0;
  std::optional<SizeSample> brief_;
  std::optional<SizeSample> thorough_;
  /// Where each stream is compressed to.
  std::vector<ByteRange> slots_;
  std::uint64_t scratch_size_ = 0;
  const std::uint8_t* packed_ = nullptr;

  Table<Filling> scans_;
  std::vector<Pass> passes_;
  Table<const std::uint8_t*> inputs_;
  Table<std::size_t> input_sizes_;
  Table<std::uint8_t*> outputs_;
  Table<Check> checks_;
  /// Holds the two below, which have a byte for each leaf.
  Table<std::uint8_t> flags_;
  Table<std::uint8_t> differs_;
  Table<std::uint8_t> doubts_;
  /// Holds the three below.
  Table<std::uint8_t> results_;
  Table<std::size_t> output_sizes_;
  Table<std::int32_t> statuses_;
  Table<std::uint32_t> digests_;
  Table<Packing> packs_;
  std::size_t packs_used_ = 0;
};

}  // namespace zj
