// A store's metadata documents: reading them, and changing them without losing another's change.
// Paths are below the store's root, and errors name the document.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "format/editing.hpp"
#include "store/path.hpp"
#include "store/store.hpp"

namespace zj {

/// Nothing if there is no node of that format.
std::optional<NodeDocuments> read_documents(Store& store, const std::string& path, int zarr_format);
void write_documents(Store& store, const std::string& path, const NodeDocuments& node);
/// Fails where that would, as on a full disk, and changes nothing.
void rehearse_documents(Store& store, const std::string& path, const NodeDocuments& node);

/// Gives `change` the stored document, or null, and stores the result if it returns true. Starts
/// again if the document has changed meanwhile.
void change_document(Store& store, const std::string& key,
                     const std::function<bool(Json&)>& change);

/// Brings up to date what the groups from the root down to `path` hold as copies of that node.
void refresh_copies(Store& store, const std::string& path, int zarr_format);
/// Removes their copies of it and of all below it. Returns whether there were any.
bool erase_copies(Store& store, const std::string& path, int zarr_format);
/// Copies the documents of all the nodes below a group into it.
void store_copies(Store& store, const std::string& path, int zarr_format);

enum class Occupant : std::uint8_t {
  nothing,
  node,
  /// What an interrupted creation or erasure has left.
  remains,
  other,
};

Occupant find_occupant(Store& store, const std::string& path);
/// A node's metadata goes before its chunks, so that it never reads with some of them gone.
void clear_node(Store& store, const std::string& path, bool refill);

}  // namespace zj
