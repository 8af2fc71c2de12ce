#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "node/node.hpp"

namespace zj {

/// The chunks or shards that an array may have in its store. zj_array_list_chunks has the contract.
class StoredChunks {
 public:
  StoredChunks(const Node& array, std::int64_t most);

  [[nodiscard]] bool listed() const { return listed_; }
  [[nodiscard]] std::int64_t count() const { return gaps_.empty() ? found_ : gaps_end(); }
  /// In the grid. Throws `index` unless `index` is below `count`.
  [[nodiscard]] Shape position(std::int64_t index) const;
  /// As it is stored, below the array.
  [[nodiscard]] std::string key(ShapeView position) const;
  [[nodiscard]] const ArrayMetadata& metadata() const { return *metadata_; }

 private:
  /// All the chunks whose first `depth` numbers are those of `first`, since they cannot be listed.
  struct Gap {
    Shape first;
    std::size_t depth;
    /// The chunks in this gap and the earlier ones.
    std::int64_t end;
  };

  [[nodiscard]] std::int64_t gaps_end() const;
  /// Nothing unless it is the key of a chunk in the grid.
  [[nodiscard]] std::optional<Shape> position_of(std::string_view key) const;
  void add(std::string_view key, ShapeView position);
  void add_gap(const Shape& first, std::size_t depth);
  /// Returns whether to go on.
  [[nodiscard]] bool wants_more();
  /// `lead` is a folder's key and a '/', or empty for the array's own. Returns whether it has
  /// names.
  bool list_folder(Store& store, const std::string& prefix, const std::string& lead);
  void list_subfolder(Store& store, const std::string& prefix, const std::string& folder);
  /// Returns whether the store has listed them.
  [[nodiscard]] bool list_keys(Store& store, const std::string& prefix);

  std::shared_ptr<const ArrayMetadata> metadata_;
  Shape grid_;
  std::int64_t most_;
  bool listed_ = true;
  std::size_t names_seen_ = 0;
  std::int64_t found_ = 0;
  /// Those of the chunks that were found, one after another.
  std::vector<std::int64_t> positions_;
  std::vector<Gap> gaps_;
  /// The last key that was found. All are nested, or none.
  std::string last_key_;
};

}  // namespace zj
