// The calls of `Node` that change a node's metadata.
#include "format/documents.hpp"
#include "format/netcdf.hpp"
#include "node/nczarr_dimensions.hpp"
#include "node/node.hpp"
#include "runtime/metadata_check.hpp"

namespace zj {
namespace {

/// Another version of the document of `array`.
NodeMetadata parse_version(const NodeMetadata& array, const Json& document) {
  if (array.zarr_format == 3) return parse_v3_node(document);
  return parse_v2_node(document, Json::parse(array.attributes), true);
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

void Node::require_same(const Json& document) const {
  const bool is_array = metadata_.zarr_format == 2 || document["node_type"].text() == "array";
  if (document.is_null() || is_array != (array_ != nullptr)) fail_gone();
  if (!array_) return;
  require_same(within(location(), [&] { return parse_version(metadata_, document); }));
}

void Node::require_same(const NodeMetadata& stored) const {
  MetadataCheck(store_, path_, metadata_).require_same(stored);
  if (array_->check) array_->check->require_original(true);
}

Node Node::reloaded() const {
  Node node = at(path_);
  node.load(true);
  if (!node.array_ != !array_ || node.metadata_.zarr_format != metadata_.zarr_format) fail_gone();
  if (array_) require_same(node.metadata_);
  return node;
}

Node Node::with_shape(ShapeView shape) const {
  require_array();
  Node node = *this;
  within(location(), [&] {
    Json document = Json::parse(metadata_.document);
    set_shape(document, shape);
    node.metadata_ = parse_version(metadata_, document);
    node.open_array(false);
  });
  return node;
}

Node Node::store_shape(ShapeView shape) const {
  require_array();
  require_writable();
  const int format = metadata_.zarr_format;
  const std::string key = join_path(path_, format == 3 ? "zarr.json" : ".zarray");
  Shape old_shape;
  change_document(*store_, key, [&](Json& document) {
    require_same(document);
    within(location(), [&] {
      old_shape = parse_shape(document, "shape");
      set_shape(document, shape);
      const CodecChain still_valid(*parse_version(metadata_, document).array);
    });
  });
  publish(format, Reach::node);
  store_nczarr_lengths(store_, path_, metadata_, old_shape, shape);
  return reloaded();
}

NodeLock Node::lock_shape() const {
  require_writable();
  return {*store_, path_, false};
}

Node Node::update_attributes(const Json& updates, std::span<const std::string> removed) const {
  require_writable();
  const int format = metadata_.zarr_format;
  const std::string key = join_path(path_, format == 3 ? "zarr.json" : ".zattrs");
  change_document(*store_, key, [&](Json& document) {
    if (format == 3) {
      require_same(document);
    } else if (const auto stored = read_documents(*store_, path_, 2);
               !stored || stored->is_array != (array_ != nullptr)) {
      fail_gone();
    } else if (array_) {
      require_same(stored->metadata);
    }
    within(store_->locate(key), [&] {
      Json& attributes = format == 3 ? document.edit("attributes") : document;
      forget_nczarr_types(attributes, updates, removed);
      attributes.update(updates, removed);
    });
  });
  publish(format, Reach::node);
  return reloaded();
}

Node Node::consolidate() const {
  require_group();
  require_writable();
  if (!store_->traits().consolidates) return *this;
  store_copies(*store_, path_, metadata_.zarr_format);
  opening_->note_change(path_, Reach::subtree);
  Node node = *this;
  node.listing_ = nullptr;
  return node.reloaded();
}

// These two record the change before they store it, in case they fail half way. They record it
// again afterwards, so that consolidated metadata which was read in between counts as outdated.

bool Node::withdraw(int zarr_format) const {
  opening_->note_change(path_, Reach::subtree);
  const bool listed = erase_copies(*store_, path_, zarr_format);
  opening_->note_change(path_, Reach::subtree);
  return listed;
}

void Node::publish(int zarr_format, Reach reach) const {
  opening_->note_change(path_, reach);
  refresh_copies(*store_, path_, zarr_format, reach);
  opening_->note_change(path_, reach);
}

}  // namespace zj
