// Finds where the blocks of a Deflate stream seem to start.
//
// A start that is false or missed costs time, and never changes the result.
#pragma once

#include <cstdint>

#include "gpu/kernels/decode/deflate_codes.hpp"
#include "gpu/kernels/decode/split/deflate_pieces.hpp"

namespace zj::decode::deflate {

/// Noise, such as the low bytes of shuffled floats, makes runs of stored blocks. They are cheap to
/// find, and need no other search.
struct FindStoredRuns {
  using Memory = NoMemory;

  ZJ_TEAM static void run(Team& team, Memory& /*memory*/, const DecodeBatch& batch,
                          std::uint32_t index) {
    const TeamShare share = batch.share_of(index, kTilesPerPiece);
    if (share.stream == nullptr || share.stream->declined) return;
    const Input input = share.stream->input;
    if (input.size > kLargestSplitInput) return;
    for (std::uint32_t i = share.index; i * kRegionBytes < input.size; i += share.count) {
      Own<StoredRange> before;
      const StoredRange longest = team.scan(
          before, [&](std::uint32_t thread) { return search(input, i * kRegionBytes, thread); });
      team.apart([&](std::uint32_t thread) {
        if (thread == 0) StreamTables(*share.stream).regions()[i].stored = longest;
      });
    }
  }

 private:
  /// It reads aligned words, so it may start a little before the region.
  ZJ_TEAM static StoredRange search(Input input, std::uint32_t region, std::uint32_t thread) {
    StoredRange longest;
    ZJ_NO_UNROLL
    for (std::uint32_t offset = 16 * thread; offset < kRegionBytes; offset += 16 * kThreads) {
      const auto at = static_cast<std::int32_t>(region + offset - misalignment(input.data, 16));
      const Quad quad = quad_at(input, at);
      const std::uint32_t next = quad_at(input, at + 16).words[0];
      std::uint32_t left = 0;
      ZJ_UNROLL
      for (std::uint32_t i = 0; i < 16; ++i) {
        const std::uint32_t lengths =
            shift_down(i < 12 ? quad.words[(1 + (i / 4)) % 4] : next, quad.words[i / 4], 8 * i);
        left |= are_stored_lengths(lengths) ? 1U << i : 0;
      }
      for (; left != 0; left &= left - 1) {
        const std::int32_t byte = at + static_cast<std::int32_t>(lowest_one(left));
        const std::uint32_t end = byte > 0 ? end_of_stored(input, 8U * byte) : 0;
        const Place place = Place::of_header(input, end);
        if (end != 0 && place.type == BlockType::stored &&
            end_of_stored(input, place.position) != 0) {
          longest = longest + StoredRange{.begin = 8U * (byte + 4), .end = end};
        }
      }
    }
    return longest;
  }
};

/// Tests every bit for the header of a dynamic block, and every byte for the length of a stored
/// one.
class FindStarts {
  static constexpr std::uint32_t kWords = kRegionBytes / 4 / kThreads;
  /// The regions whose suspects are examined together. Noise has up to 140 in each.
  static constexpr std::uint32_t kMostRegions = 8;
  static constexpr std::uint32_t kMostSuspects = 2 * kMostRegions * kThreads;
  static constexpr std::uint32_t kShareBits = 12;
  /// Headers of last blocks would double the work, so they are sought only this near the end.
  static constexpr std::uint32_t kLastBlockBytes = 256 * kKiB;

 public:
  /// A team waits for one thread to read a whole header. In a large batch, it sifts several regions
  /// for each such wait.
  ZJ_HOST_DEVICE static std::uint32_t unit_of(const DecodeBatch& batch) {
    constexpr std::uint32_t kTilesPerRegion = kRegionBytes / kTile;
    const std::uint32_t regions = 1 + (batch.extent.tiles / kTilesPerRegion / 1024);
    return kTilesPerRegion * (regions < kMostRegions ? regions : kMostRegions);
  }

  struct Memory {
    /// How much of a `LengthCode` four symbols take, by their lengths.
    std::uint8_t shares[1U << kShareBits];
    std::uint32_t masks[kWords][kThreads];
    std::uint32_t suspects[kMostSuspects];
  };

  ZJ_TEAM static void run(Team& team, Memory& memory, const DecodeBatch& batch,
                          std::uint32_t index) {
    const TeamShare share = batch.share_of(index, unit_of(batch));
    if (share.stream == nullptr || share.stream->declined) return;
    const Input input = share.stream->input;
    const std::uint32_t regions = ceil_div(input.size, kRegionBytes);
    const std::uint32_t each = ceil_div(regions, share.count);
    const std::uint32_t end = least(regions, (share.index + 1) * each);
    if (share.index * each >= end || input.size > kLargestSplitInput) return;
    team.each([&](std::uint32_t thread) { fill_shares(memory, thread); });
    for (std::uint32_t first = share.index * each; first < end; first += kMostRegions) {
      search(team, memory, *share.stream, first, least(kMostRegions, end - first));
    }
  }

