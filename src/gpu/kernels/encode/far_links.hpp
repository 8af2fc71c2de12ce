// Links short copies that lie too far apart for `FindLinks`, whose table is small: values from a
// large set, or short rows of a table.
//
// That takes a table in global memory for each block, so a sample first tells which blocks have
// such copies. One pass fills their tables, and the next looks into those of earlier blocks. Both
// take one position in four, and replace only links that lead to less than the hashed bytes.
#pragma once

#include <cstdint>

#include "gpu/kernels/encode/batch.hpp"

namespace zj::encode {

/// A position in a block for each hash: the first of the latest round that has it, whatever the
/// order of the threads. It takes the place of the anchors, and lasts until the parse.
class FarTable {
 public:
  static constexpr std::uint32_t kStep = 4;
  static constexpr std::uint32_t kRound = kStep * kThreads;

  ZJ_TEAM explicit FarTable(const Block& block)
      : slots_(reinterpret_cast<std::uint32_t*>(block.second_half())),
        count_(block.size / 2),
        position_(block.position) {}

  /// Of the first 4 to 8 bytes of a word.
  ZJ_TEAM static std::uint32_t hash_of(std::uint64_t word, std::uint32_t bytes) {
    const std::uint32_t low = static_cast<std::uint32_t>(word) * 0x9E3779B1U;
    const std::uint32_t high = bytes > 4 ? word >> 32U << (64 - (8 * bytes)) : 0;
    return (low ^ (low >> 15U) ^ high ^ (high >> 19U)) * 0x85EBCA77U;
  }

  struct Key {
    std::uint32_t hash;
    /// In the block.
    std::uint32_t at;
  };

  /// For a step from `at`. Of several elements that start in it, this takes the one with the
  /// greatest hash, as does that of a copy, however it is aligned.
  ZJ_TEAM static Key key_of(const Options& options, Window window, std::uint32_t at,
                            std::uint32_t bytes) {
    const std::uint32_t each = options.bit_planes ? kStep : options.element_size;
    const auto [low, high] = window.words_at<2>(at).words;
    Key key{.hash = hash_of(low, bytes), .at = at};
    for (std::uint32_t i = each; i < kStep; i += each) {
      const std::uint32_t hash = hash_of((low >> (8 * i)) | (high << (64 - (8 * i))), bytes);
      if (low_bits(hash, 16) > low_bits(key.hash, 16)) key = {.hash = hash, .at = at + i};
    }
    return key;
  }

  ZJ_TEAM void clear(Team& team) const {
    team.each([&](std::uint32_t thread) {
      for (std::uint32_t i = thread; i < count_; i += kThreads) slots_[i] = 0;
    });
  }
  ZJ_TEAM void enter(Key key) const {
    const std::uint32_t rank = (key.at ^ (kRound - 1)) + 1;
    raise_to(slot_of(key), (rank << kTagBits) | low_bits(key.hash, kTagBits));
  }
  /// The distance to what seems to have the same hash, or 0. The key is of a block at `position`.
  [[nodiscard]] ZJ_TEAM std::uint32_t find(Key key, std::uint32_t position) const {
    const std::uint32_t entry = decode::load_latest(&slot_of(key));
    if (entry == 0 || low_bits(entry ^ key.hash, kTagBits) != 0) return 0;
    return position + key.at - position_ - (((entry >> kTagBits) - 1) ^ (kRound - 1));
  }

 private:
  static constexpr std::uint32_t kTagBits = 14;
  static_assert(kBlockSize < 1U << (32 - kTagBits));

  [[nodiscard]] ZJ_TEAM std::uint32_t& slot_of(Key key) const {
    return slots_[high_product(key.hash, count_)];
  }

