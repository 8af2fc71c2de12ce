#include "format/comparison.hpp"

#include <algorithm>
#include <array>

namespace zj {
namespace {

constexpr std::array<std::string_view, 7> kDecodingAttributes{
    "scale_factor", "add_offset", "_FillValue", "missing_value", "_Unsigned", "calendar", "units"};

bool same_value(const Json& a, const Json& b);

/// Whether a codec's member says nothing that its absence would not.
bool is_implied(const Json& configuration, std::string_view key) {
  constexpr std::array<std::string_view, 7> kOnlyForEncoding{
      "acceleration", "checksum", "clevel", "cname", "id", "level", "preset"};
  constexpr std::array<std::pair<std::string_view, std::string_view>, 4> kDefaults{
      {{"endian", "little"}, {"index_location", "end"}, {"elementsize", "4"}, {"check", "-1"}}};
  const Json& value = configuration[key];
  const bool is_empty = value.is_null() || (value.is_object() && value.items().empty());
  return is_empty || std::ranges::count(kOnlyForEncoding, key) > 0 ||
         std::ranges::count(kDefaults, std::pair(key, std::string_view(value.text()))) > 0 ||
         (key == "astype" && same_value(value, configuration["dtype"])) ||
         (key == "configuration" && std::ranges::all_of(value.keys(), [&](std::string_view inner) {
            return is_implied(value, inner);
          }));
}

bool members_agree(const Json& a, const Json& b) {
  // Each Blosc chunk states these itself, and zarr-python adjusts them when it opens an array.
  constexpr std::array<std::string_view, 3> kInEachChunk{"blocksize", "shuffle", "typesize"};
  return std::ranges::all_of(a.keys(), [&](std::string_view key) {
    if (std::ranges::count(kInEachChunk, key) > 0 || a[key].is_null()) return true;
    return b[key].is_null() ? is_implied(a, key) : same_value(a[key], b[key]);
  });
}

bool same_value(const Json& a, const Json& b) {
  // An extension may be written as its name alone.
  if (a.is_string() && b.is_object()) return same_value(Json::object_of({{"name", a}}), b);
  if (a.is_object() && b.is_string()) return same_value(b, a);
  if (a.is_object() || b.is_object()) return members_agree(a, b) && members_agree(b, a);
  if (a.is_list() || b.is_list()) return std::ranges::equal(a.items(), b.items(), same_value);
  if (a.text() == b.text()) return true;
  const auto number = parse_double(a.text());
  return number && number == parse_double(b.text());
}

bool same_codec(const Extension& a, const Extension& b) {
  return a.name == b.name && members_agree(a.configuration, b.configuration) &&
         members_agree(b.configuration, a.configuration);
}

bool same_grid(const ArrayMetadata& a, const ArrayMetadata& b) {
  for (std::size_t d = 0; d < a.shape.size(); ++d) {
    if (!a.grid.axes[d].agrees_with(b.grid.axes[d], std::min(a.shape[d], b.shape[d]))) return false;
  }
  return true;
}

/// Only the units of a time decide its values.
const Json& decoding_attribute(const Json& attributes, std::string_view name) {
  static const Json none;
  const Json& value = attributes[name];
  return name != "units" || value.text().find(" since ") != std::string::npos ? value : none;
}

}  // namespace

std::string_view layout_difference(const ArrayMetadata& a, const ArrayMetadata& b) {
  if (a.shape.size() != b.shape.size()) return "number of dimensions";
  if (a.data_type.descriptor != b.data_type.descriptor || a.v2_big_endian != b.v2_big_endian) {
    return "data type";
  }
  if (!same_grid(a, b)) return "chunk grid";
  if (!std::ranges::equal(a.codecs, b.codecs, same_codec)) return "chain of codecs";
  if (a.fill_value != b.fill_value) return "fill value";
  const ChunkKeyEncoding& x = a.key_encoding;
  const ChunkKeyEncoding& y = b.key_encoding;
  if (x.prefixed != y.prefixed ||
      (x.separator_stated && y.separator_stated && x.separator != y.separator)) {
    return "chunk key encoding";
  }
  const bool named = !a.dimension_names.empty() && !b.dimension_names.empty();
  const bool reordered = named && a.dimension_names != b.dimension_names &&
                         std::ranges::is_permutation(a.dimension_names, b.dimension_names);
  return reordered ? "order of dimensions" : "";
}

bool has_decoding_attributes(const Json& attributes) {
  return !decoding_difference(attributes, Json()).empty();
}

std::string_view decoding_difference(const Json& a, const Json& b) {
  for (const std::string_view name : kDecodingAttributes) {
    if (!same_value(decoding_attribute(a, name), decoding_attribute(b, name))) return name;
  }
  return "";
}

}  // namespace zj
