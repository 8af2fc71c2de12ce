// The calls of `Node` that change a store.
#include <algorithm>
#include <array>
#include <sstream>

#include "api/node.hpp"
#include "api/node_documents.hpp"
#include "api/spec.hpp"
#include "base/text.hpp"
#include "format/documents.hpp"

namespace zj {
namespace {

void check_name(const std::string& name, int zarr_format) {
  constexpr std::array<std::string_view, 5> kReserved{"zarr.json", ".zarray", ".zgroup", ".zattrs",
                                                      ".zmetadata"};
  if (!is_utf8(name)) fail(ErrorCode::invalid_argument, "a node's name must be UTF-8");
  const bool v3_reserves =
      name.starts_with("__") || name.find_first_not_of('.') == std::string::npos;
  if (std::ranges::count(kReserved, name) > 0 || name.starts_with(".zarrjet-") ||
      (zarr_format == 3 && v3_reserves)) {
    fail(ErrorCode::invalid_argument, "the name {} is reserved", quote(name));
  }
  if (name.find('\\') != std::string::npos) {
    fail(ErrorCode::invalid_argument,
         "the name {} holds a backslash, which zarr-python takes for '/'", quote(name));
  }
}

std::string member_path(const std::string& path) {
  std::string below = normalized_path(path);
  if (below.empty()) fail(ErrorCode::invalid_argument, "a member of a group needs a name");
  return below;
}

NodeMetadata parse_array(const Json& document, const Json& v2_attributes, int zarr_format) {
  return zarr_format == 3 ? parse_v3_node(document) : parse_v2_node(document, v2_attributes, true);
}

std::shared_ptr<void> lock_prefix(Store& store, const std::string& path, bool create) {
  return within(store.locate(path), [&] { return store.lock(path, create); });
}

}  // namespace

void Node::require_writable() const {
  if (!options_.writable) {
    fail(ErrorCode::read_only, "{} was not opened for writing", location());
  }
}

void Node::require_array() const {
  if (!array_) fail(ErrorCode::invalid_argument, "{} is a group, not an array", location());
}

void Node::fail_gone() const {
  fail(ErrorCode::not_found, "{}: the {} is no longer there", location(),
       array_ ? "array" : "group");
}

Node Node::reloaded() const {
  Node node = at(path_);
  node.load(true);
  if (!node.array_ != !array_ || node.metadata_.zarr_format != metadata_.zarr_format) fail_gone();
  return node;
}

Node Node::with_shape(ShapeView shape) const {
  require_array();
  Node node = *this;
  within(location(), [&] {
    Json document = Json::parse(metadata_.document);
    set_shape(document, shape);
    node.metadata_ =
        parse_array(document, Json::parse(metadata_.attributes), metadata_.zarr_format);
    node.open_array();
  });
  return node;
}

Node Node::store_shape(ShapeView shape) const {
  require_array();
  require_writable();
  const int format = metadata_.zarr_format;
  const std::string key = join_path(path_, format == 3 ? "zarr.json" : ".zarray");
  change_document(*store_, key, [&](Json& document) {
    if (document.is_null()) fail_gone();
    within(location(), [&] {
      if (!parse_array(document, {}, format).array) fail(ErrorCode::not_found, "it is now a group");
      set_shape(document, shape);
      const CodecChain still_valid(*parse_array(document, {}, format).array);
    });
    return true;
  });
  publish(format);
  return reloaded();
}

std::shared_ptr<void> Node::lock_shape() const {
  require_writable();
  return lock_prefix(*store_, path_, false);
}

Node Node::update_attributes(const Json& updates, std::span<const std::string> removed) const {
  require_writable();
  const int format = metadata_.zarr_format;
  const std::string key = join_path(path_, format == 3 ? "zarr.json" : ".zattrs");
  change_document(*store_, key, [&](Json& document) {
    if (format == 3 ? document.is_null() : !read_documents(*store_, path_, 2)) fail_gone();
    within(store_->locate(key), [&] {
      Json& attributes = format == 3 ? document.edit("attributes") : document;
      if (attributes.is_null()) attributes = Json::object_of({});
      for (const std::string& name : removed) attributes.erase(name);
      for (std::size_t i = 0; i < updates.keys().size(); ++i) {
        attributes.edit(updates.keys()[i]) = updates.items()[i];
      }
    });
    return true;
  });
  publish(format);
  return reloaded();
}

Node Node::consolidate() const {
  require_group();
  require_writable();
  store_copies(*store_, path_, metadata_.zarr_format);
  ++opening_->changes;
  Node node = *this;
  node.listing_ = nullptr;
  return node.reloaded();
}

void Node::publish(int zarr_format) const {
  refresh_copies(*store_, path_, zarr_format);
  ++opening_->changes;
}

Node Node::create(std::shared_ptr<Store> store, const NodeDocuments& documents, Existing existing,
                  const OpenOptions& options) {
  Node node(std::move(store), options);
  node.establish(documents, existing);
  return node;
}

void Node::establish(const NodeDocuments& documents, Existing existing) {
  const auto lock = lock_prefix(*store_, path_, true);
  const Occupant occupant = find_occupant(*store_, path_);
  if (occupant == Occupant::other) {
    fail(ErrorCode::exists, "{}: the directory is not empty, and holds no Zarr array or group",
         location());
  }
  if (occupant == Occupant::node && existing == Existing::fail) {
    fail(ErrorCode::exists, "{}: an array or group is already there", location());
  }
  if (occupant != Occupant::node || existing == Existing::replace) {
    if (occupant == Occupant::node) rehearse_documents(*store_, path_, documents);
    erase_copies(*store_, path_, documents.zarr_format);
    ++opening_->changes;
    if (occupant != Occupant::nothing) clear_node(*store_, path_, true);
    write_documents(*store_, path_, documents);
  }
  // An interrupted creation may have left a node that the copies lack.
  if (!path_.empty()) publish(documents.zarr_format);
  load(true);
}

std::optional<Node> Node::find_child(const std::string& path) const {
  try {
    return child(path);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::not_found) throw;
    return std::nullopt;
  }
}