  std::uint32_t* slots_;
  std::uint32_t count_;
  std::uint32_t position_;
};

/// How many bytes from a position on repeat those that it links to, up to `limit`.
ZJ_TEAM std::uint32_t linked_length(const Block& block, std::uint32_t at, std::uint32_t limit) {
  const std::uint32_t distance = block.links().far_at(at);
  if (distance - 1 >= block.position + at) return 0;
  return same_after(block.window(), at, distance, limit);
}

/// Whether a position has a word after it, and is in no run.
ZJ_TEAM bool may_link_far(const Block& block, std::uint32_t at) {
  return at + 8 <= block.size && block.links().near_at(at) - 1 >= kLongestPeriod;
}

/// Unless the copy is one by chance: four small counts cost less than a far match of them.
ZJ_TEAM void link_far(const Options& options, const Block& block, std::uint32_t at,
                      std::uint32_t distance, std::uint32_t hashed) {
  const std::uint32_t needed = hashed == 8 && options.element_size <= 2 ? 16 : hashed;
  if (distance <= block.position + at &&
      same_after(block.window(), at, distance, needed) == needed) {
    block.links().set_far(at, distance);
  }
}

/// Whether a block has enough copies that its links miss. It tries the position of each piece that
/// has the greatest hash, which copies mostly share.
template <class Format>
class FarSample {
  static constexpr std::uint32_t kSlots = 4 * kPieces;

 public:
  struct Memory {
    /// For each piece, its greatest hash above the offset of those bytes, or 0.
    std::uint32_t greatest[kPieces];
    /// The first piece for each slot, reversed.
    std::uint32_t firsts[kSlots];
  };

  ZJ_TEAM static bool finds_copies(Team& team, Memory& memory, const Options& options,
                                   const Block& block, std::uint32_t hashed) {
    const auto sum_pieces = [&](auto value) {
      Own<std::uint32_t> before;
      return team.scan(before, [&](std::uint32_t thread) {
        std::uint32_t sum = 0;
        ZJ_NO_UNROLL
        for (std::uint32_t i = thread; i < block.size / kPiece; i += kThreads) sum += value(i);
        return sum;
      });
    };
    team.each([&](std::uint32_t thread) {
      for (std::uint32_t i = thread; i < kSlots; i += kThreads) memory.firsts[i] = 0;
    });
    const std::uint32_t sampled = sum_pieces([&](std::uint32_t piece) {
      memory.greatest[piece] = greatest_in(block.window(), piece * kPiece, hashed);
      if (memory.greatest[piece] == 0) return 0U;
      raise_to(first_of(memory, piece), kPieces - piece);
      return 1U;
    });
    // One piece in a hundred must have a long copy, or one in ten a single element. Values that
    // recur much have more long copies by chance, and a short window shows fewer of all.
    const bool whole = options.bit_planes || options.element_size >= hashed;
    const std::uint32_t of_long = whole || hashed == 4 ? 100 : 40;
    const std::uint32_t of_element = !whole ? 0 : hashed == 6 ? 50 : 10;
    const std::uint32_t score = sum_pieces([&](std::uint32_t piece) {
      const std::uint32_t own = memory.greatest[piece];
      const std::uint32_t first = own == 0 ? piece : kPieces - first_of(memory, piece);
      if (first == piece || memory.greatest[first] / kPiece != own / kPiece) return 0U;
      const std::uint32_t at = (piece * kPiece) + (own % kPiece);
      const std::uint32_t distance = at - (first * kPiece) - (memory.greatest[first] % kPiece);
      const std::uint32_t near = linked_length(block, at, 16);
      const std::uint32_t far = same_after(block.window(), at, distance, 32);
      return far >= 8 + (2 * near) ? of_long : near < hashed ? of_element : 0;
    });
    return score > most(sampled, kPieces / 4);
  }

 private:
  /// Pieces that no match can span have different slots.
  ZJ_TEAM static std::uint32_t& first_of(Memory& memory, std::uint32_t piece) {
    const std::uint32_t key =
        (memory.greatest[piece] / kPiece) + (piece * kPiece / Format::kFarthest);
    return memory.firsts[high_product(key * 0x9E3779B1U, kSlots)];
  }

