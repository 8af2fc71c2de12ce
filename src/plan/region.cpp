#include "plan/region.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace zj {
namespace {

/// Long lists become several regions, so that a block needs only the picks near it.
constexpr std::size_t kMostPicks = 4096;
/// A run of more elements is a region of its own, which is quicker to place.
constexpr double kMostInSharedRun = 4096;

/// Builds the regions of one selection.
class Builder {
 public:
  /// `strides` are in elements, per dimension of the array; all 0 for a fill.
  Builder(const TouchedChunk& chunk, std::span<const int> order, ShapeView strides,
          std::vector<Region>& regions)
      : chunk_(chunk), order_(order), strides_(strides), regions_(regions) {}

  void add(const Selection& selection) {
    Region region{.destination = selection.destination,
                  .channel = selection.channel,
                  .conversion = selection.conversion};
    if (selection.points != nullptr) {
      add_list(region, point_picks(selection));
    } else {
      add_axes(std::move(region), selection, 0);
    }
  }

 private:
  [[nodiscard]] std::vector<Pick> point_picks(const Selection& selection) const {
    std::vector<Pick> picks(selection.chosen.begin(), selection.chosen.end());
    for (Pick& pick : picks) {
      const std::int64_t point = std::exchange(pick.source, 0);
      for (std::size_t d = 0; d < strides_.size(); ++d) {
        pick.source += (selection.points->coordinates[d][point] - chunk_.origin[d]) * strides_[d];
      }
    }
    std::ranges::sort(picks, {}, &Pick::source);
    return picks;
  }

  // The recursion is as deep as the array has dimensions.
  void add_axes(Region region, const Selection& selection, std::size_t from) {
    for (std::size_t k = from; k < order_.size(); ++k) {
      const int d = order_[k];
      const AxisSelection& axis = selection.axes[d];
      if (!axis.runs.empty()) {
        for (const bool cut : {false, true}) add_runs(region, selection, k, cut);
        return;
      }
      if (axis.picks.empty()) {
        region.source += (axis.start - chunk_.origin[d]) * strides_[d];
        if (axis.count > 1) append_even(region, axis.count, stride_of(axis, d));
        continue;
      }
      // A repeated index would make the position fall back, so each repeat gets its own region.
      std::vector<std::vector<Pick>> layers;
      for (std::size_t i = 0, repeat = 0; i < axis.picks.size(); ++i) {
        const Pick& pick = axis.picks[i];
        repeat = i > 0 && pick.source == axis.picks[i - 1].source && count_inside(selection, k) > 1
                     ? repeat + 1
                     : 0;
        if (repeat == layers.size()) layers.emplace_back();
        layers[repeat].push_back(in_chunk(pick, d));
      }
      for (const auto& layer : layers) {
        for (std::span<const Pick> rest = layer; !rest.empty();) {
          add_axes(with_picks(region, rest), selection, k + 1);
        }
      }
      return;
    }
    finish(std::move(region));
  }

  /// Runs of one length that do not overlap make one region: a list of their starts, and a range.
  /// Those that the chunk's edges `cut` come apart, so that the others seldom need sorting.
  void add_runs(const Region& region, const Selection& selection, std::size_t k, bool cut) {
    const int d = order_[k];
    const AxisSelection& axis = selection.axes[d];
    std::vector<PickRun> runs;
    runs.reserve(axis.runs.size());
    for (const PickRun& whole : axis.runs) {
      const std::int64_t low = whole.first.source - axis.start;
      if (cut != (low < 0 || low + ((whole.count - 1) * axis.step) >= axis.count)) continue;
      if (const PickRun run = cut ? axis.clipped(whole) : whole; run.count > 0) runs.push_back(run);
    }
    const auto key = [](const PickRun& run) { return std::pair(run.count, run.first.source); };
    if (!std::ranges::is_sorted(runs, {}, key)) std::ranges::sort(runs, {}, key);
    std::vector<Pick> starts;
    for (auto first = runs.begin(), last = first; first != runs.end(); first = last) {
      const std::int64_t count = first->count;
      last = std::ranges::upper_bound(first, runs.end(), count, {}, &PickRun::count);
      const std::span<const PickRun> alike(first, last);
      const bool shared =
          static_cast<double>(count) * count_inside(selection, k) <= kMostInSharedRun;
      // Runs that are this many apart in the list do not overlap.
      std::size_t layers = shared ? 1 : alike.size();
      for (std::size_t i = layers; i < alike.size(); ++i) {
        const std::int64_t apart = alike[i].first.source - alike[i - layers].first.source;
        if (apart <= (count - 1) * axis.step) ++layers;
      }
      for (std::size_t layer = 0; layer < layers; ++layer) {
        starts.clear();
        for (std::size_t i = layer; i < alike.size(); i += layers) {
          starts.push_back(in_chunk(alike[i].first, d));
        }
        for (std::span<const Pick> rest = starts; !rest.empty();) {
          Region some = with_picks(region, rest);
          if (count > 1) append_even(some, count, stride_of(axis, d));
          add_axes(std::move(some), selection, k + 1);
        }
      }
    }
  }

