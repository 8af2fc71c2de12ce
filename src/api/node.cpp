#include "api/node.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <sstream>
#include <utility>

namespace zj {
namespace {

std::string join(const std::string& parent, const std::string& name) {
  return parent.empty() ? name : parent + '/' + name;
}

/// `path` without empty segments. It must stay below its group.
std::string normalized(const std::string& path) {
  std::string result;
  std::istringstream segments(path);
  for (std::string segment; std::getline(segments, segment, '/');) {
    if (segment == "." || segment == "..") {
      fail(ErrorCode::invalid_argument, "a path in a group may not hold '.' or '..': {}", path);
    }
    if (!segment.empty()) result = join(result, segment);
  }
  return result;
}

std::optional<std::string> read_document(Store& store, const std::string& key) {
  try {
    return read_whole(store, key, kMaxMetadataBytes);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::not_found) return std::nullopt;
    throw error.at(key.substr(key.rfind('/') + 1));
  }
}

}  // namespace

Node Node::open(std::shared_ptr<Store> store, const OpenOptions& options) {
  static std::atomic<std::uint64_t> openings = 0;
  Node node(std::move(store), "", options);
  node.opening_ = ++openings;
  node.load();
  if (!options.metadata.empty() && !node.array_) {
    fail(ErrorCode::metadata, "{}: the metadata given is not an array's", node.location());
  }
  if (options.require_consolidated && !node.array_ && !node.consolidated_) {
    fail(ErrorCode::metadata, "{}: the group has no consolidated metadata", node.location());
  }
  return node;
}

void Node::load() {
  try {
    const auto read = [this](const std::string& name) {
      if (options_.metadata.empty()) return read_document(*store_, join(path_, name));
      return name == options_.metadata_name ? std::optional(options_.metadata) : std::nullopt;
    };
    auto found = consolidated_ ? consolidated_->find(consolidated_path())
                               : load_node(read, options_.use_consolidated);
    if (!found) {
      throw Error(ErrorCode::not_found,
                  consolidated_
                      ? "not in the group's consolidated metadata (if that is out of "
                        "date, open the group without it)"
                      : "no Zarr array or group; looked for zarr.json, .zarray and .zgroup");
    }
    metadata_ = std::move(*found);
    if (metadata_.consolidated) {
      consolidated_ = metadata_.consolidated;
      consolidated_root_ = path_;
    }
    if (metadata_.array) open_array();
  } catch (...) {
    throw current_error().at(location());
  }
}

void Node::open_array() {
  const std::string flags{options_.raise_if_missing ? 'r' : '-', options_.immutable ? 'i' : '-'};
  const std::string identity = location() + '\0' + flags + metadata_.document;
  array_ = std::make_shared<const Array>(Array{
      .metadata = metadata_.array,
      .chain = CodecChain(*metadata_.array),
      .store = store_,
      .prefix = join(path_, ""),
      .identity = identity,
      .serial =
          std::hash<std::string>()(identity + (options_.immutable ? std::to_string(opening_) : "")),
      .raise_if_missing = options_.raise_if_missing,
      .immutable = options_.immutable});
}

void Node::require_group() const {
  if (array_) fail(ErrorCode::invalid_argument, "{} is an array, not a group", location());
}

std::string Node::consolidated_path() const {
  return normalized(path_.substr(consolidated_root_.size()));
}

Node Node::child(const std::string& path) const {
  require_group();
  const std::string below = normalized(path);
  if (below.empty()) return *this;
  Node node(store_, join(path_, below), options_);
  node.opening_ = opening_;
  node.consolidated_ = consolidated_;
  node.consolidated_root_ = consolidated_root_;
  node.load();
  return node;
}

std::vector<std::string> Node::members() const {
  require_group();
  try {
    if (consolidated_) return consolidated_->members(consolidated_path());
    std::vector<std::string> names = store_->list(path_);
    std::erase_if(names, [this](const std::string& name) {
      return std::ranges::none_of(std::array{"zarr.json", ".zarray", ".zgroup"}, [&](auto file) {
        return exists(*store_, join(join(path_, name), file));
      });
    });
    std::ranges::sort(names);
    return names;
  } catch (...) {
    throw current_error().at(location());
  }
}

}  // namespace zj
