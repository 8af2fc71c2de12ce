// Chooses the matches of a block.
//
// Each thread parses a segment as a serial encoder would, and lets its last match run on past the
// end. Scans then cut from each thread's matches what earlier ones cover, join those that continue
// each other, and list the rest in order.
#pragma once

#include <cstdint>

#include "gpu/kernels/encode/batch.hpp"

namespace zj::encode {

/// Where a format lets the matches of a block lie.
struct MatchLimits {
  /// They start before this.
  std::uint32_t starts;
  std::uint32_t end;

  template <class Format>
  ZJ_TEAM static MatchLimits of(const Block& block) {
    const std::uint32_t left = block.stream_size - block.position;
    const auto before = [](std::uint32_t end, std::uint32_t by) { return end - least(end, by); };
    const std::uint32_t end = least(block.size, before(left, Format::kLastLiterals));
    return {
        .starts = least(before(end, Format::kShortest - 1), before(left, Format::kLastStart - 1)),
        .end = end};
  }
};

/// The work of one thread.
template <class Format>
class SegmentParser {
 public:
  /// Matches are cut off at `reach`.
  ZJ_TEAM SegmentParser(const Block& block, const Options& options, std::uint32_t reach)
      : window_(block.window()),
        links_(block.links()),
        options_(options),
        hints_(Format::kFarthest > kBlockSize && block.has_hints ? block.hints() : nullptr),
        effort_(block.effort),
        shortest_(Format::kRepeats ? Format::kShortest
                                   : least<std::uint32_t>(block.hashed_bytes, kBytesPerMatch)),
        reach_(reach) {}

  /// Finds matches that start from `begin` and before `stop`, and returns how many.
  ZJ_TEAM std::uint32_t parse(std::uint32_t begin, std::uint32_t stop, PackedMatch* matches) {
    std::uint32_t count = 0;
    Match last{.start = begin};
    // It is held back while the next position may have a better one.
    Choice held;
    // A repeated plane may have no links at all.
    for (std::uint32_t at = options_.strides[0] != 0 ? begin : links_.next(begin, stop);;) {
      if (held.gain == 0 && at >= stop) return count;
      // The shortest matches must not come so thick that they overfill the thread's room.
      const bool has_room = kBytesPerMatch * (count + 1) <= at + shortest_ - begin;
      const bool sparse = count == 0 ? at == begin : last.length >= kLong;
      const Choice found =
          at < stop ? search(at, has_room ? shortest_ : kBytesPerMatch, sparse, held) : held;
      const bool waits = found.gain > held.gain && effort_ > 1 && found.match.length < kLongestHeld;
      held = found;
      ++at;
      if (waits) continue;
      if (held.gain > 0) {
        const Match match = extend(held.match, last);
        count += count > 0 && match.start == last.start ? 0 : 1;
        last = match;
        matches[count - 1] = PackedMatch::of(last);
        if (last.distance != recent_) before_recent_ = recent_;
        recent_ = last.distance;
        at = last.end();
        held = {};
      }
      at = links_.next(at, stop);
    }
  }

 private:
  /// Shorter matches come by the thousand, and leave little to gain from a thorough search.
  static constexpr std::uint32_t kLong = 16;
  static constexpr std::uint32_t kLongestHeld = 256;
  /// The two strides, the two recent distances, and between those the hint.
  static constexpr std::uint32_t kKnown = 5;

  struct Choice {
    Match match;
    /// Roughly the bits that it saves.
    std::int32_t gain = 0;
  };

  [[nodiscard]] ZJ_TEAM std::uint32_t link_at(std::uint32_t at) const {
    return Format::kFarthest > kBlockSize ? links_.far_at(at) : links_.near_at(at);
  }

  /// Lets a match reach back over the literals, or over the whole of the last match.
  [[nodiscard]] ZJ_TEAM Match extend(Match match, Match last) const {
    const std::uint32_t gap = match.start - last.start;
    std::uint32_t back = same_before(window_, match.start, match.distance, gap);
    const bool too_long =
        match.length + back > Format::longest(match.distance) && match.distance != last.distance;
    if (back < gap || too_long) back = least(back, gap - last.length);
    return {.start = match.start - back, .length = match.length + back, .distance = match.distance};
  }

