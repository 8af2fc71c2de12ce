// Raw Deflate (RFC 1951), which must fill its input.
//
// Each thread decodes a segment of a block. Literals go straight to their places.
#pragma once

#include <cstdint>

#include "gpu/kernels/decode/deflate_codes.hpp"
#include "gpu/kernels/decode/deflate_settle.hpp"
#include "gpu/kernels/decode/runs.hpp"

namespace zj::decode {
namespace deflate {

inline constexpr std::int32_t kSegmentBits = 512;
static_assert(kSegmentBits + 1 <= kMostRuns);

/// Where a thread's walk ended, and why.
struct Exit {
  std::int32_t position;
  Stop cause;
};

struct Memory {
  CodeLengths lengths;
  /// Behind the header, or -1 if that is malformed.
  std::int32_t first_symbol;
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
    for (bool last = false; !last;) {
      const std::uint64_t header = bits_at(input_, position_);
      const auto type = static_cast<BlockType>(low_bits(header >> 1U, 2));
      last = (header & 1U) != 0;
      position_ += 3;
      if (type == BlockType::reserved) return Status::malformed;
      const Status status =
          type == BlockType::stored ? copy_stored() : decode_block(type == BlockType::fixed);
      if (status != Status::ok) return status;
    }
    return static_cast<std::uint32_t>(position_ + 7) / 8 == input_.size ? Status::ok
                                                                        : Status::malformed;
  }

 private:
  struct Segment {
    std::int32_t entry;
    Tally tally;
  };

  ZJ_TEAM static std::int32_t at(std::uint32_t thread, std::uint32_t offset) {
    return static_cast<std::int32_t>((kSegmentBits * thread) + offset);
  }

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

  ZJ_TEAM std::int32_t read_header(bool fixed) {
    if (fixed) {
      memory_.lengths.fix();
      return position_;
    }
    HeaderReader header(input_, position_);
    const auto put = [&](std::uint32_t i, std::uint32_t word) { memory_.lengths.words[i] = word; };
    return header.read(put) ? header.position() : -1;
  }

  ZJ_TEAM Status decode_block(bool fixed) {
    serially(team_, [&] { memory_.first_symbol = read_header(fixed); });
    position_ = memory_.first_symbol;
    if (position_ < 0) return Status::malformed;
    memory_.codes.build(team_, memory_.lengths);
    for (Exit exit{}; exit.cause == Stop::limit;) {
      if (!drop_read()) return Status::malformed;
      Own<Segment> segments;
      const std::uint32_t count = count_segments(segments);
      exit = memory_.exits[count - 1];
      if (exit.cause == Stop::fault) return Status::malformed;
      if (const Status status = expand(segments, count); status != Status::ok) return status;
      position_ = exit.position;
    }
    return Status::ok;
  }

  /// Decodes the symbols that start before `end`. `literals(count)` precedes each match, and ends
  /// the walk.
  ZJ_TEAM Exit walk(std::int32_t position, std::int32_t end, auto literal, auto literals,
                    auto match) const {
    const auto size = static_cast<std::int32_t>(8 * least<std::uint32_t>(input_.size, kMiB));
    std::uint32_t pending = 0;
    BitReader reader(input_, position, kWidestSymbol);
    const Stop cause =
        walk_symbols(memory_.codes, reader, end, [&](std::uint32_t length, std::uint32_t value) {
          if (length == 1) return literal(pending++, value);
          literals(pending);
          pending = 0;
          match(value, length);
        });
    literals(pending);
    return {.position = reader.position(), .cause = reader.position() > size ? Stop::fault : cause};
  }

  /// Returns how many segments belong to the block.
  ZJ_TEAM std::uint32_t count_segments(Own<Segment>& segments) {
    // Trying all entries takes about as long as so many rounds.
    constexpr std::uint32_t kPatience = 12;
    constexpr auto kIgnore = [](auto...) {};
    const auto passed = [](Exit exit, std::int32_t end, std::uint32_t otherwise) {
      return exit.cause == Stop::limit ? static_cast<std::uint32_t>(exit.position - end)
                                       : otherwise;
    };
    Exit* exits = memory_.exits;
    const std::uint32_t last = settle(
        team_, kSegmentBits, kPatience, position_,
        [&](std::uint32_t thread, std::uint32_t entry, bool /*again*/) {
          Tally tally;
          exits[thread] = walk(
              at(thread, entry), at(thread + 1, 0), kIgnore,
              [&](std::uint32_t count) { tally.add(count); },
              [&](std::uint32_t /*distance*/, std::uint32_t length) { tally.add(length); });
          segments[thread] = {.entry = at(thread, entry), .tally = tally};
        },
        [&](std::uint32_t thread) {
          return thread == kThreads - 1 || exits[thread].cause != Stop::limit;
        },
        // After a false end, the next thread keeps its own guess until that is put right.
        [&](std::uint32_t thread, std::uint32_t entry) {
          return passed(exits[thread - 1], at(thread, 0), entry);
        },
        [&](std::uint32_t thread, std::uint32_t from, std::uint32_t to) {
          const std::int32_t end = at(thread, to);
          return passed(walk(at(thread, from), end, kIgnore, kIgnore, kIgnore), end, kStopped);
        });
    return last + 1;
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
            segments[thread].entry, at(thread + 1, 0),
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
