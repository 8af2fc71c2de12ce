#include "write/truncate.hpp"

#include <utility>

namespace zj {

void truncate(Writer& writer, const std::shared_ptr<const Array>& array, ShapeView shape) {
  const ArrayMetadata& metadata = *array->metadata;
  // To the end of the last chunks, so that those that go need not be read.
  std::vector<Selector> rest;
  for (std::size_t d = 0; d < shape.size(); ++d) {
    if (metadata.shape[d] == 0) return;
    const GridAxis& axis = metadata.grid.axes[d];
    const std::int64_t last = axis.chunk_of(metadata.shape[d] - 1);
    rest.push_back({.count = axis.start(last) + axis.length(last), .axis = static_cast<int>(d)});
  }
  const auto* fill = metadata.fill_value.data();
  const StringRef text = string_ref(metadata.fill_value);
  if (metadata.data_type.variable_length()) fill = reinterpret_cast<const std::uint8_t*>(&text);

  for (std::size_t d = 0; d < shape.size(); ++d) {
    if (shape[d] >= metadata.shape[d]) continue;
    Part cut{.array = array, .offset = Shape(shape.size()), .selectors = rest};
    cut.selectors[d].start = shape[d];
    cut.selectors[d].count -= shape[d];
    rest[d].count = shape[d];
    auto view = std::make_shared<View>(Shape(), metadata.data_type);
    for (const Selector& selector : cut.selectors) view->shape.push_back(selector.count);
    view->parts.push_back(std::move(cut));
    const Source source{.data = fill,
                        .strides = Shape(shape.size()),
                        .item_size = metadata.data_type.size,
                        .erases = true};
    writer.submit(view, source)->result();
  }
}

}  // namespace zj
