#include "api/node_documents.hpp"

#include <algorithm>
#include <array>
#include <sstream>

#include "base/text.hpp"
#include "format/documents.hpp"

namespace zj {
namespace {

constexpr std::array kNodeDocuments{".zmetadata", "zarr.json", ".zarray", ".zgroup"};
constexpr const char* kErasing = ".zarrjet-erasing";

std::shared_ptr<Object> open_document(Store& store, const std::string& key, ThreadPool& blocking) {
  try {
    return open_and_wait(store, key, blocking);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::not_found) return nullptr;
    throw error.at(store.locate(key));
  }
}

Json parse_document(Store& store, const std::string& key, Object* object, ThreadPool& blocking) {
  if (object == nullptr) return {};
  return within(store.locate(key),
                [&] { return Json::parse(read_text(*object, kMaxMetadataBytes, blocking)); });
}

/// Also gives the version that it has read, which is null for none.
Json read_document(Store& store, const std::string& key, std::shared_ptr<Object>& version) {
  ThreadPool blocking(1);
  for (int attempt = 1;; ++attempt) {
    version = open_document(store, key, blocking);
    try {
      return parse_document(store, key, version.get(), blocking);
    } catch (const Error&) {
      if (!version->outdated() || attempt == kMostReopenings) throw;
    }
  }
}

Json read_document(Store& store, const std::string& key) {
  std::shared_ptr<Object> version;
  return read_document(store, key, version);
}

std::unique_ptr<Draft> draft_document(Store& store, const std::string& key, const Json& document) {
  return within(store.locate(key), [&] {
    const std::string text = document.pretty();
    if (text.size() > kMaxMetadataBytes) {
      fail(ErrorCode::unsupported, "it would have {} bytes; the limit is {}", text.size(),
           kMaxMetadataBytes);
    }
    Json::parse(text);  // what is beyond the parser's limits could never be opened again
    auto draft = store.draft(key, "");
    draft->write(0, bytes_of(text));
    return draft;
  });
}

bool write_document(Store& store, const std::string& key, const Json& document,
                    const Precondition& expected) {
  const auto draft = draft_document(store, key, document);
  return within(store.locate(key), [&] { return draft->commit(expected); });
}

std::string copies_key(const std::string& group, int zarr_format) {
  return join_path(group, zarr_format == 2 ? ".zmetadata" : "zarr.json");
}

/// The paths from the root's, which is empty, down to `path`.
std::vector<std::string> lineage(const std::string& path) {
  std::vector<std::string> paths{""};
  std::istringstream segments(path);
  for (std::string name; std::getline(segments, name, '/');) {
    paths.push_back(join_path(paths.back(), name));
  }
  return paths;
}

std::string relative_to(const std::string& group, const std::string& path) {
  return normalized_path(path.substr(group.size()));
}

void change_copies(Store& store, const std::string& group, int zarr_format,
                   const std::function<bool(ConsolidatedCopies&)>& change) {
  const std::string key = copies_key(group, zarr_format);
  change_document(store, key, [&](Json& document) {
    if (!ConsolidatedCopies::present(document, zarr_format)) return false;
    auto copies = within(store.locate(key),
                         [&] { return ConsolidatedCopies(std::move(document), zarr_format); });
    const bool changed = change(copies);
    document = std::move(copies).finish();
    return changed;
  });
}

void add_members(Store& store, const std::string& root, const std::string& group, int zarr_format,
                 ConsolidatedCopies& copies) {
  auto names = within(store.locate(group), [&] { return store.list(group); });
  std::ranges::sort(names);
  for (const std::string& name : names) {
    const std::string path = join_path(group, name);
    auto node = read_documents(store, path, zarr_format);
    if (!node) continue;
    const bool is_array = node->is_array;
    copies.add(relative_to(root, path), *std::move(node));
    if (!is_array) add_members(store, root, path, zarr_format, copies);
  }
}

/// A file of that name that says something else is no node's. A power failure can leave one empty.
bool is_node_document(Store& store, const std::string& key) {
  ThreadPool blocking(1);
  const auto object = open_document(store, key, blocking);
  if (!object || object->size() == 0) return object != nullptr;
  try {
    const Json document = parse_document(store, key, object.get(), blocking);
    return !document["zarr_format"].is_null() || !document["zarr_consolidated_format"].is_null();
  } catch (const Error& error) {
    if (error.code() == ErrorCode::metadata) return false;
    throw;
  }
}

}  // namespace

