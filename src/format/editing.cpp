#include "format/editing.hpp"

#include <algorithm>
#include <unordered_map>

#include "base/error.hpp"
#include "base/text.hpp"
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

/// A length of 0, which only an empty dimension may have, becomes 1, or that of a shard's `inner`
/// chunks.
void grow_chunk_shape(Json& chunks, ShapeView shape, std::span<const Json> inner = {}) {
  std::vector<Json> items(chunks.as_list().begin(), chunks.as_list().end());
  for (std::size_t k = 0; k < shape.size(); ++k) {
    if (shape[k] == 0 || items[k].to_integer() != 0) continue;
    items[k] = k < inner.size() ? inner[k] : Json::of(1);
  }
  chunks = Json::list_of(std::move(items));
}

std::string_view parent_path(std::string_view path) {
  const std::size_t slash = path.rfind('/');
  return path.substr(0, slash == std::string_view::npos ? 0 : slash);
}

std::string line_of(const std::string& key, const Json& copy) {
  return quote(key) + ": " + copy.dump();
}

/// One of these stands before each value of a document but the outermost, and before each key.
std::size_t count_marks(std::string_view text) {
  return std::ranges::count_if(text,
                               [](char c) { return c == ',' || c == ':' || c == '[' || c == '{'; });
}

Json empty_listing() {
  return Json::parse(R"({"kind":"inline","must_understand":false,"metadata":{}})");
}

}  // namespace

