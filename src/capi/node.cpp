// The C interface: arrays and groups.
#include <algorithm>
#include <numeric>
#include <utility>

#include "capi/handles.hpp"
#include "capi/location.hpp"
#include "codec/registry.hpp"

static_assert(static_cast<int>(zj::Kind::uint4) == ZJ_KIND_UINT4);
static_assert(static_cast<int>(zj::CodecKind::bytes_to_bytes) == ZJ_CODEC_BYTES_TO_BYTES);
static_assert(zj::kLossy == ZJ_CODEC_LOSSY && zj::kReadOnly == ZJ_CODEC_READ_ONLY &&
              zj::kChecksum == ZJ_CODEC_CHECKSUM && zj::kHooked == ZJ_CODEC_HOOKED &&
              zj::kVersionBound == ZJ_CODEC_VERSION_BOUND);
static_assert(sizeof(zj::StringRef) == sizeof(zj_string));

namespace {

/// C callers tell "none" from "no dimensions" by NULL.
template <class T>
const T* data_of(const std::vector<T>& values) {
  static const T nothing{};
  return values.empty() ? &nothing : values.data();
}

/// Empty if a GPU can decode the chunks. `chain` is that of the innermost ones.
std::string host_reason(const zj::DataType& type, const zj::CodecChain& chain) {
  return type.numeric() ? chain.why_host_only() : "its values are not numbers";
}

zj_codec_traits describe_codec(const zj::CodecTraits& codec) {
  return {.name = codec.name.c_str(),
          .kind = static_cast<std::int32_t>(codec.kind),
          .flags = codec.flags & ~zj::kRefusesValues,
          .stream = codec.stream ? zj::kStreamNames.at(static_cast<std::size_t>(*codec.stream))
                                 : nullptr};
}

void describe_array(zj_node& handle) {
  const zj::Array& array = *handle.node.array();
  const zj::ArrayMetadata& metadata = *array.metadata;
  const std::size_t rank = metadata.shape.size();
  for (const auto& axis : metadata.grid.axes) handle.shards.push_back(axis.longest());
  handle.chunks = handle.shards;
  for (std::size_t d = 0; d < rank; ++d) {
    handle.grid_shape.push_back(metadata.grid.axes[d].count(metadata.shape[d]));
  }

  const zj::CodecChain* chain = &array.chain;
  std::vector<int> order(rank);
  std::iota(order.begin(), order.end(), 0);
  for (; chain->sharding() != nullptr; chain = &chain->sharding()->inner()) {
    const std::vector<int> outer = order;
    for (std::size_t k = 0; k < rank; ++k) {
      order[k] = outer[chain->order()[k]];
      handle.chunks[order[k]] = chain->sharding()->chunk_shape()[k];
    }
  }
  const bool sharded = chain != &array.chain;
  handle.host_reason = host_reason(metadata.data_type, *chain);
  for (const auto& name : metadata.dimension_names) {
    handle.dimension_names.push_back(name ? name->c_str() : nullptr);
  }
  for (const auto& codec : array.chain.traits())
    handle.codec_traits.push_back(describe_codec(codec));
  handle.array = {
      .ndim = rank,
      .shape = data_of(metadata.shape),
      .chunks = sharded || metadata.grid.regular ? data_of(handle.chunks) : nullptr,
      .shards = sharded && metadata.grid.regular ? data_of(handle.shards) : nullptr,
      .dimension_names = handle.dimension_names.empty() ? nullptr : handle.dimension_names.data(),
      .data_type = zj::describe(metadata.data_type),
      .fill_value = metadata.has_fill_value ? data_of(metadata.fill_value) : nullptr,
      .fill_value_size = metadata.has_fill_value ? metadata.fill_value.size() : 0,
      .codecs = array.chain.description().c_str(),
      .gpu_decodable = handle.host_reason.empty(),
      .host_reason = handle.host_reason.empty() ? nullptr : handle.host_reason.c_str(),
      .grid_shape = data_of(handle.grid_shape),
      .whole_shards = !sharded && std::ranges::count(metadata.codecs, "sharding_indexed",
                                                     &zj::Extension::name) > 0,
      .codec_traits = handle.codec_traits.data(),
      .codec_count = handle.codec_traits.size()};
}

const char* document_name(const std::string& metadata) {
  return zj::Json::parse(metadata)["zarr_format"].to_integer() == 2 ? ".zarray" : "zarr.json";
}

}  // namespace

zj::OpenOptions zj::open_options(const zj_open_options& given) {
  check_choice(given.missing, ZJ_MISSING_RAISE, "value of missing");
  check_choice(given.consolidated, ZJ_CONSOLIDATED_IGNORE, "value of consolidated");
  if (given.writable != 0 && given.immutable != 0) {
    fail(ErrorCode::invalid_argument, "a node that is opened for writing cannot be immutable");
  }
  const std::string metadata = given.metadata != nullptr ? given.metadata : "";
  return {.raise_if_missing = given.missing == ZJ_MISSING_RAISE,
          .immutable = given.immutable != 0,
          .use_consolidated = given.consolidated != ZJ_CONSOLIDATED_IGNORE,
          .require_consolidated = given.consolidated == ZJ_CONSOLIDATED_REQUIRE,
          .metadata = metadata,
          .metadata_name = metadata.empty() ? "" : document_name(metadata),
          .writable = given.writable != 0,
          .decoding = given.decodes_attributes != 0};
}

zj_node* zj::make_handle(Node node) {
  auto handle = std::make_unique<zj_node>(std::move(node));
  const zj::NodeMetadata& metadata = handle->node.metadata();
  handle->location = handle->node.location();
  if (metadata.array) describe_array(*handle);
  handle->info = {.location = handle->location.c_str(),
                  .zarr_format = metadata.zarr_format,
                  .metadata = metadata.document.c_str(),
                  .attributes = metadata.attributes.c_str(),
                  .array = metadata.array ? &handle->array : nullptr,
                  .writable = handle->node.writable()};
  return handle.release();
}

zj_status zj_open(const char* path, const zj_open_options* options, zj_node** node,
                  zj_error* error) {
  return zj::produce(node, "node", error, [&] {
    const auto given = zj::or_defaults(options);
    const zj::OpenOptions opening = zj::open_options(given);
    return zj::make_handle(
        zj::Node::open(zj::open_location(&zj::required(path, "path"), given), opening));
  });
}

zj_status zj_group_open(const zj_node* group, const char* path, zj_node** node, zj_error* error) {
  return zj::produce(node, "node", error, [&] {
    return zj::make_handle(zj::required(group, "group").node.child(&zj::required(path, "path")));
  });
}

zj_status zj_group_list(const zj_node* group, void (*visit)(const char* name, void* user),
                        void* user, zj_error* error) {
  return zj::guarded(error, [&] {
    auto& call = zj::required(visit, "visit");
    for (const auto& name : zj::required(group, "group").node.members()) call(name.c_str(), user);
  });
}

const zj_node_info* zj_node_get_info(const zj_node* node) {
  return node != nullptr ? &node->info : nullptr;
}
void zj_node_free(zj_node* node) { delete node; }
