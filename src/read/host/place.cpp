#include "read/host/place.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <type_traits>

#include "base/trace.hpp"
#include "read/host/convert.hpp"

namespace zj {
namespace {

/// A part of a region's innermost dimension. `source` and `destination` are those of index 0.
struct Row {
  const RegionDim& dim;
  const Pick* picks;
  std::int64_t first;
  std::int64_t last;
  std::int64_t source;
  std::uint8_t* destination;
  std::int64_t channel;

  /// Whether elements lie side by side in the source, and every `size` bytes in the destination.
  [[nodiscard]] bool is_run(std::int64_t size) const {
    return dim.first_pick == RegionDim::kEven && dim.stride.source == 1 &&
           dim.stride.destination == size;
  }
};

template <class Copy>
void each_element(const Row& row, const std::uint8_t* decoded, std::int64_t size, Copy copy) {
  const RegionDim dim = row.dim;  // a copy, which the stores below cannot alias
  for (std::int64_t i = row.first, last = row.last; i < last; ++i) {
    const Pick at = dim.at(i, row.picks);
    copy(row.destination + at.destination, decoded + ((row.source + at.source) * size));
  }
}

template <std::int64_t kSize>
void copy_elements(const Row& row, const std::uint8_t* decoded, bool reverse) {
  if (reverse) {
    each_element(row, decoded, kSize,
                 [](auto* to, auto* from) { std::reverse_copy(from, from + kSize, to); });
  } else {
    each_element(row, decoded, kSize, [](auto* to, auto* from) { std::memcpy(to, from, kSize); });
  }
}

void copy_row(const Row& row, const std::uint8_t* decoded, std::int64_t size, std::int64_t swap) {
  if (swap <= 1 && row.is_run(size)) {
    std::memcpy(row.destination + (row.first * size), decoded + ((row.source + row.first) * size),
                (row.last - row.first) * size);
    return;
  }
  switch (swap <= 1 || swap == size ? size : 0) {
    case 1:
      copy_elements<1>(row, decoded, false);
      break;
    case 2:
      copy_elements<2>(row, decoded, swap > 1);
      break;
    case 4:
      copy_elements<4>(row, decoded, swap > 1);
      break;
    case 8:
      copy_elements<8>(row, decoded, swap > 1);
      break;
    default:
      each_element(row, decoded, size, [=](std::uint8_t* to, const std::uint8_t* from) {
        std::memcpy(to, from, size);
        for (std::int64_t at = 0; swap > 1 && at < size; at += swap) {
          std::reverse(to + at, to + at + swap);
        }
      });
  }
}

/// Calls `use` with `size`, which is 1, 2, 4 or 8, as a constant.
template <class Use>
void with_size(std::int64_t size, Use use) {
  if (size == 1) use(std::integral_constant<std::size_t, 1>());
  if (size == 2) use(std::integral_constant<std::size_t, 2>());
  if (size == 4) use(std::integral_constant<std::size_t, 4>());
  if (size == 8) use(std::integral_constant<std::size_t, 8>());
}

/// The leaf has filters, or there is a conversion, or both.
void convert_row(const Row& row, const std::uint8_t* decoded, const Leaf& leaf,
                 const Conversion* conversion) {
  const auto size = static_cast<std::int64_t>(leaf.item_size);
  const std::uint32_t swap = leaf.swap_unit;
  const std::int64_t out_size =
      conversion != nullptr ? conversion->size : number_size(leaf.filters.back().to);
  if (conversion == nullptr && row.is_run(out_size)) {
    const ConstBytes run(decoded + ((row.source + row.first) * size),
                         (row.last - row.first) * size);
    run_filters(leaf.filters, run, row.destination + (row.first * out_size));
    return;
  }
  constexpr std::int64_t kRun = 512;
  std::array<std::uint64_t, kRun> values;
  std::array<std::int64_t, kRun> channels;
  const RegionDim dim = row.dim;
  for (std::int64_t first = row.first; first < row.last; first += kRun) {
    const std::int64_t count = std::min(kRun, row.last - first);
    with_size(size, [&](auto bytes) {
      for (std::int64_t i = 0; i < count; ++i) {
        const Pick at = dim.at(first + i, row.picks);
        std::uint64_t value = 0;
        std::memcpy(&value, decoded + ((row.source + at.source) * size), bytes);
        values[i] = swap > 1 ? __builtin_bswap64(value) >> (64 - (8 * bytes)) : value;
        channels[i] = row.channel + at.channel;
      }
    });
    const auto run = std::span(values).first(count);
    run_filters(leaf.filters, run);
    if (conversion != nullptr) convert_on_host(*conversion, run, channels.data());
    with_size(out_size, [&](auto bytes) {
      for (std::int64_t i = 0; i < count; ++i) {
        std::memcpy(row.destination + dim.at(first + i, row.picks).destination, &values[i], bytes);
      }
    });
  }
}

}  // namespace

void place_on_host(const Leaf& leaf, const Share& share, const std::uint8_t* decoded,
                   std::uint64_t offset) {
  const TraceRange trace("place");
  const Region& region = leaf.regions[share.region];
  const RegionDim& inner = region.dims.back();
  const std::int64_t origin = region.source - static_cast<std::int64_t>(offset / leaf.item_size);
  for (std::int64_t item = share.first; item < share.last;) {
    const std::int64_t first = item % inner.count;
    const std::int64_t count = std::min(inner.count - first, share.last - item);
    const Pick start = region.locate(item - first);
    const Row row{.dim = inner,
                  .picks = region.picks.data(),
                  .first = first,
                  .last = first + count,
                  .source = origin + start.source,
                  .destination = region.destination + start.destination,
                  .channel = region.channel + start.channel};
    if (region.conversion != nullptr || !leaf.filters.empty()) {
      convert_row(row, decoded, leaf, region.conversion);
    } else {
      copy_row(row, decoded, static_cast<std::int64_t>(leaf.item_size), leaf.swap_unit);
    }
    item += count;
  }
}

}  // namespace zj