std::optional<NodeDocuments> read_documents(Store& store, const std::string& path,
                                            int zarr_format) {
  NodeDocuments node{.zarr_format = zarr_format, .is_array = true};
  node.metadata = read_document(store, join_path(path, node.metadata_name()));
  if (zarr_format == 3) {
    node.is_array = node.metadata["node_type"].text() == "array";
  } else if (node.metadata.is_null()) {
    node.is_array = false;
    node.metadata = read_document(store, join_path(path, node.metadata_name()));
  }
  if (node.metadata.is_null()) return std::nullopt;
  if (zarr_format == 2) node.v2_attributes = read_document(store, join_path(path, ".zattrs"));
  return node;
}

void rehearse_documents(Store& store, const std::string& path, const NodeDocuments& node) {
  const auto metadata = draft_document(store, join_path(path, node.metadata_name()), node.metadata);
  if (!node.v2_attributes.is_null()) {
    draft_document(store, join_path(path, ".zattrs"), node.v2_attributes);
  }
}

void write_documents(Store& store, const std::string& path, const NodeDocuments& node) {
  if (!node.v2_attributes.is_null()) {
    write_document(store, join_path(path, ".zattrs"), node.v2_attributes, {});
  }
  write_document(store, join_path(path, node.metadata_name()), node.metadata, {});
}

void change_document(Store& store, const std::string& key,
                     const std::function<bool(Json&)>& change) {
  while (true) {
    Precondition read{.applies = true};
    Json document = read_document(store, key, read.current);
    if (!change(document) || write_document(store, key, document, read)) return;
  }
}

// The node is read after the copies are, and they are stored even if they look the same. So of two
// writers, the one that stores last has seen both changes.
void refresh_copies(Store& store, const std::string& path, int zarr_format) {
  const std::vector<std::string> paths = lineage(path);
  // Only .zmetadata holds a copy of its own group.
  const std::size_t groups = paths.size() - (zarr_format == 2 ? 0 : 1);
  for (std::size_t i = groups; i-- > 0;) {
    change_copies(store, paths[i], zarr_format, [&](ConsolidatedCopies& copies) {
      for (std::size_t k = std::min(i + 1, paths.size() - 1); k < paths.size(); ++k) {
        const std::string below = relative_to(paths[i], paths[k]);
        if (paths[k] != path && copies.lists(below)) continue;
        auto node = read_documents(store, paths[k], zarr_format);
        if (!node) return false;
        copies.set(below, *std::move(node));
      }
      return true;
    });
  }
}

bool erase_copies(Store& store, const std::string& path, int zarr_format) {
  bool any = false;
  for (const std::string& group : lineage(path)) {
    if (group == path) break;
    change_copies(store, group, zarr_format, [&](ConsolidatedCopies& copies) {
      const bool listed = copies.erase(relative_to(group, path));
      any |= listed;
      return listed;
    });
  }
  return any;
}

void store_copies(Store& store, const std::string& path, int zarr_format) {
  const std::string key = copies_key(path, zarr_format);
  change_document(store, key, [&](Json& document) {
    auto group = read_documents(store, path, zarr_format);
    if (!group || group->is_array) {
      fail(ErrorCode::not_found, "{}: the group is no longer there", store.locate(path));
    }
    if (ConsolidatedCopies::present(document, zarr_format)) {
      Json& listing = zarr_format == 2 ? document : document.edit("consolidated_metadata");
      listing.edit("metadata") = Json::object_of({});
    }
    ConsolidatedCopies copies(std::move(document), zarr_format);
    if (zarr_format == 2) copies.add("", *std::move(group));
    add_members(store, path, path, zarr_format, copies);
    document = std::move(copies).finish();
    return true;
  });
}

Occupant find_occupant(Store& store, const std::string& path) {
  const auto names = within(store.locate(path), [&] { return store.sample(path, 2); });
  if (names.empty()) return Occupant::nothing;
  const auto marks_node = [&](const char* name) {
    return is_node_document(store, join_path(path, name));
  };
  if (std::ranges::any_of(kNodeDocuments, marks_node)) return Occupant::node;
  const bool attributes_only = names.size() == 1 && names[0] == ".zattrs";
  return attributes_only || exists(store, join_path(path, kErasing)) ? Occupant::remains
                                                                     : Occupant::other;
}

void clear_node(Store& store, const std::string& path, bool refill) {
  store.clear(path, {.first = kNodeDocuments, .marker = kErasing, .refill = refill});
}

}  // namespace zj