Node Node::create_child(const std::string& path, const Json& spec, Existing existing) const {
  require_group();
  require_writable();
  const int format = metadata_.zarr_format;
  const std::string below = member_path(path);
  if (existing == Existing::open) {
    if (auto found = find_child(below)) return *std::move(found);
  }
  std::vector<std::string> names;
  std::istringstream segments(below);
  for (std::string name; std::getline(segments, name, '/');) {
    check_name(name, format);
    names.push_back(name);
  }
  Node node = at(join_path(path_, below));
  const NodeDocuments documents =
      within(node.location(), [&] { return documents_from_spec(spec, format); });
  if (documents.zarr_format != format) {
    fail(ErrorCode::invalid_argument, "{}: a Zarr v{} group cannot hold a v{} node", location(),
         format, documents.zarr_format);
  }
  if (find_occupant(*store_, path_) != Occupant::node) fail_gone();

  names.pop_back();
  std::string on_the_way = path_;
  for (const std::string& name : names) {
    on_the_way = join_path(on_the_way, name);
    auto stored = read_documents(*store_, on_the_way, format);
    if (stored && !stored->is_array) continue;
    Node group = at(on_the_way);
    if (!stored) group.establish(empty_group(format), Existing::open);
    if (stored || group.array_ || group.metadata_.zarr_format != format) {
      fail(ErrorCode::exists, "{} is not a Zarr v{} group, so it can have no such member",
           group.location(), format);
    }
  }
  node.establish(documents, existing);
  return node;
}

void Node::erase_child(const std::string& path) const {
  require_group();
  require_writable();
  const std::string target = join_path(path_, member_path(path));
  std::shared_ptr<void> lock;
  try {
    lock = lock_prefix(*store_, target, false);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::not_found) throw;
  }
  const Occupant occupant = lock ? find_occupant(*store_, target) : Occupant::other;
  // Only a directory can be there and hold nothing.
  const bool erasable =
      occupant != Occupant::other && (occupant != Occupant::nothing || !store_->costs().distant);
  // The copies go first, since an array would read through them with chunks missing.
  const bool listed = erase_copies(*store_, target, metadata_.zarr_format);
  ++opening_->changes;
  if (erasable) {
    clear_node(*store_, target, false);
  } else if (!listed) {
    fail(ErrorCode::not_found, "{}: no Zarr array or group", store_->locate(target));
  }
}

}  // namespace zj
