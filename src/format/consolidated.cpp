#include "base/error.hpp"
#include "base/text.hpp"
#include "format/documents.hpp"
#include "format/metadata.hpp"

namespace zj {
namespace {

std::string join(const std::string& parent, std::string_view child) {
  return (parent.empty() ? "" : parent + '/') + std::string(trimmed(child, "/"));
}

}  // namespace

const Json& listed_nodes(const Json& consolidated) {
  const Json& nodes = consolidated["metadata"];
  if (!nodes.is_object()) {
    fail(ErrorCode::metadata, "consolidated metadata must have an object \"metadata\", not {}",
         nodes.excerpt());
  }
  return nodes;
}

Consolidated::Consolidated(Json document, int zarr_format)
    : document_(std::move(document)), zarr_format_(zarr_format) {
  if (zarr_format == 2) {
    index_v2();
  } else {
    index_v3("", document_);
  }
}

void Consolidated::index_v2() {
  const Json& version = document_["zarr_consolidated_format"];
  if (!version.is_null() && version.to_integer() != 1) {
    fail(ErrorCode::unsupported, "consolidated metadata of format {} is not supported",
         version.excerpt());
  }
  const Json& nodes = listed_nodes(document_);
  for (std::size_t i = 0; i < nodes.keys().size(); ++i) {
    const std::string_view key = nodes.keys()[i];
    const std::string_view name = key.substr(key.rfind('/') + 1);
    Entry& entry = entries_[join("", key.substr(0, key.size() - name.size()))];
    if (name == ".zattrs") {
      entry.v2_attributes = &nodes.items()[i];
    } else if (name == ".zarray" || (name == ".zgroup" && !entry.v2_array)) {
      entry.metadata = &nodes.items()[i];
      entry.v2_array = name == ".zarray";
    }
  }
  std::erase_if(entries_, [](const auto& entry) { return entry.second.metadata == nullptr; });
}

// zarr-python lists every descendant at the top; a member may also list its own.
void Consolidated::index_v3(const std::string& path, const Json& node) {
  entries_.try_emplace(path, Entry{.metadata = &node});
  const Json& consolidated = node["consolidated_metadata"];
  if (consolidated["kind"].text() != "inline") return;
  const Json& nodes = listed_nodes(consolidated);
  for (std::size_t i = 0; i < nodes.keys().size(); ++i) {
    index_v3(join(path, nodes.keys()[i]), nodes.items()[i]);
  }
}

std::optional<NodeMetadata> Consolidated::find(const std::string& path) const {
  const auto found = entries_.find(path);
  if (found == entries_.end()) return std::nullopt;
  const Entry& entry = found->second;
  const std::string document = zarr_format_ == 2 ? ".zmetadata" : "zarr.json";
  NodeMetadata node =
      within("the consolidated metadata of " + quote(path) + " in " + document, [&] {
        if (zarr_format_ == 3) return parse_v3_node(*entry.metadata);
        return parse_v2_node(*entry.metadata,
                             entry.v2_attributes != nullptr ? *entry.v2_attributes : Json(),
                             entry.v2_array);
      });
  node.copied = true;
  return node;
}

std::vector<std::string> Consolidated::members(const std::string& path) const {
  const std::string prefix = join(path, "");
  std::vector<std::string> names;
  for (auto entry = entries_.upper_bound(prefix);
       entry != entries_.end() && entry->first.starts_with(prefix); ++entry) {
    if (entry->first.find('/', prefix.size()) == std::string::npos) {
      names.push_back(entry->first.substr(prefix.size()));
    }
  }
  return names;
}

}  // namespace zj
