// A long LZ4 block, whose pieces are the windows of its input.
//
// Only a token says where the next one starts. So the passes work out where a walk leaves each
// window from any position, and each group from any that a token may enter it at. One thread then
// hops from group to group, and a thread for each group from window to window.
#pragma once

#include <cstdint>

#include "gpu/kernels/decode/split/expansion.hpp"
#include "gpu/kernels/decode/split/lz4_window.hpp"

namespace zj::decode::lz4 {

/// Gives the tables of the groups and their windows their first values.
struct ClearGroups {
  using Memory = NoMemory;

  ZJ_TEAM static void run(Team& team, Memory& /*memory*/, const DecodeBatch& batch,
                          std::uint32_t index) {
    const TeamShare share = batch.share_of(index, kGroupWindows);
    if (share.stream == nullptr) return;
    const BlockTables block(*share.stream);
    team.apart([&](std::uint32_t thread) {
      if (share.index == 0 && thread == 0) {
        share.stream->pieces = block.window_count;
        share.stream->literals = block.input.data;
      }
      for (std::uint32_t group = share.index; group < block.group_count(); group += share.count) {
        clear(block, group, thread);
      }
    });
  }

 private:
  ZJ_TEAM static void clear(const BlockTables& block, std::uint32_t group, std::uint32_t thread) {
    for (std::uint32_t i = thread; i < Group::kShortcuts; i += kThreads) {
      block.groups[group].shortcuts[i] = {.from = i < kOverhang ? (group * kGroup) + i : kNowhere};
    }
    if (thread == 0) block.groups[group].entry = kNowhere;
    const std::uint32_t first = group * kGroupWindows;
    if (thread < kGroupWindows && first + thread < block.window_count) {
      block.windows[first + thread].entry = kNowhere;
      block.starts[first + thread] = 0;
    }
    for (std::uint32_t i = thread * kSpan; i < kGroup; i += kThreads * kSpan) {
      const std::uint32_t window = first + (i / kWindow);
      if (window >= block.window_count) return;
      const auto at = static_cast<std::int32_t>((group * kGroup) + i - block.skew);
      block.windows[window].full[i % kWindow / kSpan] = is_full_span(block.input, at) ? 255 : 0;
    }
  }

  ZJ_TEAM static bool is_full_span(Input input, std::int32_t at) {
    if (!holds(input, at, kSpan) || input.data[at] != 255) return false;
    std::uint32_t all = ~0U;
    ZJ_UNROLL
    for (std::uint32_t i = 0; i < kSpan; i += kSegment) {
      for (const std::uint32_t word : load<Quad>(input.data + at + i).words) all &= word;
    }
    return all == ~0U;
  }
};

/// A thread for each shortcut finds where it leads.
struct CrossGroups {
  using Memory = NoMemory;
  static constexpr std::uint32_t kTeamsPerGroup = Group::kShortcuts / kThreads;
  static constexpr std::uint32_t kUnit = kGroupWindows / kTeamsPerGroup;

  ZJ_TEAM static void run(Team& team, Memory& /*memory*/, const DecodeBatch& batch,
                          std::uint32_t index) {
    const TeamShare share = batch.share_of(index, kUnit);
    if (share.stream == nullptr) return;
    const BlockTables block(*share.stream);
    team.apart([&](std::uint32_t thread) {
      for (std::uint32_t i = share.index; i < block.group_count() * kTeamsPerGroup;
           i += share.count) {
        Shortcut& shortcut =
            block.groups[i / kTeamsPerGroup].shortcuts[(i % kTeamsPerGroup * kThreads) + thread];
        if (shortcut.from < block.end()) {
          shortcut.to = block.cross_group(shortcut.from, true, [](std::uint32_t /*position*/) {});
        }
      }
    });
  }
};

/// Finds the first token of each window, and so checks that all tokens are well-formed.
struct EnterWindows {
  using Memory = NoMemory;

  ZJ_TEAM static bool run(Team& team, Memory& /*memory*/, SplitStream& stream) {
    const BlockTables block(stream);
    if (block.window_count == 0 ||
        team.any([&](std::uint32_t thread) { return thread == 0 && !enter_groups(block); })) {
      return false;
    }
    team.apart([&](std::uint32_t thread) {
      for (std::uint32_t group = thread; group < block.group_count(); group += kThreads) {
        if (block.groups[group].entry == kNowhere) continue;
        block.cross_group(block.groups[group].entry, false, [&](std::uint32_t position) {
          block.windows[position / kWindow].entry = position;
        });
      }
    });
    return true;
  }

 private:
  ZJ_TEAM static bool enter_groups(const BlockTables& block) {
    std::uint32_t position = block.skew;
    while (position < block.end()) {
      Group& group = block.groups[position / kGroup];
      const Shortcut shortcut = group.shortcut_for(position);
      group.entry = position;
      position = shortcut.from == position && shortcut.to != kNowhere
                     ? shortcut.to
                     : block.cross_group(position, false, [](std::uint32_t /*position*/) {});
    }
    return position == block.end();
  }
};

/// Turns the windows' sizes into their starts.
struct PlaceWindows {
  using Memory = NoMemory;

