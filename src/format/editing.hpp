// Changes to parsed documents. Each keeps what it does not touch exactly as it was.
#pragma once

#include <set>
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
/// A new copy is put into the text of the document where that lies.
class ConsolidatedCopies {
 public:
  /// Whether the document holds copies.
  static bool present(const Json& document, int zarr_format);

  /// A document without copies gets an empty set of them. `text` is its own, or empty.
  ConsolidatedCopies(Json document, int zarr_format, std::string text = {});

  [[nodiscard]] bool lists(const std::string& path) const { return nodes_.contains(path); }
  void set(const std::string& path, NodeDocuments node);
  /// Removes the node and all that is below it. Returns whether there was any.
  bool erase(const std::string& path);

  /// Puts the copies with these keys first, in this order, as far as each group's stay together.
  void arrange(std::span<const std::string> keys);

  /// The whole document.
  [[nodiscard]] const std::string& text();
  /// It has no more JSON values than this.
  [[nodiscard]] std::size_t most_values() const { return most_values_; }
  /// The document with an empty set of copies.
  [[nodiscard]] std::string own_text() const { return before_ + "{}" + after_; }

 private:
  struct Entry {
    std::string key;
    std::string line;
  };

  void insert(std::vector<Entry>::iterator place, Entry entry);
  [[nodiscard]] std::string_view separator() const {
    return zarr_format_ == 2 ? ",\n    " : ",\n      ";
  }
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
  /// The nodes that they describe.
  std::set<std::string> nodes_;
  std::size_t most_values_ = 0;
  /// Empty if it is out of date. Unless it is `printed_`, it is spelled as it was stored.
  std::string text_;
  bool printed_ = false;
  /// Whether `entries_` are known to be in the order of `rank`, and whether they have to be.
  bool sorted_ = false;
  bool added_ = false;
};

}  // namespace zj
