#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "format/metadata.hpp"
#include "node/node_documents.hpp"
#include "node/node_lock.hpp"
#include "node/opening.hpp"
#include "store/store.hpp"
#include "view/array.hpp"

namespace zj {

struct OpenOptions {
  bool raise_if_missing = false;
  bool immutable = false;
  bool use_consolidated = true;
  bool require_consolidated = false;
  /// Unless empty, an array's document, to use in place of the stored ones, and its file name.
  std::string metadata;
  std::string metadata_name;
  bool writable = false;
  /// The caller decodes an array's values by its attributes, so reads check those too.
  bool decoding = false;
};

/// The values are those of `zj_existing`.
enum class Existing : std::uint8_t { fail, replace, open };

/// The values of a new array.
struct InitialValues {
  /// Stores them all, and waits. Empty for none.
  std::function<void(const std::shared_ptr<const Array>&)> write;
  /// Whether they have another type than the array, which may not hold them.
  bool cast = false;
};

/// An open array or group. Immutable, but a group's members follow the changes that are made
/// through any node of the same opening.
class Node {
 public:
  /// The node at the root of `store`.
  static Node open(std::shared_ptr<Store> store, const OpenOptions& options);
  /// Likewise, once `documents` and `values` are stored there.
  static Node create(std::shared_ptr<Store> store, const NodeDocuments& documents,
                     Existing existing, const OpenOptions& options, const InitialValues& values);

  /// The node at `path` below this group.
  [[nodiscard]] Node child(const std::string& path) const;
  /// The node `name` in the place `levels` above this one, which need not have been opened. Nothing
  /// if there is none, or if it may not be read.
  [[nodiscard]] std::optional<Node> relative(int levels, const std::string& name) const;
  /// The name of the place `levels` above this one, or its own for 0. Empty if that is unknown.
  [[nodiscard]] std::string ancestor_name(int levels) const;
  /// The sorted names of this group's members.
  [[nodiscard]] std::vector<std::string> members() const;

  /// Throws `invalid_argument` for a group.
  void require_array() const;
  /// Throws `read_only` unless it was opened for writing.
  void require_writable() const;
  /// This node as its own stored documents now describe it. Throws if it has been replaced.
  [[nodiscard]] Node reloaded() const;
  /// This array with another shape of the same rank, in memory only. A rectilinear grid grows too.
  /// Its reads and writes do not check the stored metadata.
  [[nodiscard]] Node with_shape(ShapeView shape) const;
  /// Stores that shape, in the consolidated copy too.
  [[nodiscard]] Node store_shape(ShapeView shape) const;
  /// While the result lives, other threads and processes wait in this call for the same array.
  [[nodiscard]] NodeLock lock_shape() const;

  // zarrjet.h has the contracts of these.
  [[nodiscard]] Node create_child(const std::string& path, const Json& spec, Existing existing,
                                  const InitialValues& values) const;
  void erase_child(const std::string& path) const;
  [[nodiscard]] Node consolidate() const;
  [[nodiscard]] Node update_attributes(const Json& updates,
                                       std::span<const std::string> removed) const;

  [[nodiscard]] const NodeMetadata& metadata() const { return metadata_; }
  /// Null for a group.
  [[nodiscard]] const std::shared_ptr<const Array>& array() const { return array_; }
  [[nodiscard]] Store& store() const { return *store_; }
  [[nodiscard]] bool writable() const { return options_.writable; }
  [[nodiscard]] std::string location() const { return store_->locate(path_); }

 private:
  /// The root, not yet loaded.
  Node(std::shared_ptr<Store> store, OpenOptions options);
  /// Another node of this opening, not yet loaded.
  [[nodiscard]] Node at(std::string path) const;

  /// With `stored`, its own documents count and no copy of them.
  void load(bool stored);
  [[nodiscard]] std::optional<NodeMetadata> find_metadata(bool stored) const;
  void open_array(bool checked);
  /// Its own or an ancestor's, as of the last change; or null.
  [[nodiscard]] std::shared_ptr<const Consolidated> consolidated() const;
  /// This node's path below the group that holds the consolidated metadata.
  [[nodiscard]] std::string consolidated_path() const;
  [[nodiscard]] std::vector<std::string> list_members() const;

  /// Stores the documents and the values as this node's, and loads it.
  void establish(const NodeDocuments& documents, Existing existing, const InitialValues& values);
  /// Each of these makes the new node, or else leaves the old one or none.
  void replace_by_swap(Staging& staging, const NodeDocuments& documents,
                       const InitialValues& values);
  void create_in_place(Occupant occupant, const NodeDocuments& documents,
                       const InitialValues& values);
  /// The array that `documents` describe, which need not be stored, at `path` in `store`.
  [[nodiscard]] std::shared_ptr<const Array> draft_array(std::shared_ptr<Store> store,
                                                         std::string path,
                                                         const NodeDocuments& documents) const;
  /// Removes the copies of this node and of all below it. Returns whether there were any.
  bool withdraw(int zarr_format) const;
  /// Withdraws the copies and erases the node. If it is still there after a failure, so are they.
  void clear(int zarr_format, const Clearing& clearing) const;
  /// Carries a change of this node's documents into the copies of them.
  void publish(int zarr_format, Reach reach) const;
  /// Throws unless `document`, its stored zarr.json or .zarray, is still this node's.
  void require_same(const Json& document) const;
  /// Likewise for an array.
  void require_same(const NodeMetadata& stored) const;

  void require_group() const;

  [[noreturn]] void fail_gone() const;

  std::shared_ptr<Store> store_;
  /// Below the store's root; empty for the root.
  std::string path_;
  OpenOptions options_;
  std::shared_ptr<Opening> opening_;
  NodeMetadata metadata_;
  std::shared_ptr<const Array> array_;
  std::shared_ptr<Listing> listing_;
};

}  // namespace zj
