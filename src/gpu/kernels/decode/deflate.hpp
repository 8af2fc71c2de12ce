// Raw Deflate (RFC 1951), which must fill its input.
//
// As with zstd's literals, each thread decodes a segment from a guess, and again from where its
// neighbour ended, until all agree up to the end of the block. Literals go straight to their
// places.
#pragma once

#include <cstdint>

#include "gpu/kernels/decode/deflate_codes.hpp"
#include "gpu/kernels/decode/runs.hpp"

namespace zj::decode {
namespace deflate {

inline constexpr std::int32_t kSegmentBits = 512;
static_assert(kSegmentBits + 1 <= kMostRuns);

/// Where a thread's walk ended, and why.
struct Exit {
  enum Cause : std::uint8_t { kSegment, kBlock, kFault };

  std::int32_t position;
  Cause cause;
};

struct Memory {
  Codes codes;
  Exit exits[kThreads];
  std::uint64_t tallies[kThreads + 1];
  Runs runs;
  TileMemory tile;
};

class StreamDecoder {
 public:
  ZJ_TEAM StreamDecoder(Team& team, Memory& memory, Input input, Output& output)
      : team_(team), memory_(memory), input_(input), output_(output) {}

  ZJ_TEAM Status decode() {
    enum Type : std::uint8_t { kStored, kFixed, kDynamic, kReserved };
    for (bool last = false; !last;) {
      const std::uint64_t header = bits_at(input_, position_);
      const std::uint32_t type = low_bits(header >> 1U, 2);
      last = (header & 1U) != 0;
      position_ += 3;
      if (type == kReserved) return Status::malformed;
      const Status status = type == kStored ? copy_stored() : decode_block(type == kFixed);
      if (status != Status::ok) return status;
    }
    return static_cast<std::uint32_t>(position_ + 7) / 8 == input_.size ? Status::ok
                                                                        : Status::malformed;
  }

 private:
  struct Segment {
    std::int32_t entry;
    bool stale;
    Tally tally;
  };

  /// Drops the whole bytes that were read, which keeps positions small. Returns false past the end.
  ZJ_TEAM bool drop_read() {
    if (static_cast<std::uint32_t>(position_ + 7) / 8 > input_.size) return false;
    input_ = input_.from(position_ / 8);
    position_ %= 8;
    return true;
  }

  ZJ_TEAM Status copy_stored() {
    position_ = round_up(position_, 8);
    const auto lengths = static_cast<std::uint32_t>(bits_at(input_, position_));
    const std::uint32_t size = lengths & 0xFFFFU;
    position_ += 32;
    if (!drop_read() || (size ^ (lengths >> 16U)) != 0xFFFFU || size > input_.size)
      return Status::malformed;
    if (size > output_.capacity - output_.size) return Status::too_long;
    copy_bytes(team_, output_.data + output_.size, input_.data, size);
    output_.size += size;
    input_ = input_.from(size);
    return Status::ok;
  }

  ZJ_TEAM Status decode_block(bool fixed) {
    Codes& codes = memory_.codes;
    if (!(fixed ? codes.fix(team_) : codes.read(team_, input_, position_)))
      return Status::malformed;
    for (Exit exit{}; exit.cause == Exit::kSegment;) {
      if (!drop_read()) return Status::malformed;
      Own<Segment> segments;
      const std::uint32_t count = settle(segments);
      exit = memory_.exits[count - 1];
      if (exit.cause == Exit::kFault) return Status::malformed;
      if (const Status status = expand(segments, count); status != Status::ok) return status;
      position_ = exit.position;
    }
    return Status::ok;
  }

  /// Decodes the symbols that start in a thread's segment. `literals(count)` precedes each match,
  /// and ends the walk.
  ZJ_TEAM Exit walk(std::uint32_t thread, std::int32_t position, auto literal, auto literals,
                    auto match) const {
    const auto size = static_cast<std::int32_t>(8 * least<std::uint32_t>(input_.size, kMiB));
    const std::int32_t end = kSegmentBits * static_cast<std::int32_t>(thread + 1);
    Exit::Cause cause = Exit::kSegment;
    std::uint32_t pending = 0;
    BitReader reader(input_, position);
    // The codes of lengths and distances come in groups, each with one more extra bit.
    const auto value_of = [&](std::uint32_t code, std::uint32_t group) {
      const std::uint32_t extra = most(code / group, 1U) - 1;
      return ((code - (group * extra)) << extra) + reader.take(extra);
    };
    while (reader.position() < end) {
      const std::uint32_t symbol = memory_.codes.lengths.take(reader);
      if (symbol < kEndOfBlock) {
        literal(pending++, symbol);
        continue;
      }
      if (symbol == kEndOfBlock || symbol >= kLengthSymbols) {
        cause = symbol == kEndOfBlock ? Exit::kBlock : Exit::kFault;
        break;
      }
      const std::uint32_t length = symbol == 285 ? 258 : 3 + value_of(symbol - 257, 4);
      const std::uint32_t distance = memory_.codes.distances.take(reader);
      if (distance >= kDistanceSymbols) {
        cause = Exit::kFault;
        break;
      }
      literals(pending);
      pending = 0;
      match(1 + value_of(distance, 2), length);
    }
    literals(pending);
    return {.position = reader.position(),
            .cause = reader.position() > size ? Exit::kFault : cause};
  }

