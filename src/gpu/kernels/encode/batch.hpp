// The streams of one call, cut into blocks. Every pass but the first has a team for each block.
#pragma once

#include <cstdint>

#include "base/types.hpp"
#include "gpu/kernels/decode/stream_table.hpp"
#include "gpu/kernels/encode/options.hpp"
#include "gpu/kernels/encode/window.hpp"

namespace zj::encode {

inline constexpr std::uint32_t kBlockSize = 128 * kKiB;
/// In a stream of up to this size, the near links reach nearly everything.
inline constexpr std::uint32_t kShortStream = 32 * kKiB;
/// Of what counts as a run.
inline constexpr std::uint32_t kLongestPeriod = 8;
/// The scratch has room for a match in so many bytes.
inline constexpr std::uint32_t kBytesPerMatch = 4;

struct Match {
  /// In its block.
  std::uint32_t start = 0;
  std::uint32_t length = 0;
  std::uint32_t distance = 0;

  [[nodiscard]] ZJ_TEAM std::uint32_t end() const { return start + length; }
};

struct alignas(8) PackedMatch {
  /// The length is in the low bits of this one, so that it can be added to.
  std::uint32_t low;
  std::uint32_t high;

  ZJ_TEAM static PackedMatch of(Match match) {
    return {.low = match.length | (match.distance << 18U),
            .high = match.start | (match.distance >> 14U << 18U)};
  }
  [[nodiscard]] ZJ_TEAM Match unpack() const {
    const PackedMatch both = *this;
    return {.start = low_bits(both.high, 18),
            .length = low_bits(both.low, 18),
            .distance = (both.low >> 18U) | (both.high >> 18U << 14U)};
  }
};

/// A block has a hint for each piece of this size.
inline constexpr std::uint32_t kPiece = 128;
inline constexpr std::uint32_t kPieces = kBlockSize / kPiece;
/// A long distance at which some of a piece repeats, or 0.
using Hint = std::uint32_t;

/// For each position of a block, the distance to an earlier one that seems to start with the same
/// bytes, or 0.
class Links {
 public:
  /// A link from this on holds the high bits of a distance, and the next position's the low ones.
  static constexpr std::uint32_t kFar = 0xFFC0;

  ZJ_TEAM explicit Links(std::uint8_t* bytes) : bytes_(bytes) {}

  [[nodiscard]] ZJ_TEAM std::uint32_t near_at(std::uint32_t at) const {
    return load<std::uint16_t>(bytes_ + (2 * at));
  }
  /// For a format in which no near link is `kFar` or more.
  [[nodiscard]] ZJ_TEAM std::uint32_t far_at(std::uint32_t at) const {
    const std::uint32_t link = near_at(at);
    return link < kFar ? link : ((link - kFar) << 16U) | near_at(at + 1);
  }
  ZJ_TEAM void set_near(std::uint32_t at, std::uint32_t distance) const {
    store<std::uint16_t>(bytes_ + (2 * at), distance);
  }
  ZJ_TEAM void set_far(std::uint32_t at, std::uint32_t distance) const {
    set_near(at, distance < kFar ? distance : kFar + (distance >> 16U));
    if (distance >= kFar) set_near(at + 1, distance);
  }

  /// The first position from `at` on that has a link, or one from `stop` on.
  [[nodiscard]] ZJ_TEAM std::uint32_t next(std::uint32_t at, std::uint32_t stop) const {
    struct alignas(16) Eight {
      std::uint64_t low, high;
    };
    for (; at < stop; at = (at | 7U) + 1) {
      const auto [low, high] = load<Eight>(bytes_ + (2 * (at & ~7U)));
      const std::uint32_t skipped = at % 8;
      const std::uint64_t first = (skipped < 4 ? low : high) >> (16 * (skipped % 4));
      if (first != 0) return at + (lowest_of(first) / 16);
      if (skipped < 4 && high != 0) return (at & ~7U) + 4 + (lowest_of(high) / 16);
    }
    return at;
  }

 private:
  std::uint8_t* bytes_;
};

struct alignas(16) Block {
  const std::uint8_t* data;
  /// Two halves, and the hints. The first half holds the links and then the matches. The second
  /// holds the anchors, then a `FarTable`, then each thread's matches, and then what a format makes
  /// of all.
  std::uint8_t* scratch;
  std::uint32_t stream;
  std::uint32_t stream_size;
  /// In the stream.
  std::uint32_t position;
  std::uint32_t size;
  /// Later passes write these.
  std::uint32_t match_count = 0;
  std::uint32_t coded_size = 0;
  /// One of the two in `Options`.
  std::uint8_t effort = 0;
  std::uint8_t hashed_bytes = 0;
  /// Whether four bytes seldom recur nearby.
  bool noisy = false;
  bool has_hints = false;
  /// How many bytes its `FarTable` hashes, or 0 if it has none.
  std::uint8_t far_bytes = 0;

  static constexpr std::uint32_t kSpare = 64;

  ZJ_TEAM static std::uint32_t half_of(std::uint32_t size) {
    return (2 * round_up(size, 16U)) + kSpare;
  }
  ZJ_TEAM static std::uint32_t scratch_of(std::uint32_t size) {
    return (2 * half_of(size)) + round_up<std::uint32_t>(sizeof(Hint) * ceil_div(size, kPiece), 16);
  }
  /// An empty stream has an empty block.
  ZJ_HOST_DEVICE static std::uint32_t count_of(std::size_t size) {
    return size == 0 ? 1 : static_cast<std::uint32_t>(ceil_div<std::size_t>(size, kBlockSize));
  }