void set_shape(Json& document, ShapeView shape) {
  const std::size_t rank = document["shape"].as_list().size();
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
  document.edit("chunk_grid") = standard_grid(document["chunk_grid"]);
  const Json first_codec = document["codecs"].is_blank() ? Json() : document.list("codecs")[0];
  const bool regular = document["chunk_grid"]["name"].text() == "regular";
  Json& configuration = document.edit("chunk_grid").edit("configuration");
  if (regular) {
    grow_chunk_shape(configuration.edit("chunk_shape"), shape,
                     first_codec["configuration"]["chunk_shape"].as_list());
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

ConsolidatedCopies::ConsolidatedCopies(Json document, int zarr_format, std::string text)
    : zarr_format_(zarr_format) {
  if (present(document, zarr_format)) {
    collect("", zarr_format == 2 ? document : document[kInline]);
  } else if (zarr_format == 2) {
    document = Json::parse(R"({"metadata":{},"zarr_consolidated_format":1})");
  } else {
    document.edit(kInline) = empty_listing();
  }
  const auto with_copies = [&](Json copies) {
    (zarr_format == 2 ? document : document.edit(kInline)).edit("metadata") = std::move(copies);
    return document.pretty();
  };
  // The two texts differ only where the copies belong.
  const std::string as_object = with_copies(Json::object_of({}));
  const std::string as_list = with_copies(Json::list_of(std::vector<Json>()));
  const auto place = std::ranges::mismatch(as_object, as_list).in1;
  before_.assign(as_object.begin(), place);
  after_.assign(place + 2, as_object.end());
  most_values_ += count_marks(as_object) + 1;
  text_ = std::move(text);
}

// What a v3 member lists of its own moves to the top, where zarr-python has it.
void ConsolidatedCopies::collect(const std::string& prefix, const Json& listing) {
  const Json& nodes = listed_nodes(listing);
  for (std::size_t i = 0; i < nodes.keys().size(); ++i) {
    const std::string key = prefix + std::string(trimmed(nodes.keys()[i], "/"));
    const Json& node = nodes.items()[i];
    if (zarr_format_ == 2 || node[kInline]["metadata"].keys().empty()) {
      insert(entries_.end(), {key, line_of(key, node)});
      continue;
    }
    Json own = node;
    own.edit(kInline) = empty_listing();
    insert(entries_.end(), {key, line_of(key, own)});
    collect(key + '/', node[kInline]);
    added_ = true;
  }
}

std::string_view ConsolidatedCopies::node_of(std::string_view key) const {
  return zarr_format_ == 2 ? parent_path(key) : key;
}

std::pair<std::ptrdiff_t, std::string_view> ConsolidatedCopies::rank(const Entry& entry) const {
  const std::string_view node = node_of(entry.key);
  return {std::ranges::count(node, '/'), parent_path(node)};
}

void ConsolidatedCopies::insert(std::vector<Entry>::iterator place, Entry entry) {
  nodes_.emplace(node_of(entry.key));
  most_values_ += count_marks(entry.line) + 1;
  if (printed_ && sorted_ && !text_.empty() && place != entries_.begin()) {
    // The closing brace is on a line of its own, which is indented by one level less.
    std::size_t behind = after_.size() + separator().size() - 2;
    for (const Entry& later : std::span(place, entries_.end())) {
      behind += separator().size() + later.line.size();
    }
    text_.insert(text_.size() - behind, std::string(separator()) + entry.line);
  } else {
    text_.clear();
  }
  entries_.insert(place, std::move(entry));
}

std::vector<ConsolidatedCopies::Entry> ConsolidatedCopies::entries_of(const std::string& path,
                                                                      NodeDocuments node) const {
  std::vector<Entry> entries;
  const auto add_entry = [&](const std::string& key, const Json& copy) {
    entries.push_back({key, line_of(key, copy)});
    // What is nested too deeply in its place could never be opened again.
    Json::parse(zarr_format_ == 2 ? "[{" + entries.back().line + "}]"
                                  : "[[{" + entries.back().line + "}]]");
  };
  if (zarr_format_ == 3) {
    if (!node.is_array) node.metadata.edit(kInline) = empty_listing();
    add_entry(path, node.metadata);
    return entries;
  }
  const std::string prefix = path.empty() ? "" : path + '/';
  add_entry(prefix + node.metadata_name(), node.metadata);
  if (!node.v2_attributes.is_null()) add_entry(prefix + ".zattrs", node.v2_attributes);
  return entries;
}

void ConsolidatedCopies::set(const std::string& path, NodeDocuments node) {
  std::vector<Entry> fresh = entries_of(path, std::move(node));
  if (lists(path)) text_.clear();
  for (auto entry = lists(path) ? entries_.begin() : entries_.end(); entry != entries_.end();) {
    if (!entry->key.starts_with(path) || node_of(entry->key) != path) {
      ++entry;
    } else if (const auto match = std::ranges::find(fresh, entry->key, &Entry::key);
               match != fresh.end()) {
      most_values_ += count_marks(match->line) - count_marks(entry->line);
      *entry++ = std::move(*match);
      fresh.erase(match);
    } else {
      entry = entries_.erase(entry);
    }
  }
  const auto by_rank = [this](const Entry& entry) { return rank(entry); };
  for (Entry& entry : fresh) {
    const auto place =
        sorted_ ? std::ranges::upper_bound(entries_, rank(entry), {}, by_rank) : entries_.end();
    insert(place, std::move(entry));
    added_ = true;
  }
}

bool ConsolidatedCopies::erase(const std::string& path) {
  const std::size_t count = nodes_.size();
  nodes_.erase(path);
  nodes_.erase(nodes_.lower_bound(path + '/'), nodes_.lower_bound(path + char{'/' + 1}));
  if (nodes_.size() == count) return false;
  text_.clear();
  std::erase_if(entries_, [&](const Entry& entry) {
    return entry.key.starts_with(path) &&
           (entry.key.size() == path.size() || entry.key[path.size()] == '/');
  });
  return true;
}

void ConsolidatedCopies::arrange(std::span<const std::string> keys) {
  std::unordered_map<std::string_view, std::size_t> places;
  for (const std::string& key : keys) places.try_emplace(node_of(key), places.size());
  std::ranges::stable_sort(entries_, {}, [&](const Entry& entry) {
    const auto place = places.find(node_of(entry.key));
    return place != places.end() ? place->second : places.size();
  });
  added_ = true;
  sorted_ = false;
  text_.clear();
}

const std::string& ConsolidatedCopies::text() {
  if (!text_.empty()) return text_;
  printed_ = true;
  if (entries_.empty()) return text_ = own_text();
  if (added_ && !std::exchange(sorted_, true)) {
    std::ranges::stable_sort(entries_, {}, [this](const Entry& entry) { return rank(entry); });
  }
  text_ = before_;
  for (const Entry& entry : entries_) text_.append(separator()).append(entry.line);
  text_[before_.size()] = '{';
  return text_.append(separator().substr(1, separator().size() - 3)).append("}").append(after_);
}

}  // namespace zj
