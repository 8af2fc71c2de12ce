// Nodes: arrays and groups.
#pragma once

#include <zarrjet/store.hpp>
#include <zarrjet/view.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace zarrjet {

struct OpenOptions {
  zj_missing missing = ZJ_MISSING_FILL;
  zj_consolidated consolidated = ZJ_CONSOLIDATED_IF_PRESENT;
  bool immutable = false;
  /// The text of an array's zarr.json or .zarray, to use in place of the stored one.
  std::optional<std::string> metadata{};
  bool writable = false;
  /// True makes each change reach the disk before it counts as done, and false syncs nothing. By
  /// default, only a file that replaces another is synced.
  std::optional<bool> fsync{};
  /// For a URL: a JSON object.
  std::string storage_options{};
  const CredentialSource* credentials = nullptr;
  /// Unless null, the path names a node in this store.
  const Store* store = nullptr;
  /// Reads also check the attributes by which the caller decodes values.
  bool decodes_attributes = false;
};

/// A stored chunk or shard, which holds the indices from `starts[i]` up to `stops[i]`.
struct Chunk {
  std::vector<std::int64_t> starts;
  std::vector<std::int64_t> stops;
  /// Below the array.
  std::string key;
};

namespace detail {

Chunk describe_chunk(auto function, const auto* handle, auto which, std::size_t ndim) {
  std::vector<std::int64_t> starts(ndim);
  std::vector<std::int64_t> stops(ndim);
  std::array<char, ZJ_KEY_SIZE> key{};
  call(function, handle, which, starts.data(), stops.data(), key.data());
  return {std::move(starts), std::move(stops), key.data()};
}

}  // namespace detail

/// The chunks or shards that an array has in its store.
class ChunkList {
 public:
  /// Takes ownership. `ndim` is the array's.
  ChunkList(zj_chunk_list* handle, std::size_t ndim) : handle_(handle), ndim_(ndim) {}

  [[nodiscard]] const zj_chunk_list_info& info() const {
    return *zj_chunk_list_get_info(handle_.get());
  }
  [[nodiscard]] Chunk at(std::int64_t index) const {
    return detail::describe_chunk(zj_chunk_list_at, handle_.get(), index, ndim_);
  }

 private:
  detail::Handle<zj_chunk_list, zj_chunk_list_free> handle_;
  std::size_t ndim_;
};

/// An array or a group. It never changes: a call that changes its metadata returns a new one.
class Node {
 public:
  /// Takes ownership.
  explicit Node(zj_node* handle) : handle_(handle) {}

  [[nodiscard]] const zj_node_info& info() const { return *zj_node_get_info(handle_.get()); }
  [[nodiscard]] bool is_array() const { return info().array != nullptr; }
  [[nodiscard]] const zj_node* handle() const { return handle_.get(); }

  [[nodiscard]] const zj_array_info& array() const {
    if (!is_array()) {
      throw Error(ZJ_ERROR_INVALID_ARGUMENT,
                  std::string(info().location) + " is a group, not an array");
    }
    return *info().array;
  }

  [[nodiscard]] std::span<const std::int64_t> shape() const {
    return {array().shape, array().ndim};
  }

  /// The chunk or shard at `position` in the array's `grid_shape`.
  [[nodiscard]] Chunk chunk_at(std::span<const std::int64_t> position) const {
    detail::require(position.size() == array().ndim,
                    "a position needs one number for each dimension of the array");
    return detail::describe_chunk(zj_array_chunk_at, handle(), position.data(), position.size());
  }

  /// As zj_array_list_chunks.
  [[nodiscard]] ChunkList list_chunks(std::int64_t most = -1) const {
    const std::size_t ndim = array().ndim;
    return {detail::create<zj_chunk_list>(zj_array_list_chunks, handle(), most), ndim};
  }

  /// As zj_array_chunks_version.
  [[nodiscard]] std::string chunks_version() const {
    return detail::names(zj_array_chunks_version, handle()).front();
  }

  /// The lengths of the chunks or shards along `axis`, as far as they lie inside the array.
  [[nodiscard]] std::vector<zj_chunk_run> chunk_runs(std::int32_t axis) const {
    std::size_t count = 0;
    detail::call(zj_array_chunk_runs, handle(), axis, nullptr, count, &count);
    std::vector<zj_chunk_run> runs(count);
    detail::call(zj_array_chunk_runs, handle(), axis, runs.data(), runs.size(), &count);
    return runs;
  }

  /// The indices along `axis`, from the first up to the second, in the same chunk or shard as
  /// `index`.
  [[nodiscard]] std::pair<std::int64_t, std::int64_t> chunk_bounds(std::int32_t axis,
                                                                   std::int64_t index) const {
    std::pair<std::int64_t, std::int64_t> bounds;
    detail::call(zj_array_chunk_bounds, handle(), axis, index, &bounds.first, &bounds.second);
    return bounds;
  }