  /// 0 for a piece that is much in runs, as those of labels, masks and sparse values are.
  ZJ_TEAM static std::uint32_t greatest_in(Window window, std::uint32_t first,
                                           std::uint32_t hashed) {
    std::uint32_t greatest = 0;
    std::uint32_t runs = 0;
    ZJ_NO_UNROLL
    for (std::uint32_t at = 0; at < kPiece; at += 16) {
      const auto [low, high] = window.words_at<2>(first + at).words;
      runs += low == high ? 1 : 0;
      const std::uint64_t words[] = {low, (low >> 32U) | (high << 32U), high, high >> 32U};
      ZJ_UNROLL
      for (std::uint32_t i = 0; i < 4; ++i) {
        if (i == 3 && hashed > 4) break;
        const std::uint32_t hash = FarTable::hash_of(words[i], hashed);
        greatest = most(greatest, (hash / kPiece * kPiece) | (at + (4 * i)));
      }
    }
    return runs < 3 ? greatest : 0;
  }
};

template <class Format>
struct FillFarTables {
  using Memory = FarSample<Format>::Memory;
  static constexpr const char* kName = "table";

  ZJ_TEAM static void run(Team& team, Memory& memory, const EncodeBatch& batch, const Block& block,
                          Block& row) {
    if (block.stream_size <= kShortStream) return;
    const std::uint32_t hashed = hashed_bytes(batch.options, block);
    if (!FarSample<Format>::finds_copies(team, memory, batch.options, block, hashed)) return;
    const FarTable table(block);
    table.clear(team);
    for (std::uint32_t first = 0; first < block.size; first += FarTable::kRound) {
      const auto at_of = [&](std::uint32_t thread) { return first + (FarTable::kStep * thread); };
      Own<bool> takes;
      Own<FarTable::Key> keys;
      Own<std::uint32_t> before;
      team.each([&](std::uint32_t thread) {
        takes[thread] = may_link_far(block, at_of(thread));
        keys[thread] = FarTable::key_of(batch.options, block.window(), at_of(thread), hashed);
        before[thread] = table.find(keys[thread], block.position);
      });
      team.each([&](std::uint32_t thread) {
        if (takes[thread]) table.enter(keys[thread]);
      });
      team.apart([&](std::uint32_t thread) {
        if (!takes[thread]) return;
        const std::uint32_t at = at_of(thread);
        const std::uint32_t in_round = table.find(keys[thread], block.position);
        const std::uint32_t distance = in_round - 1 < FarTable::kRound ? in_round : before[thread];
        if (distance - 1 < Format::kFarthest && linked_length(block, at, hashed) < hashed) {
          link_far(batch.options, block, at, distance, hashed);
        }
      });
    }
    serially(team, [&] { row.far_bytes = hashed; });
  }

 private:
  /// Within a short window, doubles have more copies of their fractions than of all their bytes.
  ZJ_TEAM static std::uint32_t hashed_bytes(const Options& options, const Block& block) {
    if (options.element_size == 8) return Format::kFarthest > kBlockSize ? 8 : 6;
    return options.bit_planes || block.noisy ? 4 : 8;
  }
};

template <class Format>
struct SearchFarTables {
  using Memory = NoMemory;
  static constexpr const char* kName = "search";

  ZJ_TEAM static void run(Team& team, Memory& /*memory*/, const EncodeBatch& batch,
                          const Block& block, Block& row) {
    const std::uint32_t earlier = ceil_div(least(block.position, Format::kFarthest), kBlockSize);
    const std::uint32_t hashed = block.far_bytes;
    if (hashed == 0 || earlier == 0) return;
    team.apart([&](std::uint32_t thread) {
      const std::uint32_t end = least(block.size, Format::kFarthest);
      for (std::uint32_t at = FarTable::kStep * thread; at < end; at += FarTable::kRound) {
        if (!may_link_far(block, at) || linked_length(block, at, hashed) == hashed) continue;
        std::uint32_t distance = 0;
        for (std::uint32_t back = 1; back <= earlier && distance == 0; ++back) {
          const Block& other = *(&row - back);
          if (other.far_bytes == 0) continue;
          const auto key = FarTable::key_of(batch.options, block.window(), at, other.far_bytes);
          distance = FarTable(other).find(key, block.position);
        }
        if (distance - 1 < Format::kFarthest) link_far(batch.options, block, at, distance, hashed);
      }
    });
  }
};

}  // namespace zj::encode
