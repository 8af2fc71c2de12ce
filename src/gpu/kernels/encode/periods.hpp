// Parses a block again, with matches at one distance alone, where that promises to be smaller.
//
// Between sparse counts or the edges of a mask, a longer match from further back covers only more
// of what a run has for nothing. And where one row fills a block, each thread finds another copy of
// it, so that their matches do not join. The parse pays for a distance each time.
#pragma once

#include <cstdint>

#include "gpu/kernels/encode/parse.hpp"

namespace zj::encode {

template <class Format>
class TryPeriods {
 public:
  using Memory = FindMatches<Format>::Memory;
  static constexpr const char* kName = "period";

  ZJ_TEAM static void run(Team& team, Memory& memory, const EncodeBatch& batch, const Block& block,
                          Block& row) {
    if (block.match_count < 2) return;
    const bool sparse = is_sparse(team, batch.options, block);
    // Only a format with repeated distances has the longer periods as cheaply.
    const std::uint32_t far = Format::kRepeats ? far_period(team, block) : 0;
    if (!sparse && far == 0) return;
    std::uint32_t cost = cost_of_matches(team, block);
    std::uint32_t period = 0;
    const auto consider = [&](std::uint32_t tried) {
      const std::uint32_t other = cost_of_period(team, batch.options, block, tried);
      if (other < cost) period = tried;
      cost = least(cost, other);
    };
    const std::uint32_t element_size = batch.options.element_size;
    if (far != 0) consider(far);
    if (sparse) consider(1);
    if (sparse && Format::kRepeats && element_size > 1) consider(element_size);
    if (period == 0) return;
    FindMatches<Format>::list(
        team, memory, block, row, [](std::uint32_t) { return false; },
        [&](std::uint32_t begin, std::uint32_t stop, std::uint32_t reach, PackedMatch* matches) {
          std::uint32_t count = 0;
          for (std::uint32_t at = most(begin, block.position == 0 ? 1U : 0U); at < stop;) {
            const std::uint32_t distance = distance_at(block, at, period);
            const std::uint32_t length = same_after(block.window(), at, distance, reach - at);
            if (length >= Format::kShortest) {
              matches[count++] = PackedMatch::of({at, length, distance});
            }
            at += length + 1;
          }
          return count;
        });
  }

 private:
  struct Shortest {
    std::uint32_t distance = ~0U;

    ZJ_TEAM Shortest operator+(const Shortest& later) const {
      return {least(distance, later.distance)};
    }
  };

  /// The stream's first period has only its runs.
  ZJ_TEAM static std::uint32_t distance_at(const Block& block, std::uint32_t at,
                                           std::uint32_t period) {
    return block.position + at >= period ? period : 1;
  }

  /// By a byte for each thread, at every offset in an element. With repeated distances, the runs of
  /// any byte in a mask are as cheap as those of zeros.
  ZJ_TEAM static bool is_sparse(Team& team, const Options& options, const Block& block) {
    const bool any_run = Format::kRepeats && options.element_size == 1;
    Own<std::uint32_t> before;
    const std::uint32_t zeros = team.scan(before, [&](std::uint32_t thread) {
      const std::uint32_t at = (block.size / kThreads / 8 * 8 * thread) + (thread % 8);
      const std::uint64_t word = block.window().word_at(at);
      const bool in_run = any_run && word == word % 256 * 0x0101010101010101U;
      return at < block.size && (word % 256 == 0 || in_run) ? 1U : 0U;
    });
    return zeros >= kThreads * 3 / 4;
  }

  /// The least distance in a sample of long matches, if most of the block seems to repeat at it, or
  /// else 0.
  ZJ_TEAM static std::uint32_t far_period(Team& team, const Block& block) {
    Own<Shortest> ignored;
    const std::uint32_t distance =
        team.scan(ignored,
                  [&](std::uint32_t thread) {
                    const Match match = block.match(thread * block.match_count / kThreads);
                    return match.length >= 256 && match.distance > kLongestPeriod
                               ? Shortest{match.distance}
                               : Shortest{};
                  })
            .distance;
    if (distance == Shortest{}.distance) return 0;
    Own<std::uint32_t> before;
    const std::uint32_t same = team.scan(before, [&](std::uint32_t thread) {
      const std::uint32_t at = block.size / kThreads * thread;
      return block.position + at < distance ? 1 : same_after(block.window(), at, distance, 32) / 32;
    });
    return same >= kThreads * 7 / 8 ? distance : 0;
  }

  /// In bits, roughly, from the first match on. Each word with a change ends a match, and literals
  /// cost by how much they differ.
  ZJ_TEAM static std::uint32_t cost_of_period(Team& team, const Options& options,
                                              const Block& block, std::uint32_t period) {
    struct Changes {
      std::uint32_t bits = 0;
      std::uint32_t words = 0;

      ZJ_TEAM Changes operator+(const Changes& later) const {
        return {.bits = bits + later.bits, .words = words + later.words};
      }
    };
    // At the price of their distances, zstd's matches seldom spare a lone byte its cost.
    const std::uint32_t most_bits = Format::kRepeats && options.element_size == 1 ? 3 : 32;
    Own<Changes> before;
    const Changes all = team.scan(before, [&](std::uint32_t thread) {
      Changes sum;
      const std::uint32_t first = block.match(0).start / 16 * 16;
      for (std::uint32_t at = first + (16 * thread); at < block.size; at += 16 * kThreads) {
        const Quad own = as_quad(block.window().words_at<2>(at));
        const Quad earlier =
            as_quad(block.window().words_at<2>(at - distance_at(block, at, period)));
        ZJ_UNROLL
        for (std::uint32_t i = 0; i < 4; ++i) {
          const std::uint32_t changed = own.words[i] ^ earlier.words[i];
          sum = sum + Changes{.bits = least(count_ones(changed), most_bits),
                              .words = changed != 0 ? 1U : 0U};
        }
      }
      return sum;
    });
    const std::uint32_t gap = (block.size / (all.words + 1)) | 1U;
    // Short lengths have codes of their own, which are not wasted on those that never occur.
    const std::uint32_t each =
        highest_one(gap < 64 && period <= kLongestPeriod ? (gap / period) | 1U : gap) +
        (Format::kRepeats ? 1 : 2);
    return (all.bits * 3 / 2) + (all.words * each);
  }

  /// Likewise for what the parse found.
  ZJ_TEAM static std::uint32_t cost_of_matches(Team& team, const Block& block) {
    Own<std::uint32_t> before;
    return team.scan(before, [&](std::uint32_t thread) {
      std::uint32_t sum = 0;
      for (std::uint32_t i = thread; i <= block.match_count; i += kThreads) {
        const Match match = block.match(i);
        const Match last = i > 0 ? block.match(i - 1) : Match{.start = match.start};
        sum += (2 * (match.start - last.end())) + highest_one(match.length | 1U) + 1;
        if (match.distance != last.distance) sum += highest_one(match.distance | 1U) + 2;
      }
      return sum;
    });
  }
};

}  // namespace zj::encode
