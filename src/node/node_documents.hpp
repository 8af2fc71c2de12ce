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

/// A document as it was read.
struct StoredText {
  /// Nothing if it is absent, or if `copies` stand for it.
  std::optional<std::string> text;
  /// Those that were remembered for it. The reader takes them.
  std::optional<ConsolidatedCopies> copies;
  /// For `remember_copies`.
  std::string version;
  /// For a change that starts from it.
  Precondition unchanged{.applies = true};
};

/// With `or_known`, it gives the copies of a document that is remembered in place of its text.
StoredText read_stored_text(Store& store, const std::string& key, bool or_known = false);
/// Stores and remembers them. Returns false, and changes nothing, if `expected` fails.
[[nodiscard]] bool write_copies(Store& store, const std::string& key, ConsolidatedCopies copies,
                                const Precondition& expected);

/// Nothing if there is no node of that format. A group's consolidated copies may be left out.
std::optional<NodeDocuments> read_documents(Store& store, const std::string& path, int zarr_format);
/// The document that makes it a node comes last.
void write_documents(Store& store, const std::string& path, const NodeDocuments& node);
/// Fails where that would, as on a full disk, and changes nothing.
void rehearse_documents(Store& store, const std::string& path, const NodeDocuments& node);

/// Gives `change` the stored document, or null, and stores the result. Starts again if the document
/// has changed meanwhile.
void change_document(Store& store, const std::string& key,
                     const std::function<void(Json&)>& change);

enum class Occupant : std::uint8_t {
  nothing,
  node,
  /// What an interrupted creation or erasure has left.
  remains,
  other,
};

Occupant find_occupant(Store& store, const std::string& path);
/// A node's metadata goes before its chunks, so that it never reads with some of them gone. Keys
/// that lie beside its marker are `remains`.
Clearing node_clearing(bool refill);

}  // namespace zj
