// .zarray and .zgroup, into the terms of v3.
#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "format/documents.hpp"
#include "format/fill_value.hpp"
#include "format/netcdf.hpp"

namespace zj {
namespace {

// numcodecs numbers it. GDAL stores its option as it was typed, and Rarr the name in v3. Whatever
// else it is stays, for the encoder to refuse.
Json blosc_shuffle(const Json& given, std::size_t typesize) {
  const auto number = given.to_integer();
  const std::string name = number ? std::to_string(*number) : lower_case(given.text());
  if (name == "0" || name == "none") return Json::of("noshuffle");
  if (name == "2" || name == "bit" || (name == "-1" && typesize == 1)) {
    return Json::of("bitshuffle");
  }
  const bool bytes = given.is_null() || number || name == "1" || name == "byte";
  return bytes ? Json::of("shuffle") : given;
}

// The v3 codec names its shuffle and states the type size.
Json blosc_configuration(const Json& codec, std::size_t typesize) {
  Json configuration =
      Json::object_of({{"shuffle", blosc_shuffle(codec["shuffle"], typesize)},
                       {"typesize", Json::of(static_cast<std::int64_t>(typesize))}});
  for (const char* key : {"cname", "clevel", "blocksize"}) {
    if (!codec[key].is_null()) configuration.edit(key) = codec[key];
  }
  return configuration;
}

// The settings as numcodecs spells them.
Json plain_configuration(Json codec) {
  const std::string id = codec["id"].text();
  codec.erase("id");
  if (id == "zstd" && codec["checksum"].is_string()) {  // GDAL's option, as it was typed
    const std::string word = lower_case(codec["checksum"].text());
    const bool off = word == "no" || word == "false" || word == "off" || word == "0";
    if (off) codec.erase("checksum");
    if (word == "yes" || word == "true" || word == "on" || word == "1") {
      codec.edit("checksum") = Json::parse("true");
    }
  }
  if (id == "lzma") {
    // Rarr's name for the preset, and GDAL's note of a filter that each xz stream states itself.
    if (!codec["level"].is_null() && codec["preset"].is_null()) {
      const Json level = codec["level"];
      codec.edit("preset") = level;
    }
    codec.erase("level");
    codec.erase("delta");
  }
  return codec;
}

Extension parse_codec(const Json& json, std::size_t element_size) {
  if (!json["id"].is_string()) {
    fail(ErrorCode::metadata, "a codec must be an object with an \"id\", not {}", json.excerpt());
  }
  const std::string& id = json["id"].text();
  const bool same_name =
      id == "blosc" || id == "gzip" || id == "zstd" || id == "vlen-utf8" || id == "vlen-bytes";
  return {.name = same_name ? id : "numcodecs." + id,
          .configuration =
              id == "blosc" ? blosc_configuration(json, element_size) : plain_configuration(json),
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

// v2 has only conventions, so names that do not fit are no error: xarray's, Rarr's, or NCZarr's.
std::vector<std::optional<std::string>> dimension_names(const Json& document,
                                                        const Json& attributes, std::size_t rank) {
  std::vector<std::optional<std::string>> names;
  for (const Json* given : {&attributes["_ARRAY_DIMENSIONS"], &document["dimension_names"]}) {
    if ((!given->is_list() && !given->is_string()) || given->as_list().size() != rank) continue;
    for (const Json& name : given->as_list()) {
      names.push_back(name.is_string() ? std::optional(name.text()) : std::nullopt);
    }
    return names;
  }
  for (const std::string& path : nczarr_dimensions(document, attributes)) {
    names.emplace_back(path.substr(path.rfind('/') + 1));
  }
  if (names.size() != rank) names.clear();
  return names;
}

ArrayMetadata parse_array(const Json& document, const Json& attributes) {
  const auto filters = document.list_or_empty("filters");
  std::vector<Json> codecs(filters.begin(), filters.end());
  codecs.push_back(document["compressor"]);
  std::erase_if(codecs, [](const Json& codec) { return codec.is_null(); });

  const Json dtype = dtype_in_numpy_terms(document);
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
  array.dimension_names = dimension_names(document, attributes, array.shape.size());
  const Json fill_value = fill_value_in_zarr_terms(document, stored.type);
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
