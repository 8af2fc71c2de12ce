#include "write/truncate.hpp"

#include <algorithm>
#include <array>
#include <iterator>
#include <mutex>
#include <utility>

#include "base/interrupt.hpp"
#include "codec/array_to_array/transpose.hpp"
#include "codec/elements.hpp"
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

/// Of an edge chunk. A larger part is rewritten unread, since most of it may lie in absent chunks.
constexpr std::int64_t kMostCompared = 8 * kMiB;

/// As `Store::walk` for the keys of chunks, in a store that lists only one level at a time.
bool walk_levels(Store& store, const std::string& path, const std::string& lead,
                 std::ptrdiff_t depth, const KeyVisitor& visit) {
  return std::ranges::all_of(store.sample(path, SIZE_MAX), [&](const std::string& name) {
    if (depth == 0) return visit(lead + name);
    const bool of_chunks = name == "c" || name.find_first_not_of("0123456789") == std::string::npos;
    return !of_chunks ||
           walk_levels(store, join_path(path, name), lead + name + '/', depth - 1, visit);
  });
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

Truncation::Block Truncation::Block::of(const Shape& coords) {
  Block block{.first = coords, .end = coords};
  for (std::int64_t& end : block.end) ++end;
  return block;
}

void Truncation::run() {
  if (!stored_) stored_ = list_stored();
  if (!stored_) {
    fill_edges(std::array{Block{.first = Shape(all_.size()), .end = touching_}});
    for_each_slab(touching_,
                  [this](std::size_t count, const CoordsAt& at) { erase_chunks(count, at); });
    return;
  }
  std::vector<Block> edges;
  std::vector<const Shape*> beyond;
  for (const Shape& coords : *stored_) {
    if (is_below(coords, touching_)) {
      edges.push_back(Block::of(coords));
    } else {
      beyond.push_back(&coords);
    }
  }
  fill_edges(edges);
  erase_chunks(beyond.size(), [&](std::size_t i) { return *beyond[i]; });
}

bool Truncation::find_leftovers(Engine& engine) {
  auto listed = list_stored();
  const std::vector<Shape> stored = listed ? *std::move(listed) : probe_stored();
  stored_ = select_chunks(
      stored.size(), [&](std::size_t i) { return stored[i]; },
      [&](const Shape& coords) {
        const auto is_fill = [&](const auto& cut) { return is_known_as_fill(engine, cut); };
        return !is_below(coords, touching_) ||
               !std::ranges::all_of(cuts_of(Block::of(coords)), is_fill);
      });
  return !stored_->empty();
}

void Truncation::for_each_slab(const Shape& inner,
                               const std::function<void(std::size_t, const CoordsAt&)>& use) const {
  Block slab{.first = Shape(all_.size()), .end = all_};
  for (std::size_t d = 0; d < all_.size(); ++d) {
    slab.first[d] = inner[d];
    Shape counts(all_.size());
    std::ranges::transform(slab.end, slab.first, counts.begin(), std::minus());
    use(checked_product(counts).value_or(INT64_MAX), [&](std::size_t i) {
      Shape coords = slab.first;
      for (std::size_t k = counts.size(); k-- > 0; i /= counts[k]) coords[k] += i % counts[k];
      return coords;
    });
    slab.first[d] = 0;
    slab.end[d] = inner[d];
  }
}

void Truncation::for_each_chunk(std::size_t count,
                                const std::function<void(std::size_t)>& task) const {
  for (std::size_t first = 0; first < count; first += kChunksPerStep) {
    check_interrupt();
    writer_.for_each_change(store_, std::min(kChunksPerStep, count - first),
                            [&](std::size_t i) { task(first + i); });
  }
}

std::vector<Shape> Truncation::select_chunks(
    std::size_t count, const CoordsAt& coords_at,
    const std::function<bool(const Shape&)>& wanted) const {
  std::mutex mutex;
  std::vector<Shape> selected;
  for_each_chunk(count, [&](std::size_t i) {
    Shape coords = coords_at(i);
    if (!wanted(coords)) return;
    const std::scoped_lock lock(mutex);
    selected.push_back(std::move(coords));
  });
  return selected;
}

std::string Truncation::key_of(const Shape& coords) const {
  return array_->prefix + array_->metadata->key_encoding.key(coords);
}

std::vector<Shape> Truncation::probe_stored() const {
  std::vector<Shape> found;
  const auto is_stored = [&](const Shape& coords) {
    const std::string key = key_of(coords);
    return within(store_.locate(key), [&] { return exists(*array_->store, key); });
  };
  for_each_slab(inside_, [&](std::size_t count, const CoordsAt& at) {
    std::ranges::move(select_chunks(count, at, is_stored), std::back_inserter(found));
  });
  return found;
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
  const ChunkKeyEncoding& encoding = array_->metadata->key_encoding;
  const auto visit = [&](std::string_view key) {
    auto coords = encoding.coords(key, all_.size());
    if (coords && is_below(*coords, all_) && !is_below(*coords, inside_)) {
      found.push_back(*std::move(coords));
    }
    return static_cast<double>(++seen) < outside;
  };
  const std::string path = normalized_path(array_->prefix);
  const auto depth = std::ranges::count(encoding.key(Shape(all_.size())), '/');
  try {
    if (store_.walk(path, visit)) return found;
    // Nested keys that are not stated could not be told from flat ones.
    const bool by_levels = seen == 0 && encoding.separator_stated;
    if (by_levels && walk_levels(store_, path, "", depth, visit)) return found;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::unsupported) throw error.at(store_.locate(path));
  }
  return std::nullopt;
}

