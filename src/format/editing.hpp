// Changes to parsed documents. Each keeps what it does not touch exactly as it was.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "base/types.hpp"
#include "format/json.hpp"

namespace zj {

/// What is stored for one node.
struct NodeDocuments {
  int zarr_format = 3;
  bool is_array = false;
  /// zarr.json, .zarray or .zgroup.
  Json metadata;
  /// .zattrs, or null.
  Json v2_attributes;

  [[nodiscard]] const char* metadata_name() const {
    if (zarr_format == 3) return "zarr.json";
    return is_array ? ".zarray" : ".zgroup";
  }
};

/// Gives a valid array's document another shape. A rectilinear grid repeats its last chunk length
/// as often as that takes.
void set_shape(Json& document, ShapeView shape);

/// The copies in a group's zarr.json or .zmetadata. Paths are as for `Consolidated`.
///
/// Each copy is kept as its line of the document, so a change parses and prints only that copy.
class ConsolidatedCopies {
 public:
  /// Whether the document holds copies.
  static bool present(const Json& document, int zarr_format);

  /// A document without copies gets an empty set of them.
  ConsolidatedCopies(Json document, int zarr_format);

  [[nodiscard]] bool lists(const std::string& path) const;
  void set(const std::string& path, NodeDocuments node);
  /// Like `set`, and faster, for a path that is not listed.
  void add(const std::string& path, NodeDocuments node);
  /// Removes the node and all that is below it. Returns whether there was any.
  bool erase(const std::string& path);

  /// Puts the copies with these keys first, in this order, as far as each group's stay together.
  void arrange(std::span<const std::string> keys);

  /// The whole document.
  [[nodiscard]] std::string text();
  /// The document with an empty set of copies.
  [[nodiscard]] std::string own_text() const { return before_ + "{}" + after_; }

 private:
  struct Entry {
    std::string key;
    std::string line;
  };

  void collect(const std::string& prefix, const Json& listing);
  [[nodiscard]] std::vector<Entry> entries_of(const std::string& path, NodeDocuments node) const;
  [[nodiscard]] std::string_view node_of(std::string_view key) const;
  /// Some releases of zarr-python lose members unless each group's come one after another.
  [[nodiscard]] std::pair<std::ptrdiff_t, std::string_view> rank(const Entry& entry) const;

  int zarr_format_;
  /// The text on either side of the object that holds the copies.
  std::string before_;
  std::string after_;
  std::vector<Entry> entries_;
  /// Whether `entries_` are known to be in the order of `rank`, and whether they have to be.
  bool sorted_ = false;
  bool added_ = false;
};

}  // namespace zj
