#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>

#include "base/types.hpp"

namespace zj {

/// The sizes and counts that set the speed of reads and writes, and never their results. The choice
/// between the host and the GPU is in the two `cost_model.cpp`, and memory is divided by `Budget`.
struct Tuning {
  // Planning and scheduling

  /// Enough requests in flight to fill a disk's or a file server's queue.
  static constexpr std::size_t kBlockingThreads = 32;
  /// The longest that workers rest before they read ahead.
  static constexpr std::chrono::nanoseconds kLongestRest = std::chrono::milliseconds(10);
  /// A slice holds chunks of about this many decoded bytes: enough to fill a batch.
  static constexpr std::uint64_t kSliceBytes = 8 * kMiB;
  /// Less than this is not worth waking another thread for.
  static constexpr std::uint64_t kLeastSliceBytes = 256 * kKiB;
  /// Up to this many inner chunks are planned with their shard, and share batches with other
  /// shards.
  static constexpr std::size_t kMostInline = 16;
  /// Planning pauses while a request has this many batches waiting for memory.
  static constexpr std::size_t kMostWaitingBatches = 1024;
  /// And while this many inner chunks are waiting for their tables.
  static constexpr std::size_t kMostInnerChunks = 16384;
  /// The workers, and not the caller, list the chunks of a read with more selections than this.
  static constexpr std::size_t kMostSelectionsInline = 128;

  // Batches

  /// The stored bytes of a batch: enough to make the driver's cost per copy small, and still the
  /// size of a core's cache.
  static constexpr std::size_t kBatchInput = 2 * kMiB;
  /// Workers share one long range of a file in parts of this size, or half of it in a small read.
  static constexpr std::uint64_t kFetchPart = kMiB;
  /// However short, a stream needs tables and scratch as if it had this size.
  static constexpr std::uint64_t kLeastStreamLoad = 2 * kKiB;
  /// A run of this size in the host cache gets a batch of its own, and is uploaded without a copy.
  static constexpr std::uint64_t kLeastUploadInPlace = 512 * kKiB;
  /// A remote read of twice this size has more batches for the GPU than connections, and doubles
  /// them.
  static constexpr std::uint64_t kDeviceGrowthStep = 384 * kMiB;
  /// A larger unit that the host decodes is uploaded in pages.
  static constexpr std::uint64_t kLargestHostUpload = 8 * kMiB;
  /// A table that a conversion looks up goes along with each batch, unless it is larger than this.
  static constexpr std::size_t kLargestBatchTable = 4 * kKiB;
  /// Larger ones share so much of the device's memory. Beyond it, each has an allocation of its
  /// own.
  static constexpr std::size_t kPooledTables = 64 * kMiB;

  // Mapped pages

  /// Up to this many cores copy out of the page cache more slowly than the bus takes the bytes.
  static constexpr std::size_t kFewCores = 6;
  /// The stored bytes of a batch. The driver's cost for each pinning outweighs half as many.
  static constexpr std::size_t kMappedBatch = 16 * kMiB;
  /// A read of fewer stored bytes ends too soon for pinning to overlap with copying.
  static constexpr std::uint64_t kLeastMappedRead = 64 * kMiB;
  /// One thread waits for each batch that the staging memory holds.
  static constexpr std::size_t kMappedWaiters = 8;
  /// Bytes a second from the page cache to a pinned buffer.
  static constexpr double kCoreCopyRate = 6e9;
  /// Once pinning has taken this much longer than copying would have, it pauses.
  static constexpr std::chrono::milliseconds kPinningSlack{30};
  static constexpr std::chrono::seconds kPinningPause{5};

  // High-latency stores

  /// The quota that the open objects of such stores share, each by its `Job::weight`.
  static constexpr std::size_t kMostHighLatencyWeight = 1024;
  /// So few decoded bytes arrive in less time than another request would take.
  static constexpr std::uint64_t kNegligibleRead = 256 * kKiB;
  /// A larger chunk comes sooner over several connections.
  static constexpr std::uint64_t kLargestWholeRead = 8 * kMiB;

  // cuFile

  /// With `Io::automatic`, less than this from one chunk is not worth a transfer of its own.
  static constexpr std::uint64_t kLeastCufileTransfer = 256 * kKiB;
  /// Nor is a read of less than this worth giving up the page cache for.
  static constexpr std::uint64_t kLeastCufileRead = 8 * kMiB;
  /// The most that one batch or one window holds.
  static constexpr std::size_t kCufilePortion = 4 * kMiB;