std::vector<std::shared_ptr<const View>> Truncation::cuts_of(const Block& block) const {
  const ArrayMetadata& metadata = *array_->metadata;
  const std::size_t rank = kept_.size();
  // To the ends of the chunks, so that inner chunks that go need not be read.
  std::vector<Selector> rest;
  for (std::size_t d = 0; d < rank; ++d) {
    const GridAxis& axis = metadata.grid.axes[d];
    const std::int64_t first = axis.start(block.first[d]);
    const std::int64_t end = axis.start(block.end[d] - 1) + axis.length(block.end[d] - 1);
    rest.push_back({.start = first, .count = end - first, .axis = static_cast<int>(d)});
  }
  std::vector<std::shared_ptr<const View>> cuts;
  for (std::size_t d = 0; d < rank; ++d) {
    if (block.end[d] <= inside_[d]) continue;
    Part cut{.array = array_, .offset = Shape(rank), .selectors = rest};
    rest[d].count = kept_[d] - rest[d].start;
    cut.selectors[d].start = kept_[d];
    cut.selectors[d].count -= rest[d].count;
    auto view = std::make_shared<View>(Shape(), metadata.data_type);
    for (const Selector& selector : cut.selectors) view->shape.push_back(selector.count);
    view->parts.push_back(std::move(cut));
    cuts.push_back(std::move(view));
  }
  return cuts;
}

bool Truncation::is_known_as_fill(Engine& engine, const std::shared_ptr<const View>& cut) const {
  const DataType& type = cut->data_type;
  const auto size = checked_product(cut->shape, type.size);
  // Under "raise", the absent inner chunks of a shard could not be read.
  if (size.value_or(INT64_MAX) > kMostCompared || array_->raise_if_missing) return false;
  std::vector<std::uint8_t> elements(*size);
  const auto read = engine.submit(
      cut, {.data = elements.data(), .strides = c_strides(cut->shape, type.size)}, true);
  read->result();
  return all_equal(elements, type, array_->metadata->fill_value);
}

void Truncation::fill_edges(std::span<const Block> blocks) {
  if (std::ranges::count(kept_, 0) > 0) return;
  const ArrayMetadata& metadata = *array_->metadata;
  const StringRef text = string_ref(metadata.fill_value);
  const WriteValues source{.data = metadata.data_type.variable_length()
                                       ? reinterpret_cast<const std::uint8_t*>(&text)
                                       : metadata.fill_value.data(),
                           .strides = Shape(kept_.size()),
                           .item_size = metadata.data_type.size,
                           .erases = true};
  std::vector<std::shared_ptr<Request>> writes;
  const auto settle = [&] {
    for (const auto& write : std::exchange(writes, {})) {
      write->cancel();
      std::ignore = write->wait(-1);
      has_changed_store_ |= write->has_changed_store;
    }
  };
  try {
    for (const Block& block : blocks) {
      for (const auto& cut : cuts_of(block)) writes.push_back(writer_.submit(cut, source, true));
      if (writes.size() < kChunksPerStep && &block != &blocks.back()) continue;
      for (const auto& write : writes) await_write(*write);
      settle();
    }
  } catch (...) {
    settle();
    throw;
  }
}

void Truncation::erase_chunks(std::size_t count, const CoordsAt& coords_at) {
  has_changed_store_ |= count > 0;
  for_each_chunk(count, [&](std::size_t i) {
    const std::string key = key_of(coords_at(i));
    within(store_.locate(key), [&] { return array_->store->erase(key, {}); });
  });
}

}  // namespace zj
