#include "node/stored_chunks.hpp"

#include <algorithm>
#include <tuple>

#include "base/interrupt.hpp"
#include "format/documents.hpp"
#include "node/unstated_separator.hpp"
#include "store/path.hpp"

namespace zj {
namespace {

bool is_nested_key(std::string_view key) { return key.find('/') != std::string_view::npos; }

std::int64_t sum_or_most(std::int64_t a, std::int64_t b) { return a + std::min(b, INT64_MAX - a); }

}  // namespace

StoredChunks::StoredChunks(const Node& array, std::int64_t most)
    : metadata_(array.metadata().array), most_(most < 0 ? INT64_MAX : most) {
  array.require_array();
  for (std::size_t d = 0; d < metadata_->shape.size(); ++d) {
    grid_.push_back(metadata_->grid.axes[d].count(metadata_->shape[d]));
  }
  Store& store = array.store();
  const std::string& prefix = array.array()->prefix;
  within(array.location(), [&] {
    listed_ =
        store.traits().has_folders ? list_folder(store, prefix, "") : list_keys(store, prefix);
  });
  if (listed_) return;
  found_ = 0;
  positions_ = {};
  add_gap(Shape(grid_.size()), 0);
}

std::int64_t StoredChunks::gaps_end() const { return sum_or_most(found_, gaps_.back().end); }

Shape StoredChunks::position(std::int64_t index) const {
  if (index < 0 || index >= count()) {
    fail(ErrorCode::index, "there is no chunk {} in a list of {}", index, count());
  }
  if (index < found_) {
    const auto first = positions_.begin() + (index * std::ssize(grid_));
    return {first, first + std::ssize(grid_)};
  }
  index -= found_;
  const auto gap = std::ranges::upper_bound(gaps_, index, {}, &Gap::end);
  if (gap != gaps_.begin()) index -= std::prev(gap)->end;
  Shape position = gap->first;
  for (std::size_t d = grid_.size(); d-- > gap->depth; index /= grid_[d]) {
    position[d] = index % grid_[d];
  }
  return position;
}

std::string StoredChunks::key(ShapeView position) const {
  const ChunkKeyEncoding& encoding = metadata_->key_encoding;
  const bool nested = last_key_.empty() ? listed_ : is_nested_key(last_key_);
  return (nested ? nested_where_unstated(encoding) : encoding).key(position);
}

std::optional<Shape> StoredChunks::position_of(std::string_view key) const {
  const ChunkKeyEncoding& encoding = metadata_->key_encoding;
  auto position = encoding.coords(key, grid_.size());
  if (!position || !std::ranges::equal(*position, grid_, std::less())) return std::nullopt;
  const ChunkKeyEncoding used = is_nested_key(key) ? nested_where_unstated(encoding) : encoding;
  return key == used.key(*position) ? position : std::nullopt;
}

void StoredChunks::add(std::string_view key, ShapeView position) {
  if (key == last_key_) return;  // a zip file may hold a name twice
  if (!last_key_.empty() && is_nested_key(key) != is_nested_key(last_key_)) {
    throw mixed_separators("the key " + last_key_, formatted("the key {}", key));
  }
  last_key_ = key;
  positions_.insert(positions_.end(), position.begin(), position.end());
  ++found_;
}

void StoredChunks::add_gap(const Shape& first, std::size_t depth) {
  const std::int64_t size = checked_product(ShapeView(grid_).subspan(depth)).value_or(INT64_MAX);
  const std::int64_t before = gaps_.empty() ? 0 : gaps_.back().end;
  gaps_.push_back({.first = first, .depth = depth, .end = sum_or_most(before, size)});
}

bool StoredChunks::wants_more() {
  constexpr std::size_t kNamesPerCheck = 1024;
  if (++names_seen_ % kNamesPerCheck == 0) check_interrupt();
  return count() <= most_;
}

// The recursion has a level for each dimension.

bool StoredChunks::list_folder(Store& store, const std::string& prefix, const std::string& lead) {
  const std::vector<std::string> names = store.sample(normalized_path(prefix + lead), SIZE_MAX);
  for (const std::string& name : names) {
    if (!wants_more()) break;
    const std::string key = lead + name;
    if (const auto position = position_of(key)) {
      add(key, *position);
    } else {
      list_subfolder(store, prefix, key);
    }
  }
  return !names.empty();
}

void StoredChunks::list_subfolder(Store& store, const std::string& prefix,
                                  const std::string& folder) {
  const std::size_t depth =
      std::ranges::count(folder, '/') + (metadata_->key_encoding.prefixed ? 0 : 1);
  if (depth >= grid_.size()) return;
  std::string first_key = folder;
  for (std::size_t d = depth; d < grid_.size(); ++d) first_key += "/0";
  const auto first = position_of(first_key);
  if (!first) return;
  try {
    // A broken link lists as an empty folder does, but what lies below it cannot be opened.
    if (!list_folder(store, prefix, folder + '/')) std::ignore = exists(store, prefix + first_key);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::store && error.code() != ErrorCode::not_found) throw;
    add_gap(*first, depth);
  }
}

bool StoredChunks::list_keys(Store& store, const std::string& prefix) {
  // A listing that lacks the array itself proves nothing about its chunks.
  bool has_metadata = false;
  const auto visit = [&](std::string_view key) {
    has_metadata |= key == "zarr.json" || key == ".zarray";
    if (const auto position = position_of(key)) add(key, *position);
    return wants_more();
  };
  try {
    return (store.walk(normalized_path(prefix), visit) && has_metadata) || count() > most_;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::unsupported && !error.is_denial()) throw;
    return false;
  }
}

}  // namespace zj