  /// Returns how many segments belong to the block.
  ZJ_TEAM std::uint32_t settle(Own<Segment>& segments) {
    team_.apart([&](std::uint32_t thread) {
      segments[thread] = {.entry = most<std::int32_t>(position_, kSegmentBits * thread),
                          .stale = true};
    });
    while (true) {
      const std::uint32_t last = team_.first([&](std::uint32_t thread) {
        Segment& segment = segments[thread];
        if (segment.stale) {
          Tally tally;
          memory_.exits[thread] = walk(
              thread, segment.entry, [](std::uint32_t, std::uint32_t) {},
              [&](std::uint32_t count) { tally.add(count); },
              [&](std::uint32_t /*distance*/, std::uint32_t length) { tally.add(length); });
          segment.tally = tally;
        }
        return thread == kThreads - 1 || memory_.exits[thread].cause != Exit::kSegment;
      });
      const std::uint32_t moved = team_.first([&](std::uint32_t thread) {
        if (thread == 0) return segments[thread].stale = false;
        // After a false end, the next thread keeps its own guess until that is put right.
        const Exit exit = memory_.exits[thread - 1];
        Segment& segment = segments[thread];
        segment.stale = exit.cause == Exit::kSegment && exit.position != segment.entry;
        if (segment.stale) segment.entry = exit.position;
        return segment.stale;
      });
      if (moved > last) return last + 1;
    }
  }

  /// Takes as many segments at a time as have room for their runs.
  ZJ_TEAM Status expand(Own<Segment>& segments, std::uint32_t count) {
    Own<Tally> before;
    const Tally all = team_.scan(before, [&](std::uint32_t thread) {
      return thread < count ? segments[thread].tally : Tally{};
    });
    if (!all.fits(output_)) return Status::too_long;
    std::uint64_t* tallies = memory_.tallies;
    team_.each([&](std::uint32_t thread) {
      tallies[thread] = before[thread].packed;
      if (thread == 0) tallies[kThreads] = all.packed;
    });
    for (std::uint32_t first = 0, last = 0; first < count; first = last) {
      const auto up_to = [&](std::uint32_t thread) {
        return Tally{tallies[thread] - tallies[first]};
      };
      last = team_.first([&](std::uint32_t thread) {
        return thread >= count || (thread > first && up_to(thread + 1).runs() > kMostRuns);
      });
      const Tally tally = up_to(last);
      team_.each([&](std::uint32_t thread) {
        if (thread < first || thread >= last) return;
        RunWriter writer(memory_.runs, output_, up_to(thread));
        walk(
            thread, segments[thread].entry,
            [&](std::uint32_t index, std::uint32_t byte) {
              output_.data[writer.position() + index] = byte;
            },
            [&](std::uint32_t length) { writer.literals(writer.position(), length); },
            [&](std::uint32_t distance, std::uint32_t length) { writer.match(distance, length); });
      });
      const Input literals{.data = output_.data, .size = output_.capacity};
      const Status status =
          RunExpander(team_, memory_.runs, memory_.tile, literals, output_).expand(tally);
      if (status != Status::ok) return status;
    }
    return Status::ok;
  }

  Team& team_;
  Memory& memory_;
  Input input_;
  Output& output_;
  /// In bits.
  std::int32_t position_ = 0;
};

}  // namespace deflate

struct Deflate {
  using Memory = deflate::Memory;

  ZJ_TEAM static Status decode(Team& team, Memory& memory, Input input, Output& output,
                               Scratch /*scratch*/) {
    return deflate::StreamDecoder(team, memory, input, output).decode();
  }
};

}  // namespace zj::decode