  // Waves

  /// The driver has eight hardware queues by default, and more of ours would wait for each other.
  static constexpr std::size_t kWaveQueues = 8;
  /// A wave starts once it has this much to decode or place.
  static constexpr std::uint64_t kWaveLoad = 64 * kMiB;
  /// Streams that are split fill the GPU with less.
  static constexpr std::uint64_t kSplitWaveLoad = 15 * kMiB;
  /// Up to this load, a wave with nothing to decode takes less time than waking a thread twice.
  static constexpr std::uint64_t kTinyWaveLoad = 2 * kMiB;
  /// At least this many waves fit in the budget, so that they overlap however small it is.
  static constexpr std::size_t kLeastWaves = 4;
  /// From the cache the decoders set the pace, and more waves keep them busier.
  static constexpr std::size_t kCachedWaves = 6;

  // Writes

  /// A new write or read may be compared with all that are pending.
  static constexpr std::size_t kMostPendingWrites = 1024;
  /// A background write that gives a part of its objects waits for others to be combined with:
  /// until no write has come for the first of these, and at most for the second.
  static constexpr std::chrono::milliseconds kLingerPause{100};
  static constexpr std::chrono::milliseconds kLongestLinger{1000};
  /// Combined writes list the leaves that each of them touches, up to so many in all.
  static constexpr double kMostCombinedLeaves = 1 << 18;
  /// However small they are, a slice has at most so many objects, and a group so many leaves.
  static constexpr std::size_t kMostObjectsPerSlice = 1024;
  static constexpr std::size_t kMostLeavesPerGroup = 16384;
  /// A shard's untouched chunks are copied in steps of this size, and 16 times that at high
  /// latency.
  static constexpr std::uint64_t kCarryStep = 2 * kMiB;
  /// So many of a write's round trips to a high-latency store overlap.
  static constexpr std::size_t kWaitingThreads = 64;
  /// The most decoded bytes that are encoded together.
  static constexpr std::uint64_t kLargestGroup = 64 * kMiB;
  /// A thread plans so many groups at a time, and encodes each while the one before it is stored.
  static constexpr std::uint64_t kPlannedGroups = 16;
  /// nvCOMP's zstd encoder takes over a gigabyte of scratch for each call, so few calls can run at
  /// once, and each must be large to fill the device.
  static constexpr std::uint64_t kLeastNvcompSlice = 128 * kMiB;
  static constexpr std::uint64_t kLargestNvcompGroup = 512 * kMiB;
  /// A smaller group leaves much of the device idle, yet keeps the caller's kernels waiting.
  static constexpr std::uint64_t kLeastDeviceSlice = 32 * kMiB;
  /// Small chunks are encoded on the host while they are still in the processor's cache.
  static constexpr std::uint64_t kLeastHostSlice = 256 * kKiB;
  static constexpr std::uint64_t kLargestHostSlice = 2 * kMiB;
  /// So many groups compress on the device at once.
  static constexpr std::ptrdiff_t kCompressingGroups = 4;
  /// Large enough to make the driver's cost per copy small, and still the size of a core's cache.
  static constexpr std::uint64_t kDownloadWindow = 2 * kMiB;
  /// The windows' memory grows by so much at a time. How many are needed depends on timing, so it
  /// may grow in any write, and pinning a MiB holds up the caller's launches for about 0.4 ms.
  static constexpr std::size_t kWindowMemoryStep = 16 * kMiB;
  /// Fewer stored bytes than this are not worth another thread.
  static constexpr std::uint64_t kLeastDelivery = 4 * kMiB;
  /// More threads than this store one file no faster, and as many files are fastest with one each.
  static constexpr std::size_t kThreadsPerFile = 4;
  /// Making and committing an object takes about as long as storing so many bytes.
  static constexpr std::uint64_t kObjectLoad = 128 * kKiB;
  /// Pieces below this size share a system call.
  static constexpr std::uint64_t kLeastWrite = 256 * kKiB;
  /// Larger for O_DIRECT, where no page cache merges writes and the unaligned ends go through it.
  static constexpr std::uint64_t kLeastDirectWrite = 4 * kMiB;
};

}  // namespace zj