  [[nodiscard]] Pick in_chunk(Pick pick, int d) const {
    pick.source = (pick.source - chunk_.origin[d]) * strides_[d];
    return pick;
  }

  [[nodiscard]] Pick stride_of(const AxisSelection& axis, int d) const {
    return {axis.step * strides_[d], axis.destination_stride, axis.channel_stride};
  }

  /// Of the dimensions that are stored after the `k`th.
  [[nodiscard]] double count_inside(const Selection& selection, std::size_t k) const {
    double count = 1;
    for (const int d : order_.subspan(k + 1)) count *= static_cast<double>(selection.axes[d].count);
    return count;
  }

  void add_list(const Region& region, std::span<const Pick> picks) {
    while (!picks.empty()) finish(with_picks(region, picks));
  }

  /// Takes picks from the front of `rest` as a further dimension.
  static Region with_picks(Region region, std::span<const Pick>& rest) {
    const auto picks = rest.first(std::min(rest.size(), kMostPicks));
    rest = rest.subspan(picks.size());
    const Pick base = picks.front();
    region.source += base.source;
    region.destination += base.destination;
    region.channel += base.channel;
    if (picks.size() == 1) return region;
    region.count *= std::ssize(picks);
    region.dims.push_back(
        {.count = std::ssize(picks), .stride = {}, .first_pick = std::ssize(region.picks)});
    region.picks.reserve(region.picks.size() + picks.size());
    for (const Pick& pick : picks) region.picks.push_back(pick + (base * -1));
    return region;
  }

  static void append_even(Region& region, std::int64_t count, Pick stride) {
    region.count *= count;
    if (!region.dims.empty()) {
      RegionDim& outer = region.dims.back();
      if (outer.first_pick == RegionDim::kEven && outer.stride == stride * count) {
        outer.count *= count;
        outer.stride = stride;
        return;
      }
    }
    region.dims.push_back({.count = count, .stride = stride, .first_pick = RegionDim::kEven});
  }

  void finish(Region region) {
    if (region.dims.empty()) append_even(region, 1, {.source = 1, .destination = 0});
    regions_.push_back(std::move(region));
  }

  const TouchedChunk& chunk_;
  std::span<const int> order_;
  ShapeView strides_;
  std::vector<Region>& regions_;
};

std::vector<Region> build(const TouchedChunk& chunk, std::span<const int> order,
                          ShapeView strides) {
  std::vector<Region> regions;
  regions.reserve(chunk.selections.size());
  Builder builder(chunk, order, strides, regions);
  for (const Selection& selection : chunk.selections) builder.add(selection);
  return regions;
}

}  // namespace

bool Region::is_aligned(std::uint64_t size) const {
  auto bits = reinterpret_cast<std::uint64_t>(destination);
  for (const RegionDim& dim : dims) bits |= dim.stride.destination;
  for (const Pick& pick : picks) bits |= pick.destination;
  return bits % std::min<std::uint64_t>(size, 8) == 0;
}

std::int64_t Region::count_before(std::int64_t position) const {
  // Finds the last element that lies before `position`, one dimension at a time.
  std::int64_t rest = position - source - 1;
  if (rest < 0) return 0;
  std::int64_t last = 0;
  for (const RegionDim& dim : dims) {
    std::int64_t index = dim.count - 1;
    if (dim.first_pick != RegionDim::kEven) {
      const auto run = std::span(picks).subspan(dim.first_pick, dim.count);
      index = std::ranges::upper_bound(run, rest, {}, &Pick::source) - run.begin() - 1;
    } else if (dim.stride.source > 0) {
      index = std::min(index, rest / dim.stride.source);
    }
    rest -= dim.at(index, picks.data()).source;
    last = (last * dim.count) + index;
  }
  return last + 1;
}

std::vector<Region> chunk_regions(const TouchedChunk& chunk, std::span<const int> order) {
  Shape strides(order.size());
  std::int64_t stride = 1;
  for (std::size_t k = order.size(); k-- > 0; stride *= chunk.shape[order[k]]) {
    strides[order[k]] = stride;
  }
  return build(chunk, order, strides);
}

std::vector<Region> fill_regions(const TouchedChunk& chunk) {
  std::vector<int> order(chunk.shape.size());
  std::iota(order.begin(), order.end(), 0);
  return build(chunk, order, Shape(order.size()));
}

}  // namespace zj
