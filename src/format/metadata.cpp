#include "format/metadata.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "base/error.hpp"
#include "base/weak_cache.hpp"
#include "format/documents.hpp"

namespace zj {
namespace {

Json parse_document(const std::string& text) {
  if (text.size() > kMaxMetadataBytes) {
    fail(ErrorCode::unsupported, "the document has {} bytes; the limit is {}", text.size(),
         kMaxMetadataBytes);
  }
  if (text.empty()) fail(ErrorCode::metadata, "the document is empty");
  return Json::parse(text);
}

std::optional<Json> read_json(const DocumentReader& read, const std::string& name) {
  const auto text = read(name);
  if (!text) return std::nullopt;
  return within(name, [&] { return parse_document(*text); });
}

/// All the openings of one text share what is parsed from it.
using SharedCopies = WeakCache<const Consolidated>;

std::string sharing_key(const std::string& text, int zarr_format) {
  return formatted("{} {} {}", zarr_format, text.size(), std::hash<std::string>()(text));
}

std::shared_ptr<const Consolidated> share(const std::string& key, Json document, int zarr_format) {
  auto copies = std::make_shared<const Consolidated>(std::move(document), zarr_format);
  SharedCopies::insert(key, copies);
  return copies;
}

NodeMetadata load_v3(const std::string& text, bool use_consolidated) {
  const std::string key = sharing_key(text, 3);
  const auto known = SharedCopies::find(key);
  Json document = known ? known->document() : parse_document(text);
  NodeMetadata node = parse_v3_node(document);
  if (use_consolidated && !node.array &&
      document["consolidated_metadata"]["kind"].text() == "inline") {
    node.consolidated = known;
    if (!known) node.consolidated = share(key, std::move(document), 3);
  }
  return node;
}

NodeMetadata load_v2(const DocumentReader& read, const Json& document, bool is_array) {
  const Json attributes = read_json(read, ".zattrs").value_or(Json());
  if (!attributes.is_blank() && !attributes.is_object()) {
    fail(ErrorCode::metadata, ".zattrs: the document must be an object, not {}",
         attributes.excerpt());
  }
  return within(is_array ? ".zarray" : ".zgroup",
                [&] { return parse_v2_node(document, attributes, is_array); });
}

}  // namespace

std::string ChunkKeyEncoding::key(ShapeView coords) const {
  std::string key = prefixed ? "c" : "";
  for (const std::int64_t coord : coords) {
    if (!key.empty()) key += separator;
    std::array<char, 20> digits;
    key.append(digits.begin(), std::to_chars(digits.begin(), digits.end(), coord).ptr);
  }
  if (key.empty()) key += '0';
  return key;
}

std::optional<Shape> ChunkKeyEncoding::coords(std::string_view text, std::size_t rank) const {
  const char* const end = text.data() + text.size();
  const char* at = text.data() + std::min<std::size_t>(prefixed ? 2 : 0, text.size());
  Shape found(rank);
  for (std::int64_t& coord : found) {
    const auto [next, error] = std::from_chars(at, end, coord);
    if (error != std::errc() || coord < 0) return std::nullopt;
    at = next + (next != end ? 1 : 0);
  }
  const auto same = [](char a, char b) { return (a == '.' ? '/' : a) == (b == '.' ? '/' : b); };
  if (!std::ranges::equal(text, key(found), same)) return std::nullopt;
  return found;
}

void check_zarr_format(const Json& document, int zarr_format) {
  if (!document.is_object()) {
    fail(ErrorCode::metadata, "the document must be an object, not {}", document.excerpt());
  }
  const Json& found = document.required("zarr_format");
  const auto version = parse_double(found.text());
  if (version != zarr_format) {
    fail(version > 3 ? ErrorCode::unsupported : ErrorCode::metadata,
         "\"zarr_format\" must be {}, not {}", zarr_format, found.excerpt());
  }
}

std::string dump_attributes(const Json& attributes) {
  if (attributes.is_blank()) return "{}";
  if (!attributes.is_object()) {
    fail(ErrorCode::metadata, "the attributes must be an object, not {}", attributes.excerpt());
  }
  return attributes.dump();
}

void check_chunk_size(const ArrayMetadata& array) {
  Shape largest;
  for (const GridAxis& axis : array.grid.axes) largest.push_back(axis.longest());
  if (checked_product(largest, array.data_type.size).value_or(INT64_MAX) > kMaxExtent) {
    fail(ErrorCode::unsupported, "a chunk is too large: the limit is {} bytes", kMaxExtent);
  }
}

std::optional<NodeMetadata> load_node(const DocumentReader& read, bool use_consolidated) {
  if (const auto text = read("zarr.json")) {
    return within("zarr.json", [&] { return load_v3(*text, use_consolidated); });
  }
  if (const auto document = read_json(read, ".zarray")) return load_v2(read, *document, true);

  std::optional<NodeMetadata> group;
  if (const auto document = read_json(read, ".zgroup")) group = load_v2(read, *document, false);
  const auto text = use_consolidated ? read(".zmetadata") : std::nullopt;
  if (!text) return group;
  const std::string key = sharing_key(*text, 2);
  auto consolidated = SharedCopies::find(key);
  if (!consolidated) {
    consolidated = within(".zmetadata", [&] { return share(key, parse_document(*text), 2); });
  }
  // .zmetadata repeats .zgroup, so it is enough on its own.
  if (!group) group = consolidated->find("");
  if (group && !group->array) group->consolidated = std::move(consolidated);
  return group;
}

}  // namespace zj
