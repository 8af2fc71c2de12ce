// The blocks of a long zstd frame: where each lies, and what it needs of those before it.
#pragma once

#include <cstdint>

#include "codec/framing/stream_frame.hpp"
#include "gpu/kernels/decode/split/batch.hpp"
#include "gpu/kernels/decode/zstd_chains.hpp"

namespace zj::decode::zstd {

/// What the headers of some blocks say together.
struct Headers {
  std::uint32_t literals = 0;
  std::uint32_t sequences = 0;
  /// For each code, one more than the index of the last block that describes it, or 0.
  std::uint32_t sources[kFields + 1] = {};

  ZJ_TEAM Headers operator+(const Headers& later) const {
    Headers sum{.literals = literals + later.literals, .sequences = sequences + later.sequences};
    for (std::uint32_t i = 0; i <= kTree; ++i) sum.sources[i] = most(sources[i], later.sources[i]);
    return sum;
  }
};

struct alignas(16) SplitBlock {
  Block block;
  /// Those of its sequences, behind the tables.
  Input bits;
  /// Of its header in the input.
  std::uint32_t offset;
  /// The counts leave it out, and the sources take it in.
  Headers before;
  /// What its sequences make, and how many of its literals they take. The other literals follow.
  std::uint32_t matched;
  std::uint32_t used;
  /// In the output.
  std::uint32_t start;
  /// Those that it leaves, in terms of those that it finds. Once it has a start, those it finds.
  Repeats repeats;

  [[nodiscard]] ZJ_TEAM std::uint32_t size() const { return matched + block.literal_count - used; }
};

/// The scratch of a frame.
struct FrameTables {
  /// The smallest window. Encoders cut no shorter blocks, unless they are flushed all the time.
  static constexpr std::size_t kBytesPerBlock = kKiB;
  static constexpr std::size_t kSpareBlocks = 16;

  /// A sequence seldom makes under 4 bytes on average, or takes under half a byte.
  ZJ_HOST_DEVICE static std::size_t sequence_room(std::size_t size, std::size_t stored) {
    return 2 * (size / 8 < stored ? size / 8 : stored);
  }
  ZJ_HOST_DEVICE static std::size_t block_room(std::size_t frames, std::size_t size) {
    return (frames * kSpareBlocks) + (size / kBytesPerBlock);
  }

  ZJ_TEAM explicit FrameTables(const SplitStream& stream)
      : blocks(reinterpret_cast<SplitBlock*>(stream.scratch)),
        sequences(
            reinterpret_cast<std::uint64_t*>(blocks + block_room(1, stream.output.capacity))) {}

  SplitBlock* blocks;
  std::uint64_t* sequences;
};

/// Lists the blocks, and gives the literals of all a place at the end of the output.
class IndexBlocks {
  static constexpr std::uint32_t kWindow = 16 * kKiB;

 public:
  struct Memory {
    alignas(16) std::uint8_t window[kWindow];
    /// The offset of the next header, and how many there were before it.
    std::uint32_t next;
    std::uint32_t count;
    bool last;
  };

  ZJ_TEAM static bool run(Team& team, Memory& memory, SplitStream& stream) {
    SplitBlock* blocks = FrameTables(stream).blocks;
    if (!find_offsets(team, memory, stream, blocks)) return false;
    const std::uint32_t count = memory.count;
    const std::uint32_t capacity = stream.output.capacity;
    Headers all;
    for (std::uint32_t first = 0; first < count; first += kThreads) {
      if (team.any([&](std::uint32_t thread) {
            return first + thread < count && !read_header(stream.input, blocks[first + thread]);
          })) {
        return false;
      }
      Own<Headers> before;
      const Headers more = team.scan(before, [&](std::uint32_t thread) {
        const std::uint32_t index = first + thread;
        return index < count ? headers_of(blocks[index].block, index) : Headers{};
      });
      if (team.any([&](std::uint32_t thread) {
            const std::uint32_t index = first + thread;
            return index < count && !inherit(blocks[index], index, all + before[thread]);
          })) {
        return false;
      }
      all = all + more;
      if (all.literals > capacity ||
          all.sequences > FrameTables::sequence_room(capacity, stream.input.size)) {
        return false;
      }
    }
    serially(team, [&] {
      stream.pieces = count;
      stream.literals = stream.output.data + (capacity - all.literals);
    });
    return true;
  }

