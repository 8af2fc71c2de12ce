// zarr.json.
#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "format/documents.hpp"
#include "format/fill_value.hpp"

namespace zj {
namespace {

constexpr std::array<std::string_view, 3> kNodeFields{"zarr_format", "node_type", "attributes"};
constexpr std::array<std::string_view, 8> kArrayFields{
    "shape",      "data_type", "chunk_grid",      "chunk_key_encoding",
    "fill_value", "codecs",    "dimension_names", "storage_transformers"};

void check_fields(const Json& document, bool is_array) {
  for (std::size_t i = 0; i < document.keys().size(); ++i) {
    const std::string& key = document.keys()[i];
    const Json& value = document.items()[i];
    const bool known = std::ranges::count(kNodeFields, key) > 0 ||
                       (is_array && std::ranges::count(kArrayFields, key) > 0) ||
                       (key == "consolidated_metadata" && value["kind"].text() == "inline");
    if (!known && !value.is_null() && !value["must_understand"].is_false()) {
      fail(ErrorCode::unsupported,
           "the field {} is unknown, and is not marked \"must_understand\": false", quote(key));
    }
  }
}

void check_storage_transformers(const Json& document) {
  for (const Json& json : document.list_or_empty("storage_transformers")) {
    const Extension transformer = parse_extension(json, "storage transformer");
    if (transformer.must_understand) {
      fail(ErrorCode::unsupported, "the storage transformer {} is not supported",
           quote(transformer.name));
    }
  }
}

ChunkKeyEncoding parse_key_encoding(const Json& json) {
  const Extension encoding = parse_extension(json, "chunk key encoding");
  if (encoding.name != "default" && encoding.name != "v2") {
    fail(ErrorCode::unsupported, "the chunk key encoding {} is not supported",
         quote(encoding.name));
  }
  const bool prefixed = encoding.name == "default";
  const bool slash = encoding.configuration.choice_or("separator", prefixed, {".", "/"}) == 1;
  return {.prefixed = prefixed, .separator = slash ? '/' : '.'};
}

std::vector<std::optional<std::string>> parse_dimension_names(const Json& document,
                                                              std::size_t rank) {
  const auto items = document["dimension_names"].as_list();
  const auto valid = [](const Json& name) { return name.is_string() || name.is_null(); };
  if ((!items.empty() && items.size() != rank) || !std::ranges::all_of(items, valid)) {
    fail(ErrorCode::metadata, "\"dimension_names\" must be {} strings or nulls, not {}", rank,
         document["dimension_names"].excerpt());
  }
  std::vector<std::optional<std::string>> names;
  for (const Json& name : items) {
    names.push_back(name.is_null() ? std::nullopt : std::optional(name.text()));
  }
  return names;
}

// GDAL, following a draft of the specification, left out `bytes` where it was little-endian, and
// the whole list where that was its only codec. The draft had only these three others.
std::vector<Extension> parse_chain(const Json& document, const DataType& type) {
  std::vector<Extension> codecs;
  if (!document["codecs"].is_null()) codecs = parse_codecs(document, "codecs");
  const auto rest = std::ranges::find_if(
      codecs, [](const Extension& codec) { return codec.name != "transpose"; });
  const auto compresses = [](const Extension& codec) {
    return codec.name == "gzip" || codec.name == "blosc";
  };
  if (type.numeric() && std::all_of(rest, codecs.end(), compresses)) {
    codecs.insert(rest, {.name = "bytes", .configuration = Json::parse(R"({"endian":"little"})")});
  }
  return codecs;
}

ArrayMetadata parse_array(const Json& document) {
  check_storage_transformers(document);
  ArrayMetadata array;
  array.shape = parse_shape(document, "shape");
  array.data_type = parse_data_type(document.required("data_type"));
  array.grid = parse_chunk_grid(document.required("chunk_grid"), array.shape);
  array.key_encoding = parse_key_encoding(document.required("chunk_key_encoding"));
  array.dimension_names = parse_dimension_names(document, array.shape.size());
  array.codecs = parse_chain(document, array.data_type);
  const Json& fill_value = document["fill_value"];
  array.has_fill_value = !fill_value.is_null();
  array.fill_value =
      within("\"fill_value\"", [&] { return parse_fill_value(fill_value, array.data_type); });
  check_chunk_size(array);
  return array;
}

}  // namespace

NodeMetadata parse_v3_node(const Json& document) {
  check_zarr_format(document, 3);
  const std::string& type = document.string("node_type");
  if (type != "array" && type != "group") {
    fail(ErrorCode::metadata, R"("node_type" must be "array" or "group", not {})", quote(type));
  }
  check_fields(document, type == "array");
  NodeMetadata node{.zarr_format = 3,
                    .document = document.dump("consolidated_metadata"),
                    .attributes = dump_attributes(document["attributes"])};
  if (type == "array") node.array = std::make_shared<ArrayMetadata>(parse_array(document));
  return node;
}

}  // namespace zj
