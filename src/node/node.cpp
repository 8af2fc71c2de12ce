#include "node/node.hpp"

#include <algorithm>
#include <array>
#include <mutex>
#include <utility>

#include "base/process_mutex.hpp"
#include "node/known_copies.hpp"
#include "node/unstated_separator.hpp"
#include "runtime/metadata_check.hpp"
#include "store/file/directory.hpp"
#include "store/probes.hpp"

namespace zj {
namespace {

/// How many of a group's possible members are probed at once.
constexpr std::size_t kMostProbed = 64;

/// Reads the documents of the node at `path`. A high-latency store is asked for all of them at
/// once, and the error of one that is not needed does not count.
std::optional<NodeMetadata> load_stored(Store& store, const std::string& path, bool consolidated) {
  std::vector<std::string> keys;
  for (const char* name : {"zarr.json", ".zarray", ".zgroup", ".zattrs", ".zmetadata"}) {
    keys.push_back(join_path(path, name));
  }
  if (!consolidated) keys.pop_back();
  Probes probes(store, keys);
  std::optional<Error> denial;
  const auto read = [&](const std::string& name) -> std::optional<std::string> {
    try {
      auto text = probes.read(join_path(path, name), kMaxMetadataBytes);
      if (text && !consolidated) drop_known_copies(*text);
      return text;
    } catch (const Error& error) {
      if (error.code() == ErrorCode::not_found) return std::nullopt;
      // Another document may describe the node, but nothing stands in for its attributes.
      if (!error.is_denial() || name == ".zattrs") throw error.at(name);
      if (!denial) denial = error.at(name);
      return std::nullopt;
    }
  };
  auto node = load_node(read, consolidated);
  if (!node && denial) throw Error(*denial);
  return node;
}

/// Those of `names` that are arrays or groups below `path`.
void add_nodes(Store& store, const std::string& path, std::span<const std::string> names,
               std::vector<std::string>& nodes) {
  constexpr std::array kDocuments{"zarr.json", ".zarray", ".zgroup"};
  std::vector<std::string> keys;
  for (const std::string& name : names) {
    for (const char* file : kDocuments) keys.push_back(join_path(join_path(path, name), file));
  }
  Probes probes(store, keys);
  // One that may not be read is listed, and opening it gives the cause.
  const auto may_exist = [&](const std::string& key) {
    try {
      return probes.exists(key);
    } catch (const Error& error) {
      if (!error.is_denial()) throw;
      return true;
    }
  };
  for (std::size_t i = 0; i < names.size(); ++i) {
    const auto own = std::span(keys).subspan(i * kDocuments.size(), kDocuments.size());
    if (std::ranges::any_of(own, may_exist)) nodes.push_back(names[i]);
  }
}

/// A path in a store.
struct StorePath {
  std::shared_ptr<Store> store;
  std::string path;

