// All that reads and writes need of a GPU. CUDA implements it, and so do the tests, on the host.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <variant>

#include "gpu/device_speed.hpp"
#include "gpu/kernels/decode/load.hpp"
#include "gpu/kernels/decode/stream_table.hpp"
#include "gpu/kernels/encode/options.hpp"
#include "gpu/kernels/filter/scan.hpp"
#include "gpu/kernels/place/placement.hpp"
#include "gpu/kernels/place/sparse_rows.hpp"
#include "gpu/kernels/write/encode_rows.hpp"
#include "plan/framing_probe.hpp"
#include "runtime/arena.hpp"

namespace zj {

/// Follows every buffer that a decoder reads: nvCOMP loads whole words, perhaps past a stream's
/// end.
inline constexpr std::size_t kReadSlack = 64;

/// A point in a queue of device work. Must not outlive its device.
class Fence : Immovable {
 public:
  virtual ~Fence() = default;
  /// Spins until the work before it has finished.
  virtual void wait() = 0;
  /// Likewise, but leaves the core to other threads, and returns a little later.
  virtual void sleep() { wait(); }
};

/// Pins the pages of mapped files, and waits for no kernel. Safe from many threads.
class Pinner : Immovable {
 public:
  virtual ~Pinner() = default;
  /// Where `Device::upload` finds these whole, read-only pages, or null if they cannot be pinned.
  /// They outlast any change to their file. The result must not outlive the pinner.
  [[nodiscard]] virtual Allocation pin(Bytes pages) = 0;
};

struct EncodeNeeds {
  /// The room that each stream must have, if that is more than `encode::output_bound`.
  std::size_t output_size = 0;
  std::size_t scratch_size = 0;
};

using Rows = std::variant<std::span<const Gathering>, std::span<const SmallGathering>,
                          std::span<const Filling>, std::span<const Filtering>,
                          std::span<const Shuffling>, std::span<const Packing>>;

/// An ordered queue of device work, used by one thread at a time. Only `wait` blocks. Spans and
/// tables are in device memory.
class DeviceQueue {
 public:
  virtual ~DeviceQueue() = default;

  /// The work that is on the queue now.
  [[nodiscard]] virtual std::shared_ptr<Fence> mark() = 0;
  virtual void follow(const Fence& fence) = 0;
  /// Between pinned and device memory, either way. The addresses and the size are multiples of 16.
  virtual void copy(std::uint8_t* to, const std::uint8_t* from, std::size_t size) = 0;
  virtual void decode(const DecodeLoad& load, const StreamTable& streams, Bytes scratch) = 0;
  virtual void check(const StreamTable& streams, std::span<Check> checks) = 0;
  virtual void join(const StreamTable& streams, std::span<const Join> joins) = 0;
  virtual void place(std::span<const Tile> tiles, TileNeeds needs) = 0;
  virtual void place_sparse(std::span<const SparseRow> rows) = 0;
  virtual void scan(std::span<const ScanSegment> segments) = 0;

  virtual void run(Rows rows, Bases bases) = 0;
  /// Inputs and outputs start at multiples of 4. nvCOMP heeds only the codec among the options.
  virtual void encode(const encode::Options& options, const EncodeTable& streams, StreamLoad load,
                      Bytes scratch) = 0;
  /// Computes the digests of the inputs that `checks` name, one for each stream.
  virtual void digest(const EncodeTable& streams, std::span<Check> checks,
                      std::uint32_t* digests) = 0;
  /// To pinned memory. The fence is passed once the bytes are there.
  [[nodiscard]] virtual std::shared_ptr<Fence> download(std::uint8_t* to, const std::uint8_t* from,
                                                        std::size_t size) = 0;

  /// To device memory at any alignment, from there or from pageable memory, which may change as
  /// soon as this returns.
  virtual void bring(std::uint8_t* to, const std::uint8_t* from, std::size_t size) = 0;

  /// Spins for a moment, and returns whether all the work has finished.
  [[nodiscard]] virtual bool poll() noexcept = 0;
  /// Sleeps until all the work has finished.
  virtual void wait() = 0;
};

/// Safe from many threads. Failures throw `device` or `out_of_memory`.
class Device {
 public:
  virtual ~Device() = default;

  [[nodiscard]] virtual int ordinal() const = 0;
  [[nodiscard]] virtual DeviceSpeed speed() const = 0;
  [[nodiscard]] virtual Allocation allocate(std::size_t size) = 0;
  [[nodiscard]] virtual Allocation allocate_pinned(std::size_t size) = 0;
  [[nodiscard]] virtual std::unique_ptr<DeviceQueue> make_queue() = 0;
  /// Null if it cannot have one. That takes a tenth of a second, and `Budget::kPinnerMemory`.
  [[nodiscard]] virtual std::shared_ptr<Pinner> make_pinner() = 0;

  /// Throws unless the device can reach a caller's `memory`.
  virtual void check_reachable(const void* memory) const = 0;
  /// The work that is now on a caller's stream. Throws as `check_reachable`, and if the stream is
  /// capturing a graph.
  [[nodiscard]] virtual std::shared_ptr<Fence> mark(const void* memory, void* stream) = 0;
  /// Starts a copy from pinned memory. It never waits for a queue or for a caller's stream.
  [[nodiscard]] virtual std::shared_ptr<Fence> upload(std::uint8_t* to, const std::uint8_t* from,
                                                      std::size_t size) = 0;

  /// Likewise, from device memory.
  [[nodiscard]] virtual std::shared_ptr<Fence> relay(std::uint8_t* to, const std::uint8_t* from,
                                                     std::size_t size) = 0;
  /// Likewise starts the probes. They and their results are in pinned memory.
  [[nodiscard]] virtual std::shared_ptr<Fence> probe(std::span<const Probe> probes) = 0;

  [[nodiscard]] virtual std::size_t input_alignment(DeviceCodec codec) const = 0;
  [[nodiscard]] virtual std::size_t scratch_size(const DecodeLoad& load) const = 0;
  [[nodiscard]] virtual EncodeNeeds encode_needs(const encode::Options& options,
                                                 StreamLoad load) const = 0;
};

// For arenas. `device` must outlive them, and may be null if they are never used.

inline MemorySource device_memory(Device* device) {
  return {.allocate = [device](std::size_t size) { return device->allocate(size); }};
}

inline MemorySource pinned_memory(Device* device,
                                  std::size_t largest_step = MemorySource::kLargestStep) {
  return {.allocate = [device](std::size_t size) { return device->allocate_pinned(size); },
          .largest_step = largest_step};
}

}  // namespace zj