 private:
  ZJ_TEAM static void fill_shares(Memory& memory, std::uint32_t thread) {
    ZJ_UNROLL
    for (std::uint32_t first = 0; first < 1U << kShareBits; first += kThreads) {
      std::uint32_t sum = 0;
      ZJ_UNROLL
      for (std::uint32_t i = 0; i < kShareBits; i += 3) {
        sum += (128U >> low_bits((first + thread) >> i, 3)) % 128;
      }
      memory.shares[first + thread] = least(sum, 255U);
    }
  }

  /// Suspects are starts that count from the first of the regions.
  ZJ_TEAM static void search(Team& team, Memory& memory, const SplitStream& stream,
                             std::uint32_t first, std::uint32_t regions) {
    constexpr std::uint32_t kRegionSpan = 2 * 8 * kRegionBytes;
    const Input input = stream.input;
    const std::uint32_t origin = 8 * kRegionBytes * first;
    // Nothing follows a last block.
    const bool needless = Place::of_block(input, 0).last;
    std::uint32_t count = 0;
    for (std::uint32_t i = 0; i < regions && !needless; ++i) {
      count = add_suspects(team, memory, stream, first + i, i * kRegionSpan, count);
    }
    count = keep_if(team, memory, count, [&](std::uint32_t& suspect) {
      const std::uint32_t position = origin + (suspect / 2);
      const bool stored = seems_stored(input, position);
      suspect += stored ? 1 : 0;
      return is_convincing(input, position, stored);
    });
    const auto count_before = [&](std::uint32_t region) {
      const std::uint32_t start = region * kRegionSpan;
      if (count == 0 || memory.suspects[0] >= start) return 0U;
      return 1 +
             last_at_most(start - 1, count, [&](std::uint32_t i) { return memory.suspects[i]; });
    };
    static_assert(kMostRegions * kWarp == kThreads);
    team.each([&](std::uint32_t thread) {
      const std::uint32_t region = thread / kWarp;
      if (region >= regions) return;
      const std::uint32_t before = count_before(region);
      const std::uint32_t own = least(count_before(region + 1) - before, Region::kMostStarts);
      Region& found = StreamTables(stream).regions()[first + region];
      if (thread % kWarp == 0) found.count = own;
      for (std::uint32_t i = thread % kWarp; i < own; i += kWarp) {
        found.starts[i] = memory.suspects[before + i] % kRegionSpan;
      }
    });
  }

  /// Returns how many there are now.
  ZJ_TEAM static std::uint32_t add_suspects(Team& team, Memory& memory, const SplitStream& stream,
                                            std::uint32_t region, std::uint32_t origin,
                                            std::uint32_t count) {
    Own<std::uint32_t> own;
    Own<std::uint32_t> before;
    const std::uint32_t more = team.scan(before, [&](std::uint32_t thread) {
      const std::uint32_t position = (8 * kRegionBytes * region) + (32 * kWords * thread);
      return own[thread] = is_stored(stream, position)
                               ? 0
                               : sift(memory, input_from(stream.input, position), thread);
    });
    team.each([&](std::uint32_t thread) {
      if (own[thread] == 0) return;
      std::uint32_t next = count + before[thread];
      for (std::uint32_t i = 0; i < kWords; ++i) {
        for (auto left = memory.masks[i][thread]; left != 0 && next < kMostSuspects;
             left &= left - 1) {
          memory.suspects[next++] =
              origin + (2 * ((32 * ((kWords * thread) + i)) + lowest_one(left)));
        }
      }
    });
    return least(count + more, kMostSuspects);
  }

  /// Whether a thread's words lie within a stored block, or behind the input.
  ZJ_TEAM static bool is_stored(const SplitStream& stream, std::uint32_t position) {
    constexpr std::uint32_t kReach = 1 + (64 * kKiB / kRegionBytes);
    const std::uint32_t region = position / (8 * kRegionBytes);
    bool within = position >= 8 * stream.input.size;
    ZJ_UNROLL
    for (std::uint32_t i = 0; i < kReach; ++i) {
      const StoredRange range = StreamTables(stream).regions()[region - least(i, region)].stored;
      within |= range.begin <= position && position + (32 * kWords) <= range.end;
    }
    return within;
  }

  /// Returns how many are left. The test may change a suspect.
  ZJ_TEAM static std::uint32_t keep_if(Team& team, Memory& memory, std::uint32_t count, auto test) {
    constexpr std::uint32_t kNone = ~0U;
    std::uint32_t kept = 0;
    for (std::uint32_t first = 0; first < count; first += kThreads) {
      Own<std::uint32_t> own;
      Own<std::uint32_t> before;
      const std::uint32_t more = team.scan(before, [&](std::uint32_t thread) {
        own[thread] = first + thread < count ? memory.suspects[first + thread] : kNone;
        if (own[thread] != kNone && !test(own[thread])) own[thread] = kNone;
        return own[thread] != kNone ? 1U : 0U;
      });
      team.each([&](std::uint32_t thread) {
        if (own[thread] != kNone) memory.suspects[kept + before[thread]] = own[thread];
      });
      kept += more;
    }
    return kept;
  }

