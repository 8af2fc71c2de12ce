#include "api/node.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>
#include <utility>

#include "api/node_documents.hpp"

namespace zj {
namespace {

std::optional<std::string> read_document(Store& store, const std::string& key) {
  try {
    return read_whole(store, key, kMaxMetadataBytes);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::not_found) return std::nullopt;
    throw error.at(key.substr(key.rfind('/') + 1));
  }
}

}  // namespace

struct Node::Listing {
  std::string root;
  std::mutex mutex;
  /// `copy` was read after this many of the opening's changes.
  std::uint64_t changes = 0;
  std::shared_ptr<const Consolidated> copy;
};

Node::Node(std::shared_ptr<Store> store, OpenOptions options)
    : store_(std::move(store)),
      options_(std::move(options)),
      opening_(std::make_shared<Opening>()) {
  static std::atomic<std::uint64_t> openings = 0;
  opening_->number = ++openings;
}

Node Node::at(std::string path) const {
  Node node(store_, options_);
  node.path_ = std::move(path);
  node.options_.metadata.clear();
  node.opening_ = opening_;
  node.listing_ = listing_;
  return node;
}

Node Node::open(std::shared_ptr<Store> store, const OpenOptions& options) {
  Node node(std::move(store), options);
  node.load(true);
  if (!options.metadata.empty() && !node.array_) {
    fail(ErrorCode::metadata, "{}: the metadata given is not an array's", node.location());
  }
  if (options.require_consolidated && !node.array_ && !node.listing_) {
    fail(ErrorCode::metadata, "{}: the group has no consolidated metadata", node.location());
  }
  return node;
}

std::shared_ptr<const Consolidated> Node::consolidated() const {
  if (!listing_) return nullptr;
  const std::uint64_t changes = opening_->changes;
  std::unique_lock lock(listing_->mutex);
  if (listing_->changes >= changes) return listing_->copy;
  lock.unlock();
  const auto group = load_node(
      [this](const std::string& name) {
        return read_document(*store_, join_path(listing_->root, name));
      },
      true);
  lock.lock();
  if (listing_->changes < changes) {
    listing_->changes = changes;
    listing_->copy = group ? group->consolidated : nullptr;
  }
  return listing_->copy;
}

void Node::load(bool stored) {
  try {
    const std::uint64_t changes = opening_->changes;
    const auto copies = stored ? nullptr : consolidated();
    const auto read = [this](const std::string& name) {
      if (options_.metadata.empty()) return read_document(*store_, join_path(path_, name));
      return name == options_.metadata_name ? std::optional(options_.metadata) : std::nullopt;
    };
    auto found =
        copies ? copies->find(consolidated_path()) : load_node(read, options_.use_consolidated);
    if (!found) {
      throw Error(ErrorCode::not_found,
                  copies ? "not in the group's consolidated metadata (if that is out of "
                           "date, open the group without it)"
                         : "no Zarr array or group; looked for zarr.json, .zarray and .zgroup");
    }
    metadata_ = std::move(*found);
    if (metadata_.consolidated && (!listing_ || listing_->root == path_)) {
      listing_ = std::make_shared<Listing>();
      listing_->root = path_;
      listing_->changes = changes;
      listing_->copy = metadata_.consolidated;
    }
    if (metadata_.array) open_array();
  } catch (...) {
    throw current_error().at(location());
  }
}

void Node::open_array() {
  const std::string flags{options_.raise_if_missing ? 'r' : '-', options_.immutable ? 'i' : '-',
                          options_.writable ? 'w' : '-'};
  const std::string identity = location() + '\0' + flags + metadata_.document;
  array_ = std::make_shared<const Array>(
      Array{.metadata = metadata_.array,
            .chain = CodecChain(*metadata_.array),
            .store = store_,
            .prefix = join_path(path_, ""),
            .identity = identity,
            .serial = std::hash<std::string>()(
                identity + (options_.immutable ? std::to_string(opening_->number) : "")),
            .raise_if_missing = options_.raise_if_missing,
            .immutable = options_.immutable,
            .writable = options_.writable});
}

void Node::require_group() const {
  if (array_) fail(ErrorCode::invalid_argument, "{} is an array, not a group", location());
}

std::string Node::consolidated_path() const {
  return normalized_path(path_.substr(listing_->root.size()));
}

Node Node::child(const std::string& path) const {
  require_group();
  const std::string below = normalized_path(path);
  if (below.empty()) return *this;
  Node node = at(join_path(path_, below));
  node.load(false);
  return node;
}

std::vector<std::string> Node::members() const {
  require_group();
  try {
    if (const auto copies = consolidated()) return copies->members(consolidated_path());
    std::vector<std::string> names = store_->list(path_);
    std::erase_if(names, [this](const std::string& name) {
      return std::ranges::none_of(std::array{"zarr.json", ".zarray", ".zgroup"}, [&](auto file) {
        return exists(*store_, join_path(join_path(path_, name), file));
      });
    });
    std::ranges::sort(names);
    return names;
  } catch (...) {
    throw current_error().at(location());
  }
}

}  // namespace zj