  [[nodiscard]] ZJ_TEAM bool is_last() const { return position + size == stream_size; }
  [[nodiscard]] ZJ_TEAM Window window() const {
    return {.data = in_global_memory(data), .size = size, .history = position};
  }
  [[nodiscard]] ZJ_TEAM std::uint8_t* first_half() const { return in_global_memory(scratch); }
  [[nodiscard]] ZJ_TEAM std::uint8_t* second_half() const { return first_half() + half_of(size); }
  [[nodiscard]] ZJ_TEAM Links links() const { return Links(first_half()); }
  [[nodiscard]] ZJ_TEAM Hint* hints() const {
    return reinterpret_cast<Hint*>(second_half() + half_of(size));
  }
  [[nodiscard]] ZJ_TEAM PackedMatch* matches() const {
    return reinterpret_cast<PackedMatch*>(first_half());
  }
  /// Behind the last is an empty one, at the end of the block.
  [[nodiscard]] ZJ_TEAM Match match(std::uint32_t index) const {
    return index < match_count ? matches()[index].unpack() : Match{.start = size};
  }
  /// Where the literals before a match start.
  [[nodiscard]] ZJ_TEAM std::uint32_t literals_before(std::uint32_t index) const {
    return index > 0 ? matches()[index - 1].unpack().end() : 0;
  }
};

struct EncodeBatch {
  EncodeTable table;
  Options options;
  std::uint32_t streams;
  /// There may be fewer blocks. The rest of the table then has no scratch.
  std::uint32_t teams;
  Block* blocks;
  std::uint8_t* block_scratch;
};

/// `scratch` has at least `scratch_size` bytes.
EncodeBatch make_batch(const Options& options, const StreamLoad& load, const EncodeTable& table,
                       Bytes scratch);

/// The first pass, of one team.
struct ListBlocks {
  using Memory = NoMemory;
  static constexpr const char* kName = "list";

  ZJ_TEAM static void run(Team& team, Memory& /*memory*/, const EncodeBatch& batch,
                          std::uint32_t /*index*/) {
    // Each round gives a thread few streams, so that the team's accesses stay close together.
    constexpr std::uint32_t kEach = 4;
    Room used;
    for (std::uint32_t first = 0; first < batch.streams; first += kEach * kThreads) {
      const auto for_streams = [&](std::uint32_t thread, auto visit) {
        for (std::uint32_t i = 0; i < kEach; ++i) {
          const std::uint32_t stream = first + (kEach * thread) + i;
          if (stream < batch.streams) visit(stream, batch.table.input_sizes[stream]);
        }
      };
      Own<Room> before;
      const Room more = team.scan(before, [&](std::uint32_t thread) {
        Room room;
        for_streams(thread,
                    [&](std::uint32_t, std::uint32_t size) { room = room + Room::of(size); });
        return room;
      });
      team.apart([&](std::uint32_t thread) {
        Room at = used + before[thread];
        for_streams(thread, [&](std::uint32_t stream, std::uint32_t size) {
          list(batch, stream, size, at);
          at = at + Room::of(size);
        });
      });
      used = used + more;
    }
    team.apart([&](std::uint32_t thread) {
      for (auto i = used.blocks + thread; i < batch.teams; i += kThreads) batch.blocks[i] = {};
    });
  }

 private:
  struct Room {
    std::uint64_t blocks = 0;
    std::uint64_t bytes = 0;

    ZJ_TEAM static Room of(std::uint32_t size) {
      const std::uint64_t whole = Block::count_of(size) - 1;
      return {.blocks = whole + 1,
              .bytes = (whole * Block::scratch_of(kBlockSize)) +
                       Block::scratch_of(size - (whole * kBlockSize))};
    }
    ZJ_TEAM Room operator+(const Room& later) const {
      return {.blocks = blocks + later.blocks, .bytes = bytes + later.bytes};
    }
  };

  ZJ_TEAM static void list(const EncodeBatch& batch, std::uint32_t stream, std::uint32_t size,
                           Room at) {
    const std::uint8_t* data = batch.table.inputs[stream];
    for (std::uint32_t i = 0; i < Block::count_of(size); ++i) {
      const std::uint32_t position = i * kBlockSize;
      batch.blocks[at.blocks + i] = {
          .data = data + position,
          .scratch = batch.block_scratch + at.bytes + (i * Room::of(kBlockSize).bytes),
          .stream = stream,
          .stream_size = size,
          .position = position,
          .size = least(size - position, kBlockSize)};
    }
  }
};

/// Makes a pass of a step that takes a block. The step gets a copy, and may write the results in
/// the table's own row once the team has been through a step.
template <class Step>
struct BlockPass {
  using Memory = Step::Memory;
  static constexpr const char* kName = Step::kName;

  ZJ_TEAM static void run(Team& team, Memory& memory, const EncodeBatch& batch,
                          std::uint32_t index) {
    const Block block = batch.blocks[index];
    if (block.scratch != nullptr) Step::run(team, memory, batch, block, batch.blocks[index]);
  }
};

/// The sum of `value(block)` over consecutive blocks.
template <class T>
ZJ_TEAM T sum_blocks(Team& team, const Block* first, std::uint32_t count, auto value) {
  if (count == 0) return {};
  Own<T> before;
  return team.scan(before, [&](std::uint32_t thread) {
    const auto [begin, end] = Share::of(thread, count, 1);
    T sum{};
    for (std::uint32_t i = begin; i < end; ++i) sum = sum + value(first[i]);
    return sum;
  });
}

/// By one thread of a stream's last block.
ZJ_TEAM void report(const EncodeBatch& batch, const Block& block, std::uint32_t size) {
  batch.table.output_sizes[block.stream] = size;
  batch.table.statuses[block.stream] = 0;
}

}  // namespace zj::encode
