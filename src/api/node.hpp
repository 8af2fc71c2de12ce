#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "format/metadata.hpp"
#include "plan/array.hpp"
#include "store/store.hpp"

namespace zj {

struct OpenOptions {
  bool raise_if_missing = false;
  bool immutable = false;
  bool use_consolidated = true;
  bool require_consolidated = false;
  /// Unless empty, an array's document, to use in place of the stored ones, and its file name.
  std::string metadata;
  std::string metadata_name;
};

/// An open array or group. Immutable.
class Node {
 public:
  /// The node at the root of `store`.
  static Node open(std::shared_ptr<Store> store, const OpenOptions& options);

  /// The node at `path` below this group.
  [[nodiscard]] Node child(const std::string& path) const;
  /// The sorted names of this group's members.
  [[nodiscard]] std::vector<std::string> members() const;

  [[nodiscard]] const NodeMetadata& metadata() const { return metadata_; }
  /// Null for a group.
  [[nodiscard]] const std::shared_ptr<const Array>& array() const { return array_; }
  [[nodiscard]] std::string location() const { return store_->locate(path_); }

 private:
  Node(std::shared_ptr<Store> store, std::string path, OpenOptions options)
      : store_(std::move(store)), path_(std::move(path)), options_(std::move(options)) {}

  void load();
  void open_array();
  void require_group() const;
  /// This node's path below the group that holds the consolidated metadata.
  [[nodiscard]] std::string consolidated_path() const;

  std::shared_ptr<Store> store_;
  /// Below the store's root; empty for the root.
  std::string path_;
  OpenOptions options_;
  /// Which opening of a root it descends from.
  std::uint64_t opening_ = 0;
  NodeMetadata metadata_;
  std::shared_ptr<const Array> array_;
  /// Its own or an ancestor's, and the path of the group that it belongs to.
  std::shared_ptr<const Consolidated> consolidated_;
  std::string consolidated_root_;
};

}  // namespace zj
