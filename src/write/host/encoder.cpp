#include "write/host/encoder.hpp"

#include <algorithm>
#include <vector>

#include "base/trace.hpp"
#include "codec/array_to_array/transpose.hpp"
#include "codec/elements.hpp"

namespace zj {
namespace {

/// A copy in which a neighbour replaces each fill value that no write gives.
Encoded without_padding(const ArrayMetadata& array, const LeafWrite& leaf, ConstBytes elements) {
  const std::size_t size = array.data_type.size;
  std::vector<bool> given(elements.size() / size);
  for (const Layer& layer : leaf.layers) {
    for (const Region& region : layer.regions) {
      for (std::int64_t item = 0; item < region.count; ++item) given[region.source_of(item)] = true;
    }
  }
  const auto element = [&](std::size_t i) { return elements.subspan(i * size, size); };
  const auto is_padding = [&](std::size_t i) {
    return !given[i] && all_equal(element(i), array.data_type, array.fill_value);
  };
  std::size_t neighbour = 0;
  while (is_padding(neighbour)) ++neighbour;
  Encoded copy = Encoded::allocate(elements.size());
  for (std::size_t i = 0; i < given.size(); ++i) {
    if (!is_padding(i)) neighbour = i;
    std::ranges::copy(element(neighbour), &copy.room()[i * size]);
  }
  return copy;
}

}  // namespace

Encoded encode_leaf(const Assignment& assignment, const LeafWrite& leaf, Bytes elements) {
  const TraceRange trace("encode");
  const Shape shape = permute<std::int64_t>(leaf.shape, assignment.order);
  Encoded encoded = assignment.chain->encode(elements, shape);
  if (!encoded.misfit || assignment.source.erases) return encoded;
  // The fill value pads a chunk whether or not the filters can store it.
  const Encoded rest = without_padding(*assignment.array->metadata, leaf, elements);
  if (const auto misfit = assignment.chain->encode(rest.room(), shape).misfit) throw Error(*misfit);
  return encoded;
}

}  // namespace zj