  /// Goes up, beyond the root too, and returns the name that it has left. That is empty at the top.
  std::string ascend() {
    if (!path.empty()) {
      auto [above, name] = split_path(path);
      path = std::move(above);
      return name;
    }
    const std::vector<ParentStore> parents = store->parents();
    if (parents.empty()) return {};
    store = parents.back().store;  // of a link, the one that it lies in
    return parents.back().name;
  }
};

}  // namespace

Node::Node(std::shared_ptr<Store> store, OpenOptions options)
    : store_(std::move(store)),
      options_(std::move(options)),
      opening_(std::make_shared<Opening>()) {
  options_.use_consolidated &= store_->traits().consolidates;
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
  const std::uint64_t changes = opening_->changes();
  std::unique_lock lock(process_mutex());
  if (listing_->changes >= changes) return listing_->copy;
  lock.unlock();
  const auto group = load_stored(*store_, listing_->root, true);
  auto copy = group ? group->consolidated : nullptr;
  lock.lock();
  if (listing_->changes < changes) {
    listing_->changes = changes;
    listing_->copy.swap(copy);
  }
  return listing_->copy;
}

// Another tool may have left a copy out of date. So it stands in for a member's own documents only
// where that saves a round trip, and reads then check it, or where there are none.
std::optional<NodeMetadata> Node::find_metadata(bool stored) const {
  if (!options_.metadata.empty()) {
    const auto given = [this](const std::string& name) {
      return name == options_.metadata_name ? std::optional(options_.metadata) : std::nullopt;
    };
    return load_node(given, options_.use_consolidated);
  }
  std::shared_ptr<const Consolidated> copies;
  if (!stored && listing_ && !opening_->has_changed(path_)) {
    const std::scoped_lock lock(process_mutex());
    copies = listing_->copy;
  }
  if (!copies || !store_->costs().high_latency) {
    const bool may_list = options_.use_consolidated && (!listing_ || listing_->root == path_);
    if (auto own = load_stored(*store_, path_, may_list); own || !copies) return own;
  }
  auto copy = copies->find(consolidated_path());
  if (!copy && store_->costs().high_latency) {
    fail(ErrorCode::not_found,
         "not in the group's consolidated metadata (if that is out of date, open the group "
         "without it)");
  }
  return copy;
}

void Node::load(bool stored) {
  try {
    const std::uint64_t changes = opening_->changes();
    auto found = find_metadata(stored);
    if (!found) {
      fail(ErrorCode::not_found,
           "no Zarr array or group; looked for zarr.json, .zarray and .zgroup");
    }
    metadata_ = *std::move(found);
    if (metadata_.consolidated) {
      listing_ =
          std::make_shared<Listing>(path_, metadata_.copied, changes, metadata_.consolidated);
    }
    if (!metadata_.array) return;
    const bool trusted =
        options_.immutable || !options_.metadata.empty() ||
        (metadata_.copied ? listing_ && listing_->only_copies : store_->traits().fixed);
    open_array(!trusted);
  } catch (...) {
    throw current_error().at(location());
  }
}

void Node::open_array(bool checked) {
  const std::string flags{options_.raise_if_missing ? 'r' : '-', options_.immutable ? 'i' : '-',
                          options_.writable ? 'w' : '-', options_.decoding ? 'd' : '-'};
  const std::string identity =
      location() + '\0' + store_->scope() + '\0' + flags + metadata_.document;
  const std::string place = options_.immutable ? "" : store_->canonical(path_);
  const auto check =
      checked ? std::make_shared<MetadataCheck>(store_, path_, metadata_, options_.decoding)
              : nullptr;
  array_ = std::make_shared<const Array>(Array{
      .metadata = metadata_.array,
      .chain = CodecChain(*metadata_.array),
      .store = with_either_separator(requiring_directory(store_, path_), path_, *metadata_.array),
      .opened_in = store_,
      .prefix = join_path(path_, ""),
      .place = place,
      .check = check,
      .identity = check ? identity + check->watch(place) : identity,
      .serial = std::hash<std::string>()(
          identity + (options_.immutable ? std::to_string(opening_->number()) : "")),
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
  if (!options_.immutable) {
    node.load(false);
    return node;
  }
  if (const auto known = opening_->find(node.path_)) {
    if (known->absence) throw Error(*known->absence);
    node.metadata_ = known->metadata;
    node.array_ = known->array;
    node.listing_ = known->listing;
    return node;
  }
  try {
    node.load(false);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::not_found) opening_->keep(node.path_, {.absence = error});
    throw;
  }
  opening_->keep(node.path_,
                 {.metadata = node.metadata_, .array = node.array_, .listing = node.listing_});
  return node;
}

std::optional<Node> Node::relative(int levels, const std::string& name) const {
  StorePath place{.store = store_, .path = path_};
  for (int i = 0; i < levels; ++i) {
    if (place.ascend().empty()) return std::nullopt;
  }
  Node node(place.store, {.immutable = options_.immutable, .use_consolidated = false});
  node.path_ = join_path(place.path, name);
  try {
    node.load(true);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::not_found && !error.is_denial()) throw;
    return std::nullopt;
  }
  return node;
}

std::string Node::ancestor_name(int levels) const {
  StorePath place{.store = store_, .path = path_};
  for (int i = 0; i < levels; ++i) place.ascend();
  return place.ascend();
}

std::vector<std::string> Node::members() const {
  require_group();
  const std::string question = path_ + '/';
  if (const auto known = opening_->find(question)) return known->members;
  auto names = list_members();
  if (options_.immutable) opening_->keep(question, {.members = names});
  return names;
}

std::vector<std::string> Node::list_members() const {
  try {
    if (const auto copies = consolidated()) return copies->members(consolidated_path());
    const std::vector<std::string> listed = store_->list(path_);
    std::vector<std::string> names;
    for (std::span rest(listed); !rest.empty();) {
      const auto some = rest.first(std::min(rest.size(), kMostProbed));
      add_nodes(*store_, path_, some, names);
      rest = rest.subspan(some.size());
    }
    std::ranges::sort(names);
    return names;
  } catch (...) {
    throw current_error().at(location());
  }
}

}  // namespace zj
