#include "node/nczarr_dimensions.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "format/netcdf.hpp"
#include "node/node_documents.hpp"
#include "node/stored_copies.hpp"

namespace zj {
namespace {

struct Ancestor {
  std::shared_ptr<Store> store;
  std::string path;
  NodeDocuments documents;
};

/// The groups from a dataset's root down to the one above `path`. None if there is no such root.
std::vector<Ancestor> nczarr_ancestors(const std::shared_ptr<Store>& store,
                                       const std::string& path) {
  std::vector<std::pair<std::shared_ptr<Store>, std::string>> places;
  if (!path.empty()) places.emplace_back(store, split_path(path).first);
  if (path.empty()) {
    for (const auto& [parent, name] : store->parents()) places.emplace_back(parent, "");
  }
  for (const auto& [holder, group] : places) {
    auto documents = read_documents(*holder, group, 2);
    if (!documents || documents->is_array) continue;
    const bool root =
        is_nczarr_root(documents->metadata) || is_nczarr_root(documents->v2_attributes);
    auto groups = root ? std::vector<Ancestor>() : nczarr_ancestors(holder, group);
    if (!root && groups.empty()) continue;
    groups.push_back({.store = holder, .path = group, .documents = *std::move(documents)});
    return groups;
  }
  return {};
}

}  // namespace

void store_nczarr_lengths(const std::shared_ptr<Store>& store, const std::string& path,
                          const NodeMetadata& array, ShapeView old_shape, ShapeView shape) {
  if (array.zarr_format != 2) return;
  const auto dimensions =
      nczarr_dimensions(Json::parse(array.document), Json::parse(array.attributes));
  if (dimensions.size() != shape.size() || std::ranges::equal(old_shape, shape)) return;
  std::vector<Ancestor> groups = nczarr_ancestors(store, path);
  for (std::size_t k = 0; k < shape.size(); ++k) {
    const auto depth = static_cast<std::size_t>(std::ranges::count(dimensions[k], '/'));
    if (shape[k] == old_shape[k] || depth == 0 || depth > groups.size()) continue;
    Ancestor& group = groups[depth - 1];
    const auto set_length = [&](Json& document) {
      return set_nczarr_length(document, split_path(dimensions[k]).second, shape[k]);
    };
    const bool in_attributes = set_length(group.documents.v2_attributes);
    if (!in_attributes && !set_length(group.documents.metadata)) continue;
    change_document(*group.store, join_path(group.path, in_attributes ? ".zattrs" : ".zgroup"),
                    set_length);
    refresh_copies(*group.store, group.path, 2, Reach::node);
  }
}

}  // namespace zj
