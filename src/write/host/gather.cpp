#include "write/host/gather.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <span>

#include "base/trace.hpp"
#include "codec/elements.hpp"
#include "read/host/convert.hpp"

namespace zj {
namespace {

/// A region's innermost dimension, with the addresses of its index 0.
struct Row {
  RegionDim dim;
  const Pick* picks;
  const std::uint8_t* from;
  std::uint8_t* to;
};

/// `size` may be a constant.
void copy_elements(Row row, auto size) {
  for (std::int64_t i = 0; i < row.dim.count; ++i) {
    const Pick at = row.dim.at(i, row.picks);
    std::memcpy(row.to + (at.source * size), row.from + at.destination, size);
  }
}

void copy_row(const Row& row, std::int64_t size) {
  const Pick stride = row.dim.stride;
  if (row.dim.first_pick == RegionDim::kEven && stride.source == 1 && stride.destination == size) {
    std::memcpy(row.to, row.from, row.dim.count * size);
  } else if (size == 1) {
    copy_elements(row, std::integral_constant<std::int64_t, 1>());
  } else if (size == 2) {
    copy_elements(row, std::integral_constant<std::int64_t, 2>());
  } else if (size == 4) {
    copy_elements(row, std::integral_constant<std::int64_t, 4>());
  } else if (size == 8) {
    copy_elements(row, std::integral_constant<std::int64_t, 8>());
  } else {
    copy_elements(row, size);
  }
}

void cast_row(const Row& row, const WriteValues& source) {
  constexpr std::int64_t kRun = 512;
  std::array<std::uint64_t, kRun> values;
  const std::int64_t size = source.cast.size;
  for (std::int64_t first = 0; first < row.dim.count; first += kRun) {
    const std::int64_t count = std::min(kRun, row.dim.count - first);
    for (std::int64_t i = 0; i < count; ++i) {
      const std::uint8_t* from = row.from + row.dim.at(first + i, row.picks).destination;
      values[i] = load_le<std::uint64_t>(from, source.item_size);
    }
    convert_on_host(source.cast, std::span(values).first(count), nullptr);
    for (std::int64_t i = 0; i < count; ++i) {
      store_le(row.to + (row.dim.at(first + i, row.picks).source * size), values[i], size);
    }
  }
}

void gather_layer(const Layer& layer, Bytes elements) {
  const WriteValues& source = layer.assignment->source;
  const auto size = static_cast<std::int64_t>(layer.assignment->data_type().size);
  for (const Region& region : layer.regions) {
    for (std::int64_t item = 0; item < region.count; item += region.dims.back().count) {
      const Pick start = region.locate(item);
      const Row row{.dim = region.dims.back(),
                    .picks = region.picks.data(),
                    .from = region.destination + start.destination,
                    .to = &elements[(region.source + start.source) * size]};
      if (source.cast.steps.empty()) {
        copy_row(row, size);
      } else {
        cast_row(row, source);
      }
    }
  }
}

}  // namespace

void gather_on_host(const Assignment& assignment, const LeafWrite& leaf, Bytes elements) {
  const TraceRange trace("gather");
  if (leaf.background == Background::fill) {
    fill_elements(elements, assignment.data_type(), assignment.array->metadata->fill_value);
  }
  for (const Layer& layer : leaf.layers) gather_layer(layer, elements);
}

}  // namespace zj