  /// Leaves a bit for each position in a thread's words that passes the cheap tests, and returns
  /// how many do.
  ZJ_TEAM static std::uint32_t sift(Memory& memory, Input own, std::uint32_t thread) {
    const std::uint32_t may_be_last = own.size <= kLastBlockBytes ? ~0U : 0;
    std::uint32_t words[4];
    ZJ_UNROLL
    for (std::uint32_t i = 0; i < 4; ++i) words[i] = word_at(own, 32 * i);
    std::uint32_t count = 0;
    ZJ_NO_UNROLL
    for (std::uint32_t i = 0; i < kWords; ++i) {
      const std::uint32_t next = word_at(own, 32 * (i + 4));
      const auto from = [&](std::uint32_t bit) { return shift_down(words[1], words[0], bit); };
      // The type is dynamic, and neither code has too many symbols.
      std::uint32_t left = (may_be_last | ~words[0]) & ~from(1) & from(2) &
                           ~(from(4) & from(5) & from(6) & from(7)) &
                           ~(from(9) & from(10) & from(11) & from(12));
      std::uint32_t mask = 0;
      while (left != 0) {
        const std::uint32_t bit = highest_one(left);
        left ^= 1U << bit;
        mask |= has_complete_code(memory, words, bit) ? 1U << bit : 0;
      }
      ZJ_UNROLL
      for (std::uint32_t bit = 0; bit < 32; bit += 8) {
        mask |= are_stored_lengths(from(bit)) ? 1U << bit : 0;
      }
      memory.masks[i][thread] = mask;
      count += count_ones(mask);
      for (std::uint32_t k = 0; k < 3; ++k) words[k] = words[k + 1];
      words[3] = next;
    }
    return count;
  }

  ZJ_TEAM static bool has_complete_code(const Memory& memory, const std::uint32_t* words,
                                        std::uint32_t bit) {
    std::uint32_t header[3];
    for (std::uint32_t i = 0; i < 3; ++i) header[i] = shift_down(words[i + 1], words[i], bit);
    const std::uint32_t given = 4 + low_bits(header[0] >> 13U, 4);
    const std::uint64_t triples = ((std::uint64_t{shift_down(header[2], header[1], 17)} << 32U) |
                                   shift_down(header[1], header[0], 17)) &
                                  ~(~std::uint64_t{0} << (3 * given));
    std::uint32_t sum = 0;
    ZJ_UNROLL
    for (std::uint32_t i = 0; i < 3 * LengthCode::kSymbols; i += kShareBits) {
      sum += memory.shares[low_bits(triples >> i, kShareBits)];
    }
    return sum == 1U << LengthCode::kLongest;
  }

  /// Before the length come the type and the padding, which encoders leave empty.
  ZJ_TEAM static bool seems_stored(Input input, std::uint32_t position) {
    return position % 8 == 0 && position > 0 && end_of_stored(input, position) != 0 &&
           input.data[(position / 8) - 1] < 64;
  }

  ZJ_TEAM static bool seems_dynamic(Input input, std::uint32_t position) {
    return Place::of_header(input, position).type == BlockType::dynamic &&
           HeaderReader(input_from(input, position), static_cast<std::int32_t>(position % 8) + 3)
               .read([](std::uint32_t, std::uint32_t) {});
  }

  /// Whether fixed symbols go on for long, once they have had `slack` bits to fall into step. Noise
  /// meets a fault or an end about every 300 bits.
  ZJ_TEAM static bool seems_fixed(Input input, std::uint32_t position, std::int32_t slack) {
    constexpr std::int32_t kConvincing = 1536;
    BitReader reader(input_from(input, position), static_cast<std::int32_t>(position % 8),
                     kWidestSymbol);
    while (walk_symbols(FixedCodes{}, reader, slack + kConvincing,
                        [](std::uint32_t, std::uint32_t) {}) != Stop::limit) {
      if (reader.position() >= slack) return false;
      reader.take(1);
    }
    return true;
  }

  /// One in 65,536 bytes of noise looks like a stored block's length, so the next block must look
  /// right too. Within a long fixed block it does, but then so do the stored bytes.
  ZJ_TEAM static bool is_convincing(Input input, std::uint32_t position, bool stored) {
    const std::uint32_t end = stored ? end_of_stored(input, position) : position;
    if (stored && end == 8 * input.size) return true;
    const Place next = Place::of_header(input, end);
    // A flush is rare enough by itself, and needed only to find a fixed block.
    if (end == position + 32) return next.type == BlockType::fixed;
    if (!stored || next.type == BlockType::dynamic) return seems_dynamic(input, end);
    if (next.type == BlockType::stored) return end_of_stored(input, next.position) != 0;
    if (next.type != BlockType::fixed) return false;
    if (next.last && input.size - (end / 8) > kLastBlockBytes) return false;
    return seems_fixed(input, end + 3, 0) && !seems_fixed(input, position, 512);
  }
};

}  // namespace zj::decode::deflate