  /// The node at `path` ("a" or "a/b") below this group.
  [[nodiscard]] Node open(const std::string& path) const {
    return Node(detail::create<zj_node>(zj_group_open, handle(), detail::c_path(path)));
  }

  /// Creates a node at `path` below this group, as `zarrjet::create` does.
  [[nodiscard]] Node create(const std::string& path, const std::string& spec,
                            zj_existing existing = ZJ_EXISTING_FAIL) const {
    return Node(detail::create<zj_node>(zj_group_create, handle(), detail::c_path(path),
                                        detail::c_json(spec), existing));
  }

  /// Erases the node at `path` below this group, with all that is below it.
  void erase(const std::string& path) const {
    detail::call(zj_group_erase, handle(), detail::c_path(path));
  }

  /// Stores the metadata of all the nodes below this group in the group's own.
  [[nodiscard]] Node consolidate() const {
    return Node(detail::create<zj_node>(zj_group_consolidate, handle()));
  }

  /// Removes the attributes in the JSON list `removed`, then sets those in the object `updates`.
  [[nodiscard]] Node update_attributes(const std::string& updates,
                                       const std::string& removed = "[]") const {
    return Node(detail::create<zj_node>(zj_node_update_attributes, handle(),
                                        detail::c_json(updates), detail::c_json(removed)));
  }

  /// The names of this group's direct members, sorted.
  [[nodiscard]] std::vector<std::string> members() const {
    return detail::names(zj_group_list, handle());
  }

  /// An outer selection. Dimensions without a selector are taken whole.
  [[nodiscard]] View select(std::span<const zj_selector> selectors = {}) const {
    return View(
        detail::create<zj_view>(zj_array_select, handle(), selectors.data(), selectors.size()));
  }

  [[nodiscard]] View select(std::initializer_list<zj_selector> selectors) const {
    return select(std::span(selectors.begin(), selectors.size()));
  }

  /// Single elements, arranged in `view_shape`. `coordinates` has a list for each dimension of the
  /// array, with an index for each element of the view.
  [[nodiscard]] View points(std::span<const std::span<const std::int64_t>> coordinates,
                            std::span<const std::int64_t> view_shape) const {
    detail::require(coordinates.size() == array().ndim,
                    "points need one list of coordinates for each dimension of the array");
    std::size_t count = 1;
    for (const std::int64_t extent : view_shape) count *= static_cast<std::size_t>(extent);
    std::vector<const std::int64_t*> lists;
    lists.reserve(coordinates.size());
    for (const auto list : coordinates) {
      detail::require(list.size() == count,
                      "each list of coordinates needs one index for each element of the view");
      lists.push_back(list.data());
    }
    return View(detail::create<zj_view>(zj_array_points, handle(), lists.data(), view_shape.size(),
                                        view_shape.data()));
  }

 private:
  detail::Handle<zj_node, zj_node_free> handle_;
};

namespace detail {

inline zj_open_options describe(const OpenOptions& options) {
  auto plain = sized<zj_open_options>();
  plain.missing = options.missing;
  plain.consolidated = options.consolidated;
  plain.immutable = options.immutable ? 1 : 0;
  plain.writable = options.writable ? 1 : 0;
  plain.fsync = options.fsync.value_or(false) ? 1 : 0;
  plain.never_sync = options.fsync.value_or(true) ? 0 : 1;
  plain.decodes_attributes = options.decodes_attributes ? 1 : 0;
  if (options.metadata) {
    require(options.metadata->find('\0') == std::string::npos,
            "metadata cannot hold a NUL character");
    plain.metadata = options.metadata->c_str();
  }
  if (!options.storage_options.empty()) plain.storage_options = c_json(options.storage_options);
  if (options.credentials != nullptr) plain.credentials = options.credentials->handle();
  if (options.store != nullptr) plain.store = options.store->handle();
  return plain;
}

}  // namespace detail

/// As zj_remote_scheme, but empty for NULL.
inline std::string_view remote_scheme(const std::string& location) {
  const char* name = zj_remote_scheme(location.c_str());
  return name != nullptr ? name : "";
}

/// Opens the array or group at `path`, which may be a URL or go on inside a zip file.
inline Node open(const std::filesystem::path& path, const OpenOptions& options = {}) {
  const zj_open_options plain = detail::describe(options);
  return Node(detail::create<zj_node>(zj_open, detail::c_path(path.native()), &plain));
}

/// Creates a node at `path` and opens it for writing. `spec` is the JSON object that
/// zj_create describes, such as {"shape": [100, 200], "dtype": "float32"}.
inline Node create(const std::filesystem::path& path, const std::string& spec,
                   zj_existing existing = ZJ_EXISTING_FAIL, const OpenOptions& options = {}) {
  const zj_open_options plain = detail::describe(options);
  return Node(detail::create<zj_node>(zj_create, detail::c_path(path.native()),
                                      detail::c_json(spec), existing, &plain));
}

}  // namespace zarrjet
