#include "node/stored_copies.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "format/documents.hpp"
#include "node/known_copies.hpp"
#include "node/node_documents.hpp"

namespace zj {
namespace {

/// A group above a node, or the node itself.
struct Holder {
  Store& store;
  std::string group;
  /// The node's path below the group.
  std::string below;
  int zarr_format;

  [[nodiscard]] std::string key() const {
    return join_path(group, zarr_format == 2 ? ".zmetadata" : "zarr.json");
  }
  [[nodiscard]] std::string path_of(const std::string& member) const {
    return member.empty() ? group : join_path(group, member);
  }
};

/// Returns false if it has left the copies as they are.
using CopiesChange = std::function<bool(const Holder&, ConsolidatedCopies&)>;

/// The stored document of a group that may hold consolidated metadata.
struct Inspection {
  StoredText stored;
  bool is_group = false;
};

Inspection inspect(const Holder& holder) {
  Inspection found{.stored = read_stored_text(holder.store, holder.key(), true)};
  found.is_group = found.stored.copies.has_value();
  if (!found.stored.text) return found;
  within(holder.store.locate(holder.key()), [&] {
    Json document = Json::parse(*found.stored.text);
    found.is_group = holder.zarr_format == 2 || document["node_type"].text() == "group";
    if (found.is_group && ConsolidatedCopies::present(document, holder.zarr_format)) {
      found.stored.copies.emplace(std::move(document), holder.zarr_format,
                                  *std::move(found.stored.text));
    }
  });
  return found;
}

void change_copies(const Holder& holder, Inspection found, const CopiesChange& change) {
  for (StoredText& stored = found.stored; stored.copies; found = inspect(holder)) {
    if (!change(holder, *stored.copies)) {
      remember_copies(std::move(stored.version), *std::move(stored.copies));
      return;
    }
    if (write_copies(holder.store, holder.key(), *std::move(stored.copies), stored.unchanged))
      return;
  }
}

/// Goes on above the root for as long as there are groups. What lies there need not be Zarr, nor
/// the caller's to read.
void change_copies_outside(const Store& store, const std::string& path, int zarr_format,
                           const CopiesChange& change) {
  for (const auto& [parent, name] : store.parents()) {
    const std::string below = path.empty() ? name : formatted("{}/{}", name, path);
    const Holder holder{*parent, "", below, zarr_format};
    Inspection found;
    try {
      found = inspect(holder);
      if (zarr_format == 2 && !found.is_group) found.is_group = exists(*parent, ".zgroup");
    } catch (const Error& error) {
      if (!error.is_denial() && error.code() != ErrorCode::metadata) throw;
    }
    if (!found.is_group) continue;
    change_copies(holder, std::move(found), change);
    change_copies_outside(*parent, holder.below, zarr_format, change);
  }
}

/// From the nearest group outwards. With `own`, that is the node itself.
void change_copies_above(Store& store, const std::string& path, int zarr_format, bool own,
                         const CopiesChange& change) {
  if (!store.traits().consolidates) return;
  for (std::string group = path;; group = split_path(group).first) {
    if (own || group != path) {
      const Holder holder{store, group, normalized_path(path.substr(group.size())), zarr_format};
      change_copies(holder, inspect(holder), change);
    }
    if (group.empty()) break;
  }
  change_copies_outside(store, path, zarr_format, change);
}

/// Adds all the nodes below `group`, a path below the holder.
void add_members(const Holder& holder, const std::string& group, ConsolidatedCopies& copies) {
  const std::string path = holder.path_of(group);
  auto names = within(holder.store.locate(path), [&] { return holder.store.list(path); });
  std::ranges::sort(names);
  for (const std::string& name : names) {
    auto node = read_documents(holder.store, join_path(path, name), holder.zarr_format);
    if (!node) continue;
    const bool is_array = node->is_array;
    copies.set(join_path(group, name), *std::move(node));
    if (!is_array) add_members(holder, join_path(group, name), copies);
  }
}

}  // namespace

// The node is read after the copies are, and they are stored even if they look the same. So of two
// writers, the one that stores last has seen both changes.
void refresh_copies(Store& store, const std::string& path, int zarr_format, Reach reach) {
  const auto refresh = [&](const Holder& holder, ConsolidatedCopies& copies) {
    const std::string& below = holder.below;
    std::vector<std::pair<std::string, NodeDocuments>> unlisted;
    for (std::size_t end = below.find('/'); end != std::string::npos;
         end = below.find('/', end + 1)) {
      const std::string between = below.substr(0, end);
      if (copies.lists(between)) continue;
      auto group = read_documents(holder.store, holder.path_of(between), zarr_format);
      if (!group) return false;
      unlisted.emplace_back(between, *std::move(group));
    }
    auto node = read_documents(store, path, zarr_format);
    if (!node) return false;
    for (auto& [between, group] : unlisted) copies.set(between, std::move(group));
    const bool has_members = reach == Reach::subtree && !node->is_array;
    if (has_members) copies.erase(below);
    copies.set(below, *std::move(node));
    if (has_members) add_members(holder, below, copies);
    return true;
  };
  // Only .zmetadata holds a copy of its own group.
  change_copies_above(store, path, zarr_format, zarr_format == 2 && reach == Reach::node, refresh);
}

bool erase_copies(Store& store, const std::string& path, int zarr_format) {
  bool any = false;
  change_copies_above(store, path, zarr_format, false,
                      [&](const Holder& holder, ConsolidatedCopies& copies) {
                        const bool listed = copies.erase(holder.below);
                        any |= listed;
                        return listed;
                      });
  return any;
}

void store_copies(Store& store, const std::string& path, int zarr_format) {
  const Holder holder{store, path, "", zarr_format};
  while (true) {
    const StoredText stored = read_stored_text(store, holder.key());
    auto group = read_documents(store, path, zarr_format);
    if (!group || group->is_array || (zarr_format == 3 && !stored.text)) {
      fail(ErrorCode::not_found, "{}: the group is no longer there", store.locate(path));
    }
    Json document;
    within(store.locate(holder.key()), [&] {
      if (stored.text) document = Json::parse(*stored.text);
    });
    // Of the old copies only the order stays, which is that of a dataset's variables in xarray.
    Json old_copies;
    if (ConsolidatedCopies::present(document, zarr_format)) {
      Json& listing = zarr_format == 2 ? document : document.edit("consolidated_metadata");
      old_copies = std::exchange(listing.edit("metadata"), Json::object_of({}));
    }
    ConsolidatedCopies copies(std::move(document), zarr_format);
    if (zarr_format == 2) copies.set("", *std::move(group));
    add_members(holder, "", copies);
    copies.arrange(old_copies.keys());
    if (write_copies(store, holder.key(), std::move(copies), stored.unchanged)) return;
  }
}

}  // namespace zj