  /// The best match at a position, if it is better than `best`. It tries the known distances and
  /// then the chain, but where matches are not `sparse` skips most of the former.
  [[nodiscard]] ZJ_TEAM Choice search(std::uint32_t at, std::uint32_t shortest, bool sparse,
                                      Choice best) const {
    const std::uint64_t own = window_.word_at(at);
    const std::uint32_t farthest = least(Format::kFarthest, window_.history + at);
    std::uint32_t chained = 0;
    for (std::uint32_t tried = first_to_try(sparse); tried < kKnown + depth(best.match); ++tried) {
      std::uint32_t distance = known(tried, at);
      if (tried >= kKnown) {
        const std::uint32_t link = chained <= at ? link_at(at - chained) : 0;
        distance = chained += link;
        if (link == 0 || distance > farthest) break;
        // Further into a long run there is only more of it.
        if (link <= kLongestPeriod && tried > kKnown && best.match.length >= 4 * kLong) break;
      }
      if (distance - 1 >= farthest || distance == best.match.distance) continue;
      const std::uint32_t length = measure(at, own, distance, best.match);
      if (length >= shortest)
        best = better(best, {.start = at, .length = length, .distance = distance});
      if (best.match.end() == reach_ && tried >= kKnown) break;
    }
    return best;
  }

  [[nodiscard]] ZJ_TEAM std::uint32_t known(std::uint32_t index, std::uint32_t at) const {
    if (index < 2) return index == 0 ? options_.strides[0] : options_.strides[1];
    if (index == 3) return hints_ != nullptr ? hints_[at / kPiece] : 0;
    return index == 2 ? before_recent_ : recent_;
  }

  [[nodiscard]] ZJ_TEAM std::uint32_t first_to_try(bool sparse) const {
    if (sparse) return options_.strides[0] != 0 ? 0 : 2;
    if (hints_ != nullptr) return kKnown - 2;
    return Format::kRepeats ? kKnown - 1 : kKnown;
  }

  /// How many links to follow.
  [[nodiscard]] ZJ_TEAM std::uint32_t depth(Match best) const {
    return effort_ * (best.length < kLong ? 1U : 4U);
  }

  [[nodiscard]] ZJ_TEAM Choice better(Choice best, Match match) const {
    const bool repeats =
        Format::kRepeats && (match.distance == recent_ || match.distance == before_recent_);
    const std::int32_t gain = Format::gain(match.length, repeats ? 0 : highest_one(match.distance));
    // One that starts later must also pay for a literal.
    const std::int32_t cost = best.gain > 0 && best.match.start < match.start ? 2 : 0;
    return gain > best.gain + cost ? Choice{.match = match, .gain = gain} : best;
  }

  /// The length of a match, or 0 if it plainly gets no further than `best`.
  [[nodiscard]] ZJ_TEAM std::uint32_t measure(std::uint32_t at, std::uint64_t own,
                                              std::uint32_t distance, Match best) const {
    const std::uint32_t limit = least(reach_ - at, Format::longest(distance));
    const std::uint64_t differing = own ^ window_.word_at(at - distance);
    if (differing != 0 || limit <= 8)
      return least(limit, differing != 0 ? lowest_of(differing) / 8 : 8);
    const std::uint32_t probe = best.end() - 7;
    if (best.length > kLong && window_.word_at(probe) != window_.word_at(probe - distance))
      return 0;
    return 8 + same_after(window_, at + 8, distance, limit - 8);
  }

  Window window_;
  Links links_;
  const Options& options_;
  const Hint* hints_;
  std::uint32_t effort_;
  std::uint32_t shortest_;
  std::uint32_t reach_;
  std::uint32_t recent_ = 0;
  std::uint32_t before_recent_ = 0;
};

template <class Format>
class FindMatches {
  static constexpr std::uint32_t kSegmentUnit = 64;
  static constexpr std::uint32_t kLongSegment = 2 * kKiB;
  /// How far past its segment a thread compares matches, and how much further it follows the last.
  static constexpr std::uint32_t kOverlap = 128;
  static constexpr std::uint32_t kFollowed = 4 * kKiB;

 public:
  static constexpr const char* kName = "parse";

  struct Memory {
    /// Of each thread's first match, if that starts with the segment.
    std::uint32_t distances[kThreads + 1];
  };

  ZJ_TEAM static void run(Team& team, Memory& memory, const EncodeBatch& batch, const Block& block,
                          Block& row) {
    list(
        team, memory, block, row,
        [&](std::uint32_t found) { return needs_long_segments(batch.options, block, found); },
        [&](std::uint32_t begin, std::uint32_t stop, std::uint32_t reach, PackedMatch* matches) {
          return SegmentParser<Format>(block, batch.options, reach).parse(begin, stop, matches);
        });
  }

