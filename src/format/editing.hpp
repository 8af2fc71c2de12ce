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
  [[nodiscard]] Json finish() &&;

 private:
  using Entry = std::pair<std::string, Json>;

  void collect(const std::string& prefix, const Json& listing);
  [[nodiscard]] std::vector<Entry> entries_of(const std::string& path, NodeDocuments node) const;
  [[nodiscard]] std::string_view node_of(std::string_view key) const;

  Json document_;
  int zarr_format_;
  std::vector<Entry> entries_;
  bool added_ = false;
};

}  // namespace zj
