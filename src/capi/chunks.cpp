// The C interface: an array's chunk grid, and the chunks that it has stored.
#include <algorithm>
#include <utility>

#include "capi/handles.hpp"
#include "node/chunks_version.hpp"
#include "node/stored_chunks.hpp"

static_assert(ZJ_KEY_SIZE >= 2 + (zj::kMaxRank * 20),
              "a prefix, each number and its separator, and a NUL");

struct zj_chunk_list {
  zj::StoredChunks chunks;
  zj_chunk_list_info info{.count = chunks.count(), .listed = chunks.listed()};
};

namespace {

/// The indices of a chunk along one dimension, as far as they lie inside the array.
std::pair<std::int64_t, std::int64_t> bounds_of(const zj::ArrayMetadata& array, std::size_t d,
                                                std::int64_t chunk) {
  const zj::GridAxis& axis = array.grid.axes[d];
  return {axis.start(chunk), std::min(axis.start(chunk) + axis.length(chunk), array.shape[d])};
}

void give_bounds(const zj::ArrayMetadata& array, zj::ShapeView position, std::int64_t* starts,
                 std::int64_t* stops) {
  for (std::size_t d = 0; d < position.size(); ++d) {
    const auto [start, stop] = bounds_of(array, d, position[d]);
    if (starts != nullptr) starts[d] = start;
    if (stops != nullptr) stops[d] = stop;
  }
}

}  // namespace

zj_status zj_array_chunk_bounds(const zj_node* array, int32_t axis, int64_t index, int64_t* start,
                                int64_t* stop, zj_error* error) {
  return zj::guarded(error, [&] {
    const zj::ArrayMetadata& metadata = *zj::array_of(array)->metadata;
    const std::size_t along = zj::wrap_axis(axis, metadata.shape.size());
    if (index < 0 || index >= metadata.shape[along]) {
      zj::fail(zj::ErrorCode::index, "index {} is out of bounds for axis {} with length {}", index,
               along, metadata.shape[along]);
    }
    std::tie(zj::required(start, "start"), zj::required(stop, "stop")) =
        bounds_of(metadata, along, metadata.grid.axes[along].chunk_of(index));
  });
}

zj_status zj_array_chunk_runs(const zj_node* array, int32_t axis, zj_chunk_run* runs,
                              size_t capacity, size_t* count, zj_error* error) {
  return zj::guarded(error, [&] {
    const zj::ArrayMetadata& metadata = *zj::array_of(array)->metadata;
    const std::size_t along = zj::wrap_axis(axis, metadata.shape.size());
    const auto found = metadata.grid.axes[along].runs(metadata.shape[along]);
    zj::required(count, "count") = found.size();
    for (std::size_t i = 0; i < std::min(capacity, found.size()); ++i) {
      (&zj::required(runs, "runs"))[i] = {.length = found[i].length, .count = found[i].count};
    }
  });
}

zj_status zj_array_chunk_at(const zj_node* array, const int64_t* position, int64_t* starts,
                            int64_t* stops, char key[ZJ_KEY_SIZE], zj_error* error) {
  return zj::guarded(error, [&] {
    const zj::ArrayMetadata& metadata = *zj::array_of(array)->metadata;
    const std::size_t rank = metadata.shape.size();
    for (std::size_t d = 0; d < rank; ++d) {
      const std::int64_t chunk = (&zj::required(position, "position"))[d];
      if (chunk < 0 || chunk >= array->grid_shape[d]) {
        zj::fail(zj::ErrorCode::index, "there is no chunk {} along axis {}, which has {}", chunk, d,
                 array->grid_shape[d]);
      }
    }
    give_bounds(metadata, {position, rank}, starts, stops);
    if (key != nullptr)
      *std::ranges::copy(metadata.key_encoding.key({position, rank}), key).out = '\0';
  });
}

zj_status zj_array_list_chunks(const zj_node* array, int64_t most, zj_chunk_list** list,
                               zj_error* error) {
  return zj::produce(list, "list", error, [&] {
    return new zj_chunk_list{.chunks = {zj::required(array, "array").node, most}};
  });
}

const zj_chunk_list_info* zj_chunk_list_get_info(const zj_chunk_list* list) {
  return list != nullptr ? &list->info : nullptr;
}

zj_status zj_chunk_list_at(const zj_chunk_list* list, int64_t index, int64_t* starts,
                           int64_t* stops, char key[ZJ_KEY_SIZE], zj_error* error) {
  return zj::guarded(error, [&] {
    const zj::StoredChunks& chunks = zj::required(list, "list").chunks;
    const zj::Shape position = chunks.position(index);
    give_bounds(chunks.metadata(), position, starts, stops);
    if (key != nullptr) *std::ranges::copy(chunks.key(position), key).out = '\0';
  });
}

void zj_chunk_list_free(zj_chunk_list* list) { delete list; }

zj_status zj_array_chunks_version(const zj_node* array,
                                  void (*visit)(const char* version, void* user), void* user,
                                  zj_error* error) {
  return zj::guarded(error, [&] {
    auto& call = zj::required(visit, "visit");
    call(zj::chunks_version(zj::required(array, "array").node).c_str(), user);
  });
}