  /// Lists the matches that `parse` finds in each segment, as `SegmentParser` does. Given how many
  /// there are, `lengthens` says whether to try longer segments.
  ZJ_TEAM static void list(Team& team, Memory& memory, const Block& block, Block& row,
                           auto lengthens, auto parse) {
    const auto limits = MatchLimits::of<Format>(block);
    std::uint32_t unit = kSegmentUnit;
    const auto segment_of = [&](std::uint32_t thread) {
      return Share::of(thread, block.size, unit);
    };
    const auto reach_of = [&](std::uint32_t thread) {
      return least(segment_of(thread).end + kOverlap, limits.end);
    };
    const auto found_by = [&](std::uint32_t thread) {
      return reinterpret_cast<PackedMatch*>(block.second_half()) +
             (segment_of(thread).begin / kBytesPerMatch);
    };
    Own<std::uint32_t> count;
    for (;; unit = kLongSegment) {
      Own<std::uint32_t> ignored;
      const std::uint32_t found = team.scan(ignored, [&](std::uint32_t thread) {
        const auto [begin, end] = segment_of(thread);
        count[thread] = parse(begin, least(end, limits.starts), reach_of(thread), found_by(thread));
        const Match first = count[thread] > 0 ? found_by(thread)->unpack() : Match{};
        memory.distances[thread] = first.start == begin ? first.distance : 0;
        if (thread == 0) memory.distances[kThreads] = 0;
        // A segment without a match counts as full of short ones.
        return count[thread] > 0 ? count[thread] : end - begin;
      });
      if (unit != kSegmentUnit || !lengthens(found)) break;
    }

    Own<Covered> covered;
    team.scan(covered, [&](std::uint32_t thread) {
      if (count[thread] == 0) return Covered{};
      PackedMatch& packed = found_by(thread)[count[thread] - 1];
      Match last = packed.unpack();
      // A match that was cut off goes on, unless the next thread has it too.
      if (last.end() == reach_of(thread) && last.length < Format::longest(last.distance) &&
          last.distance != memory.distances[thread + 1]) {
        last.length += same_after(
            block.window(), last.end(), last.distance,
            least(least(limits.end - last.end(), Format::longest(last.distance) - last.length),
                  kFollowed));
        packed = PackedMatch::of(last);
      }
      return Covered{last.end()};
    });

    Own<Kept> own;
    Own<Kept> before;
    const Kept all = team.scan(before, [&](std::uint32_t thread) {
      return own[thread] = keep(found_by(thread), count[thread], covered[thread].end, limits);
    });
    // The links are no longer needed.
    team.each([&](std::uint32_t thread) {
      const std::uint32_t joined = before[thread].joins(own[thread]) ? 1 : 0;
      const PackedMatch* kept = found_by(thread) + (count[thread] - own[thread].count);
      PackedMatch* listed = block.matches() + before[thread].count;
      for (std::uint32_t i = joined; i < own[thread].count; ++i) listed[i - joined] = kept[i];
    });
    team.apart([&](std::uint32_t thread) {
      if (thread == 0) row.match_count = all.count;
      if (!before[thread].joins(own[thread])) return;
      add_to(block.matches()[before[thread].count - 1].low,
             found_by(thread)[count[thread] - own[thread].count].unpack().length);
    });
  }

 private:
  /// Where matches are few and long, the one that each segment adds counts. Fewer threads then try
  /// again. At lower efforts only short streams need that, since libzstd searches them harder.
  ZJ_TEAM static bool needs_long_segments(const Options& options, const Block& block,
                                          std::uint32_t found) {
    if (block.effort >= 8) return found <= block.size / 24;
    return block.effort > 1 && block.stream_size <= 2 * kBlockSize && !options.bit_planes &&
           found > block.size / 512 && found <= block.size / 256;
  }

  struct Covered {
    std::uint32_t end = 0;

    ZJ_TEAM Covered operator+(const Covered& later) const { return {most(end, later.end)}; }
  };

  /// Consecutive matches, of which those that continue each other count as one.
  struct Kept {
    std::uint32_t count = 0;
    std::uint32_t start = 0;
    std::uint32_t first_distance = 0;
    std::uint32_t end = 0;
    std::uint32_t last_distance = 0;

    [[nodiscard]] ZJ_TEAM bool joins(const Kept& later) const {
      return count > 0 && later.count > 0 && end == later.start &&
             last_distance == later.first_distance;
    }
    ZJ_TEAM Kept operator+(const Kept& later) const {
      if (count == 0) return later;
      if (later.count == 0) return *this;
      return {.count = count + later.count - (joins(later) ? 1 : 0),
              .start = start,
              .first_distance = first_distance,
              .end = later.end,
              .last_distance = later.last_distance};
    }
  };

  /// A thread's last matches, of which it shortens the first to start from `covered` on.
  ZJ_TEAM static Kept keep(PackedMatch* matches, std::uint32_t count, std::uint32_t covered,
                           MatchLimits limits) {
    for (std::uint32_t i = 0; i < count && covered < limits.starts; ++i) {
      Match first = matches[i].unpack();
      if (first.end() < covered + Format::kShortest) continue;
      const std::uint32_t cut = covered - least(covered, first.start);
      first.start += cut;
      first.length -= cut;
      matches[i] = PackedMatch::of(first);
      const Match last = matches[count - 1].unpack();
      return {.count = count - i,
              .start = first.start,
              .first_distance = first.distance,
              .end = last.end(),
              .last_distance = last.distance};
    }
    return {};
  }
};

}  // namespace zj::encode