  ZJ_TEAM static bool run(Team& team, Memory& /*memory*/, SplitStream& stream) {
    constexpr std::uint32_t kDepth = 16;
    struct Sizes {
      std::uint32_t sizes[kDepth];
    };
    const BlockTables block(stream);
    std::uint64_t all = 0;
    for (std::uint32_t first = 0; first < block.window_count; first += kDepth * kThreads) {
      Own<Sizes> own;
      Own<std::uint64_t> before;
      const std::uint64_t more = team.scan(before, [&](std::uint32_t thread) {
        std::uint64_t sum = 0;
        ZJ_UNROLL
        for (std::uint32_t k = 0; k < kDepth; ++k) {
          const std::uint32_t window = first + (kDepth * thread) + k;
          sum += own[thread].sizes[k] = window < block.window_count ? block.starts[window] : 0;
        }
        return sum;
      });
      team.apart([&](std::uint32_t thread) {
        auto start = static_cast<std::uint32_t>(all + before[thread]);
        ZJ_UNROLL
        for (std::uint32_t k = 0; k < kDepth; ++k) {
          const std::uint32_t window = first + (kDepth * thread) + k;
          if (window < block.window_count) block.starts[window] = start;
          start += own[thread].sizes[k];
        }
      });
      all += more;
    }
    if (all > stream.output.capacity) return false;
    serially(team, [&] { stream.output.size = static_cast<std::uint32_t>(all); });
    return true;
  }
};

/// The literals stay in the input.
struct SplitBlock {
  /// One team copies literals at about 14 GB/s.
  static constexpr Splitting kSplitting{.least_size = 512 * kKiB, .least_grown_size = 4 * kMiB};

  ZJ_HOST_DEVICE static std::size_t scratch_size(std::size_t count, std::size_t size,
                                                 std::size_t stored) {
    return BlockTables::size(count, size, stored);
  }

  static void launch_passes(const DecodeBatch& batch, auto& launch) {
    launch(ClearGroups{}, batch, batch.extent.teams(kGroupWindows));
    launch(MapWindows{}, batch, batch.extent.teams(kWindowUnit));
    launch(CrossGroups{}, batch, batch.extent.teams(CrossGroups::kUnit));
    launch(StreamPass<EnterWindows>{}, batch, batch.count);
    launch(ListSequences{}, batch, batch.extent.teams(kWindowUnit));
    launch(StreamPass<PlaceWindows>{}, batch, batch.count);
  }

  ZJ_TEAM static SequenceIndex find(const SplitStream& stream, std::uint32_t position) {
    const BlockTables block(stream);
    const std::uint32_t piece = last_at_most(position, block.window_count,
                                             [&](std::uint32_t i) { return block.starts[i]; });
    const PackedSequence* packed = block.tables[piece].sequences.packed;
    return {.piece = piece,
            .sequence = last_at_most(position - block.starts[piece], block.windows[piece].count,
                                     [&](std::uint32_t i) { return packed[i].start(); })};
  }

  ZJ_TEAM static void visit(const SplitStream& stream, SequenceIndex first, SequenceIndex last,
                            std::uint32_t thread, auto add) {
    const BlockTables block(stream);
    std::uint32_t number = 0;
    for (std::uint32_t piece = first.piece;;) {
      const Window window = block.windows[piece];
      const std::uint32_t start = block.starts[piece];
      const std::uint32_t low = piece == first.piece ? first.sequence : 0;
      const std::uint32_t high = piece == last.piece ? last.sequence + 1 : window.count;
      for (std::uint32_t i = low + thread; i < high; i += kThreads) {
        add(number + i - low, span_of(block, piece, window, start, i));
      }
      if (piece == last.piece) return;
      number += high - low;
      piece = window.next / kWindow;
    }
  }

 private:
  ZJ_TEAM static SequenceSpan span_of(const BlockTables& block, std::uint32_t piece,
                                      const Window& window, std::uint32_t window_start,
                                      std::uint32_t index) {
    const auto& sequences = block.tables[piece].sequences;
    const PackedSequence own = sequences.packed[index];
    const std::uint32_t start = window_start + own.start();
    Token token = window.last;
    if (index + 1 < window.count) {
      token.literals_at = (piece * kWindow) + own.literals_at() - block.skew;
      token.literals = sequences.literals[index];
      token.match = sequences.packed[index + 1].start() - own.start() - token.literals;
      token.distance =
          load_le<std::uint32_t>(block.input.data + token.literals_at + token.literals, 2);
    }
    return {.start = start,
            .match = start + token.literals,
            .end = start + token.literals + token.match,
            .literals_at = token.literals_at,
            .distance = token.distance};
  }
};

}  // namespace zj::decode::lz4
