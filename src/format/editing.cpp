#include "format/editing.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "format/chunk_grid.hpp"
#include "format/documents.hpp"

namespace zj {
namespace {

constexpr std::string_view kInline = "consolidated_metadata";

Json grown_edges(const Json& edges, std::int64_t extent) {
  if (!edges.is_list()) return edges;
  std::int64_t length = extent;
  for (const Json& item : edges.items()) {
    length = (item.is_list() ? item.items()[0] : item).to_integer().value_or(1);
    const std::int64_t count = item.is_list() ? item.items()[1].to_integer().value_or(1) : 1;
    if (count >= ceil_div(extent, length)) return edges;
    extent -= count * length;
  }
  if (extent == 0) return edges;
  std::vector<Json> items(edges.items().begin(), edges.items().end());
  std::int64_t count = ceil_div(extent, length);
  if (!items.empty()) {
    count += items.back().is_list() ? items.back().items()[1].to_integer().value_or(1) : 1;
    items.pop_back();
  }
  items.push_back(Json::list_of(Shape{length, count}));
  return Json::list_of(std::move(items));
}

/// A length of 0, which only an empty dimension may have, is read as 1.
void grow_chunk_shape(Json& chunks, ShapeView shape) {
  std::vector<Json> items(chunks.items().begin(), chunks.items().end());
  for (std::size_t k = 0; k < shape.size(); ++k) {
    if (shape[k] > 0 && items[k].to_integer() == 0) items[k] = Json::of(1);
  }
  chunks = Json::list_of(std::move(items));
}

std::string_view parent_path(std::string_view path) {
  const std::size_t slash = path.rfind('/');
  return path.substr(0, slash == std::string_view::npos ? 0 : slash);
}

Json empty_listing() {
  return Json::parse(R"({"kind":"inline","must_understand":false,"metadata":{}})");
}

}  // namespace

void set_shape(Json& document, ShapeView shape) {
  const std::size_t rank = document.list("shape").size();
  if (shape.size() != rank) {
    fail(ErrorCode::invalid_argument, "the new shape has {} dimensions, but the array has {}",
         shape.size(), rank);
  }
  check_lengths(shape);
  document.edit("shape") = Json::list_of(shape);
  if (parse_double(document["zarr_format"].text()) == 2) {
    grow_chunk_shape(document.edit("chunks"), shape);
    return;
  }
  const bool regular = document["chunk_grid"]["name"].text() == "regular";
  Json& configuration = document.edit("chunk_grid").edit("configuration");
  if (regular) {
    grow_chunk_shape(configuration.edit("chunk_shape"), shape);
    return;
  }
  std::vector<Json> axes;
  for (const Json& edges : configuration.list("chunk_shapes")) {
    axes.push_back(grown_edges(edges, shape[axes.size()]));
  }
  configuration.edit("chunk_shapes") = Json::list_of(std::move(axes));
}

bool ConsolidatedCopies::present(const Json& document, int zarr_format) {
  return zarr_format == 2 ? !document.is_null() : document[kInline]["kind"].text() == "inline";
}

ConsolidatedCopies::ConsolidatedCopies(Json document, int zarr_format)
    : document_(std::move(document)), zarr_format_(zarr_format) {
  if (present(document_, zarr_format)) {
    collect("", zarr_format == 2 ? document_ : document_[kInline]);
  } else if (zarr_format == 2) {
    document_ = Json::parse(R"({"metadata":{},"zarr_consolidated_format":1})");
  } else {
    document_.edit(kInline) = empty_listing();
  }
}

// What a v3 member lists of its own moves to the top, where zarr-python has it.
void ConsolidatedCopies::collect(const std::string& prefix, const Json& listing) {
  const Json& nodes = listed_nodes(listing);
  for (std::size_t i = 0; i < nodes.keys().size(); ++i) {
    std::string_view name = nodes.keys()[i];
    while (name.starts_with('/')) name.remove_prefix(1);
    while (name.ends_with('/')) name.remove_suffix(1);
    const std::string key = prefix + std::string(name);
    const Json& node = nodes.items()[i];
    entries_.emplace_back(key, node);
    if (zarr_format_ == 3 && !node[kInline]["metadata"].keys().empty()) {
      entries_.back().second.edit(kInline) = empty_listing();
      collect(key + '/', node[kInline]);
      added_ = true;
    }
  }
}

std::string_view ConsolidatedCopies::node_of(std::string_view key) const {
  return zarr_format_ == 2 ? parent_path(key) : key;
}

bool ConsolidatedCopies::lists(const std::string& path) const {
  return std::ranges::any_of(entries_,
                             [&](const Entry& entry) { return node_of(entry.first) == path; });
}

std::vector<ConsolidatedCopies::Entry> ConsolidatedCopies::entries_of(const std::string& path,
                                                                      NodeDocuments node) const {
  std::vector<Entry> entries;
  if (zarr_format_ == 3) {
    if (!node.is_array) node.metadata.edit(kInline) = empty_listing();
    entries.emplace_back(path, std::move(node.metadata));
    return entries;
  }
  const std::string prefix = path.empty() ? "" : path + '/';
  entries.emplace_back(prefix + node.metadata_name(), std::move(node.metadata));
  if (!node.v2_attributes.is_null()) {
    entries.emplace_back(prefix + ".zattrs", std::move(node.v2_attributes));
  }
  return entries;
}

void ConsolidatedCopies::add(const std::string& path, NodeDocuments node) {
  for (Entry& entry : entries_of(path, std::move(node))) entries_.push_back(std::move(entry));
  added_ = true;
}

void ConsolidatedCopies::set(const std::string& path, NodeDocuments node) {
  std::vector<Entry> fresh = entries_of(path, std::move(node));
  for (auto entry = entries_.begin(); entry != entries_.end();) {
    const auto match = std::ranges::find(fresh, entry->first, &Entry::first);
    if (match != fresh.end()) {
      *entry++ = std::move(*match);
      fresh.erase(match);
    } else {
      entry = node_of(entry->first) == path ? entries_.erase(entry) : entry + 1;
    }
  }
  added_ |= !fresh.empty();
  for (Entry& entry : fresh) entries_.push_back(std::move(entry));
}

bool ConsolidatedCopies::erase(const std::string& path) {
  const std::string below = path + '/';
  return std::erase_if(entries_, [&](const Entry& entry) {
           return entry.first == path || entry.first.starts_with(below);
         }) > 0;
}

Json ConsolidatedCopies::finish() && {
  // Some releases of zarr-python lose members unless each group's come one after another.
  if (added_) {
    std::ranges::stable_sort(entries_, {}, [this](const Entry& entry) {
      const std::string_view node = node_of(entry.first);
      return std::pair(std::ranges::count(node, '/'), parent_path(node));
    });
  }
  Json& listing = zarr_format_ == 2 ? document_ : document_.edit(kInline);
  listing.edit("metadata") = Json::object_of(std::move(entries_));
  return std::move(document_);
}

}  // namespace zj
