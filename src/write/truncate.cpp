#include "write/truncate.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "base/interrupt.hpp"
#include "format/documents.hpp"
#include "store/path.hpp"

namespace zj {
namespace {

/// Up to this many chunks are tried one by one, stored or not.
constexpr double kFewChunks = 64;
/// And this many, where a listing cannot be given up once it proves long.
constexpr double kFewBesideWholeListing = 4096;
/// Between two looks for an interrupt.
constexpr std::size_t kChunksPerStep = 256;

/// Where the key, with either separator, is in a grid of that rank. Nothing if it is no chunk's.
std::optional<Shape> coords_of(std::string_view key, const ChunkKeyEncoding& encoding,
                               std::size_t rank) {
  const char* const end = key.data() + key.size();
  const char* at = key.data() + std::min<std::size_t>(encoding.prefixed ? 2 : 0, key.size());
  Shape coords(rank);
  for (std::int64_t& coord : coords) {
    const auto [next, error] = std::from_chars(at, end, coord);
    if (error != std::errc() || coord < 0) return std::nullopt;
    at = next + (next != end ? 1 : 0);
  }
  const auto same = [](char a, char b) { return (a == '.' ? '/' : a) == (b == '.' ? '/' : b); };
  if (!std::ranges::equal(key, encoding.key(coords), same)) return std::nullopt;
  return coords;
}

bool is_below(ShapeView coords, ShapeView end) {
  return std::ranges::equal(coords, end, std::less());
}

}  // namespace

Truncation::Truncation(Writer& writer, std::shared_ptr<const Array> array, Store& store,
                       ShapeView kept)
    : writer_(writer), array_(std::move(array)), store_(store) {
  const ArrayMetadata& metadata = *array_->metadata;
  for (std::size_t d = 0; d < kept.size(); ++d) {
    const GridAxis& axis = metadata.grid.axes[d];
    kept_.push_back(std::min(kept[d], metadata.shape[d]));
    all_.push_back(axis.count(metadata.shape[d]));
    touching_.push_back(axis.count(kept_[d]));
    inside_.push_back(kept_[d] == metadata.shape[d] ? all_[d] : axis.chunk_of(kept_[d]));
  }
}

void Truncation::run() {
  if (const auto stored = list_stored()) {
    std::vector<Block> edges;
    std::vector<const Shape*> beyond;
    for (const Shape& coords : *stored) {
      if (is_below(coords, touching_)) {
        edges.push_back({.first = coords, .end = coords});
        for (std::int64_t& end : edges.back().end) ++end;
      } else {
        beyond.push_back(&coords);
      }
    }
    fill_edges(edges);
    erase_chunks(beyond.size(), [&](std::size_t i) { return *beyond[i]; });
    return;
  }
  const Shape origin(all_.size());
  fill_edges(std::array{Block{.first = origin, .end = touching_}});
  Block slab{.first = origin, .end = all_};
  for (std::size_t d = 0; d < all_.size(); ++d) {
    slab.first[d] = touching_[d];
    Shape counts(all_.size());
    std::ranges::transform(slab.end, slab.first, counts.begin(), std::minus());
    erase_chunks(checked_product(counts).value_or(INT64_MAX), [&](std::size_t i) {
      Shape coords = slab.first;
      for (std::size_t k = counts.size(); k-- > 0; i /= counts[k]) coords[k] += i % counts[k];
      return coords;
    });
    slab.first[d] = 0;
    slab.end[d] = touching_[d];
  }
}

std::optional<std::vector<Shape>> Truncation::list_stored() const {
  double outside = 0;
  for (std::size_t d = 0; d < all_.size(); ++d) {
    auto slab = static_cast<double>(all_[d] - inside_[d]);
    for (std::size_t k = 0; k < all_.size(); ++k) {
      if (k != d) slab *= static_cast<double>(k < d ? inside_[k] : all_[k]);
    }
    outside += slab;
  }
  if (outside <= (store_.traits().walks_lazily ? kFewChunks : kFewBesideWholeListing)) {
    return std::nullopt;
  }
  std::vector<Shape> found;
  std::size_t seen = 0;
  const auto visit = [&](std::string_view key) {
    auto coords = coords_of(key, array_->metadata->key_encoding, all_.size());
    if (coords && is_below(*coords, all_) && !is_below(*coords, inside_)) {
      found.push_back(*std::move(coords));
    }
    return static_cast<double>(++seen) < outside;
  };
  const std::string path = normalized_path(array_->prefix);
  if (!within(store_.locate(path), [&] { return store_.walk(path, visit); })) return std::nullopt;
  return found;
}

void Truncation::fill_edges(std::span<const Block> blocks) {
  const ArrayMetadata& metadata = *array_->metadata;
  const std::size_t rank = kept_.size();
  if (std::ranges::count(kept_, 0) > 0) return;
  const StringRef text = string_ref(metadata.fill_value);
  const Source source{.data = metadata.data_type.variable_length()
                                  ? reinterpret_cast<const std::uint8_t*>(&text)
                                  : metadata.fill_value.data(),
                      .strides = Shape(rank),
                      .item_size = metadata.data_type.size,
                      .erases = true};
  std::vector<std::shared_ptr<Request>> writes;
  const auto start = [&](const Block& block) {
    // To the ends of the chunks, so that inner chunks that go need not be read.
    std::vector<Selector> rest;
    for (std::size_t d = 0; d < rank; ++d) {
      const GridAxis& axis = metadata.grid.axes[d];
      const std::int64_t first = axis.start(block.first[d]);
      const std::int64_t end = axis.start(block.end[d] - 1) + axis.length(block.end[d] - 1);
      rest.push_back({.start = first, .count = end - first, .axis = static_cast<int>(d)});
    }
    for (std::size_t d = 0; d < rank; ++d) {
      if (block.end[d] <= inside_[d]) continue;
      Part cut{.array = array_, .offset = Shape(rank), .selectors = rest};
      rest[d].count = kept_[d] - rest[d].start;
      cut.selectors[d].start = kept_[d];
      cut.selectors[d].count -= rest[d].count;
      auto view = std::make_shared<View>(Shape(), metadata.data_type);
      for (const Selector& selector : cut.selectors) view->shape.push_back(selector.count);
      view->parts.push_back(std::move(cut));
      writes.push_back(writer_.submit(view, source, true));
    }
  };
  const auto settle = [&] {
    for (const auto& write : std::exchange(writes, {})) {
      write->cancel();
      std::ignore = write->wait(-1);
      has_changed_store_ |= write->has_changed_store;
    }
  };
  try {
    for (const Block& block : blocks) {
      start(block);
      if (writes.size() < kChunksPerStep && &block != &blocks.back()) continue;
      for (const auto& write : writes) await_write(*write);
      settle();
    }
  } catch (...) {
    settle();
    throw;
  }
}

void Truncation::erase_chunks(std::size_t count,
                              const std::function<Shape(std::size_t)>& coords_at) {
  Store& store = *array_->store;
  for (std::size_t first = 0; first < count; first += kChunksPerStep) {
    check_interrupt();
    has_changed_store_ = true;
    writer_.for_each_change(store, std::min(kChunksPerStep, count - first), [&](std::size_t i) {
      const std::string key =
          array_->prefix + array_->metadata->key_encoding.key(coords_at(first + i));
      within(store.locate(key), [&] { return store.erase(key, {}); });
    });
  }
}

}  // namespace zj
