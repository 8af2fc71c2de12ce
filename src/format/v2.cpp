// .zarray and .zgroup, into the terms of v3.
#include <algorithm>

#include "base/error.hpp"
#include "format/documents.hpp"
#include "format/fill_value.hpp"
#include "format/netcdf.hpp"

namespace zj {
namespace {

// The v3 codec names its shuffle and states the type size.
Json blosc_configuration(const Json& codec, std::size_t typesize) {
  const std::int64_t shuffle = codec["shuffle"].to_integer().value_or(1);
  const bool bits = shuffle == 2 || (shuffle == -1 && typesize == 1);
  std::string text = "{\"shuffle\":";
  text += quote(bits ? "bitshuffle" : shuffle == 0 ? "noshuffle" : "shuffle");
  text += ",\"typesize\":" + std::to_string(typesize);
  for (const char* key : {"cname", "clevel", "blocksize"}) {
    if (!codec[key].is_null()) text += ',' + quote(key) + ':' + codec[key].dump();
  }
  return Json::parse(text + '}');
}

Extension parse_codec(const Json& json, std::size_t element_size) {
  if (!json["id"].is_string()) {
    fail(ErrorCode::metadata, "a codec must be an object with an \"id\", not {}", json.excerpt());
  }
  const std::string& id = json["id"].text();
  const bool same_name =
      id == "blosc" || id == "gzip" || id == "zstd" || id == "vlen-utf8" || id == "vlen-bytes";
  return {.name = same_name ? id : "numcodecs." + id,
          .configuration = id == "blosc" ? blosc_configuration(json, element_size)
                                         : Json::parse(json.dump("id")),
          .v2_id = id};
}

// The first codec of an object array tells what the objects are. zarr-python 3.0 also put one in
// front of string types of fixed length.
std::optional<Kind> object_kind(const Json& dtype, std::span<const Json> codecs) {
  const std::string_view text = dtype.text();
  const std::string_view code = text.substr(std::min(text.find_first_not_of("<>|="), text.size()));
  const std::string id = codecs.empty() ? "" : codecs[0]["id"].text();
  const bool object = code.starts_with('O');
  if (id == "vlen-utf8" && (object || code.starts_with('U'))) return Kind::text;
  if (id == "vlen-bytes" && (object || code.starts_with('S'))) return Kind::bytes;
  if (!object) return std::nullopt;
  if (id == "categorize") return Kind::text;
  if (id.empty()) fail(ErrorCode::metadata, "an array of objects needs an object codec");
  fail(ErrorCode::unsupported, "the object codec {} is not supported", quote(id));
}

Extension reversing_transpose(std::size_t rank) {
  std::string order;
  for (std::size_t k = rank; k-- > 0;) order += std::to_string(k) + (k > 0 ? "," : "");
  return {.name = "transpose", .configuration = Json::parse("{\"order\":[" + order + "]}")};
}

// xarray's convention. It is only an attribute, so one that does not fit is no error.
std::vector<std::optional<std::string>> dimension_names(const Json& attributes, std::size_t rank) {
  const Json& list = attributes["_ARRAY_DIMENSIONS"];
  std::vector<std::optional<std::string>> names;
  if (!list.is_list() || list.items().size() != rank) return names;
  for (const Json& name : list.items()) {
    names.push_back(name.is_string() ? std::optional(name.text()) : std::nullopt);
  }
  return names;
}

ArrayMetadata parse_array(const Json& document, const Json& attributes) {
  const auto filters = document.list_or_empty("filters");
  std::vector<Json> codecs(filters.begin(), filters.end());
  codecs.push_back(document["compressor"]);
  std::erase_if(codecs, [](const Json& codec) { return codec.is_null(); });

  const Json& dtype = document.required("dtype");
  const auto objects = object_kind(dtype, codecs);
  const StoredType stored =
      objects ? StoredType{variable_length_type(*objects)} : parse_dtype(dtype);

  ArrayMetadata array;
  array.shape = parse_shape(document, "shape");
  array.data_type = stored.type;
  array.v2_big_endian = stored.big_endian;
  array.grid = regular_grid(parse_shape(document, "chunks"), array.shape);
  const bool slash = document.choice_or("dimension_separator", 0, {".", "/"}) == 1;
  array.key_encoding = {.prefixed = false,
                        .separator = slash ? '/' : '.',
                        .separator_stated = !document["dimension_separator"].is_null()};
  array.dimension_names = dimension_names(attributes, array.shape.size());
  const Json& fill_value = document["fill_value"];
  array.has_fill_value = !fill_value.is_null();
  array.fill_value = within("\"fill_value\"", [&] {
    return parse_fill_value(fill_value, stored.type, stored.big_endian);
  });
  check_chunk_size(array);

  if (document.choice_or("order", 0, {"C", "F"}) == 1 && array.shape.size() > 1) {
    array.codecs.push_back(reversing_transpose(array.shape.size()));
  }
  if (!objects) {
    const char* endian =
        stored.big_endian.empty() ? R"({"endian":"little"})" : R"({"endian":"big"})";
    array.codecs.push_back({.name = "bytes", .configuration = Json::parse(endian)});
  }
  for (const Json& codec : codecs) {
    array.codecs.push_back(parse_codec(in_numcodecs_terms(codec, document, attributes, stored.type),
                                       objects ? 1 : stored.type.size));
  }
  return array;
}

}  // namespace

NodeMetadata parse_v2_node(const Json& document, const Json& attributes, bool is_array) {
  check_zarr_format(document, 2);
  NodeMetadata node{.zarr_format = 2,
                    .document = document.dump("consolidated_metadata"),
                    .attributes = dump_attributes(attributes)};
  if (is_array) node.array = std::make_shared<ArrayMetadata>(parse_array(document, attributes));
  return node;
}

}  // namespace zj