 private:
  /// Only a header says where the next is, so one thread walks them. Where blocks are short, the
  /// team fetches a window for it.
  ZJ_TEAM static bool find_offsets(Team& team, Memory& memory, const SplitStream& stream,
                                   SplitBlock* blocks) {
    const Input input = stream.input;
    const ZstdHeader frame = parse_zstd_header(input.data, input.size);
    const std::size_t room = FrameTables::block_room(1, stream.output.capacity);
    const auto may_follow = [&](std::uint32_t at, std::uint32_t count) {
      return count < room && at + BlockHeader::kSize <= input.size;
    };
    if (frame.size == 0) return false;
    for (std::uint32_t next = frame.size, found = 0; may_follow(next, found);) {
      const auto origin = static_cast<std::int32_t>(next - misalignment(input.data + next, 16));
      team.each([&](std::uint32_t thread) {
        for (std::uint32_t i = 16 * thread; i < kWindow; i += 16 * kThreads) {
          store(memory.window + i, quad_at(input, origin + static_cast<std::int32_t>(i)));
        }
      });
      serially(team, [&] {
        std::uint32_t at = next;
        std::uint32_t count = found;
        const auto is_staged = [&] { return at - origin + BlockHeader::kSize <= kWindow; };
        for (bool more = true; more;) {
          blocks[count++].offset = at;
          const BlockHeader header(is_staged() ? memory.window + (at - origin) : input.data + at);
          at += BlockHeader::kSize + header.stored();
          memory.last = header.last;
          more = !header.last && may_follow(at, count) &&
                 (is_staged() || header.stored() > kWindow / 8);
        }
        memory.next = at;
        memory.count = count;
      });
      next = memory.next;
      found = memory.count;
      if (memory.last) return next + (frame.has_checksum ? 4 : 0) == input.size;
    }
    return false;
  }

  ZJ_TEAM static bool read_header(Input frame, SplitBlock& split) {
    Input rest = frame.from(split.offset);
    Block block;
    const bool sound = read_block(rest, block) && block.literal_count <= kLargestBlock;
    split.block = block;
    return sound;
  }

  ZJ_TEAM static Headers headers_of(const Block& block, std::uint32_t index) {
    Headers own{.literals = block.literal_count, .sequences = block.sequence_count};
    for (std::uint32_t code = 0; code <= kTree; ++code) {
      own.sources[code] = describes(block, code) ? index + 1 : 0;
    }
    return own;
  }

  /// Returns false if the block repeats a code that none before it had.
  ZJ_TEAM static bool inherit(SplitBlock& split, std::uint32_t index, Headers before) {
    bool found = true;
    for (std::uint32_t code = 0; code <= kTree; ++code) {
      if (describes(split.block, code)) before.sources[code] = index + 1;
      found &= before.sources[code] != 0 || !uses(split.block, code);
    }
    split.before = before;
    return found;
  }
};

/// Once the blocks' sizes are known, gives each its start and the distances that it may repeat.
struct PlaceBlocks {
  using Memory = NoMemory;

  struct Effect {
    std::uint32_t size = 0;
    Repeats repeats;

    ZJ_TEAM Effect operator+(const Effect& later) const {
      return {.size = size + later.size, .repeats = repeats + later.repeats};
    }
  };

  ZJ_TEAM static bool run(Team& team, Memory& /*memory*/, SplitStream& stream) {
    SplitBlock* blocks = FrameTables(stream).blocks;
    const std::uint32_t count = stream.pieces;
    Effect all{.repeats = Repeats::of_new_frame()};
    for (std::uint32_t first = 0; first < count; first += kThreads) {
      Own<Effect> before;
      const Effect more = team.scan(before, [&](std::uint32_t thread) {
        if (first + thread >= count) return Effect{};
        const SplitBlock& block = blocks[first + thread];
        return Effect{.size = block.size(), .repeats = block.repeats};
      });
      team.apart([&](std::uint32_t thread) {
        if (first + thread >= count) return;
        const Effect found = all + before[thread];
        blocks[first + thread].start = found.size;
        blocks[first + thread].repeats = found.repeats;
      });
      all = all + more;
      if (all.size > stream.output.capacity) return false;
    }
    serially(team, [&] { stream.output.size = all.size; });
    const ZstdHeader frame = parse_zstd_header(stream.input.data, stream.input.size);
    return !frame.sized || frame.content_size == all.size;
  }
};

}  // namespace zj::decode::zstd
