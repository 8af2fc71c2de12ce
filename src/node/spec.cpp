#include "node/spec.hpp"

#include <algorithm>
#include <array>

#include "codec/chain.hpp"
#include "format/documents.hpp"
#include "format/dumping.hpp"
#include "format/fill_value.hpp"
#include "format/small_number.hpp"

namespace zj {
namespace {

constexpr std::array<std::string_view, 4> kNodeMembers{"node_type", "zarr_format", "attributes",
                                                       "metadata"};
constexpr std::array<std::string_view, 11> kArrayMembers{
    "shape",          "dtype", "chunks",     "shards",      "filters",
    "serializer",     "order", "fill_value", "compressors", "chunk_key_encoding",
    "dimension_names"};

void check_spec(const Json& spec, bool describes_array) {
  for (const std::string& key : spec.keys()) {
    if (std::ranges::count(kNodeMembers, key) > 0) continue;
    if (std::ranges::count(kArrayMembers, key) == 0) {
      fail(ErrorCode::invalid_argument, "the spec has the unknown member {}", quote(key));
    }
    if (!describes_array && !is_auto(spec[key])) {
      fail(ErrorCode::invalid_argument, "{} does not go with {}", quote(key),
           spec["metadata"].is_null() ? "a group" : "\"metadata\"");
    }
  }
}

StoredType parse_type(const Json& spec) {
  const Json& dtype = spec.required("dtype");
  if (dtype.text() == "|O" || dtype.text() == "O") {
    const Json& filters = spec["filters"];
    const std::string& codec =
        (filters.is_list() && !filters.items().empty() ? filters.items()[0] : filters)["id"].text();
    if (codec != "vlen-utf8" && codec != "vlen-bytes") {
      fail(ErrorCode::unsupported, R"(objects cannot be stored; use "string" or "bytes")");
    }
    return {variable_length_type(codec == "vlen-utf8" ? Kind::text : Kind::bytes)};
  }
  if (dtype.is_object()) return {parse_data_type(dtype)};
  try {
    return parse_dtype(dtype);
  } catch (const Error&) {
    if (!dtype.is_string()) throw;
    return {parse_data_type(dtype)};
  }
}

ChunkKeyEncoding key_encoding(const Json& spec, int zarr_format) {
  const Json& given = spec["chunk_key_encoding"];
  if (given.is_null()) return zarr_format == 3 ? ChunkKeyEncoding() : ChunkKeyEncoding{false, '.'};
  const Extension encoding = parse_extension(given, "chunk key encoding");
  check_members(given, "\"chunk_key_encoding\"", {"name", "configuration", "separator"});
  check_members(encoding.configuration, "\"chunk_key_encoding\"", {"separator"});
  const bool prefixed = encoding.name == "default";
  if (encoding.name != "v2" && (!prefixed || zarr_format == 2)) {
    fail(ErrorCode::invalid_argument, "Zarr v{} has no chunk key encoding {}", zarr_format,
         quote(encoding.name));
  }
  // zarr-python also takes the separator beside the name.
  const Json& holder = given["separator"].is_null() ? encoding.configuration : given;
  return {.prefixed = prefixed,
          .separator = holder.choice_or("separator", prefixed, {".", "/"}) == 1 ? '/' : '.'};
}

/// Null if no dimension has a name.
Json dimension_names(const Json& spec, std::size_t rank, int zarr_format) {
  const Json& given = spec["dimension_names"];
  if (given.is_null()) return {};
  const auto named = std::ranges::count_if(given.items(), &Json::is_string);
  const auto unnamed = std::ranges::count_if(given.items(), &Json::is_null);
  if (!given.is_list() || given.items().size() != rank ||
      std::cmp_not_equal(named + unnamed, rank)) {
    fail(ErrorCode::invalid_argument, "\"dimension_names\" must be {} strings or nulls, not {}",
         rank, given.excerpt());
  }
  if (zarr_format == 3 || unnamed == 0) return given;
  if (named > 0) fail(ErrorCode::invalid_argument, "in Zarr v2, name every dimension or none");
  return {};
}

/// Whether a finite number in `given` is an infinity in `stored`, which has the same form.
bool overflows(const Json& given, const Json& stored) {
  if (stored.is_list()) {
    const auto parts = given.is_list() ? given.items() : std::span(&given, 1);
    return std::ranges::mismatch(parts, stored.items(), std::not_fn(overflows)).in1 != parts.end();
  }
  return given.is_number() && !given.text().ends_with("Infinity") &&
         stored.text().ends_with("Infinity");
}

Json fill_value(const Json& spec, std::size_t rank, const StoredType& stored, int zarr_format) {
  const Json& given = spec["fill_value"];
  if (zarr_format == 2 && given.is_string() && given.text() == "none") return {};
  // xarray takes a v2 fill value for missing data. Of the defaults, only NaT is that.
  const bool named = !dimension_names(spec, rank, zarr_format).is_null() ||
                     spec["attributes"]["_ARRAY_DIMENSIONS"].is_list();
  const bool dates = stored.type.kind == Kind::datetime || stored.type.kind == Kind::timedelta;
  if (zarr_format == 2 && given.is_null() && named && !dates) return {};
  auto element = within("\"fill_value\"",
                        [&] { return parse_fill_value(given, stored.type, stored.big_endian); });
  Json dumped = dump_fill_value(element, stored, zarr_format);
  const auto number = is_small_float(stored.type.kind) ? parse_double(given.text()) : std::nullopt;
  if (overflows(given, dumped) || (number && !SmallFloat::of(stored.type.kind).holds(*number))) {
    fail(ErrorCode::invalid_argument, "{} cannot hold the fill value {}", stored.type.name,
         given.excerpt());
  }
  return dumped;
}

Json v3_array(const Json& spec, ShapeView shape, const StoredType& stored, const Chunking& chunks) {
  Json codecs = v3_codecs_from_spec(spec, stored.type, shape.size());
  if (!chunks.inner.is_null()) {
    const Json index_codecs =
        Json::parse(R"([{"name":"bytes","configuration":{"endian":"little"}},{"name":"crc32c"}])");
    codecs = Json::list_of(std::vector{
        configured("sharding_indexed",
                   {{"chunk_shape", chunks.inner},
                    {"codecs", codecs},
                    {"index_codecs", index_codecs},
                    {"index_location", Json::of(chunks.index_at_start ? "start" : "end")}})});
  }
  const ChunkKeyEncoding keys = key_encoding(spec, 3);
  Json document = Json::object_of({
      {"zarr_format", Json::of(3)},
      {"node_type", Json::of("array")},
      {"shape", Json::list_of(shape)},
      {"data_type", dump_data_type(stored.type)},
      {"chunk_grid", chunks.regular ? configured("regular", {{"chunk_shape", chunks.outer}})
                                    : configured("rectilinear", {{"kind", Json::of("inline")},
                                                                 {"chunk_shapes", chunks.outer}})},
      {"chunk_key_encoding", configured(keys.prefixed ? "default" : "v2",
                                        {{"separator", Json::of(std::string{keys.separator})}})},
      {"fill_value", fill_value(spec, shape.size(), stored, 3)},
      {"codecs", codecs},
  });
  const Json names = dimension_names(spec, shape.size(), 3);
  if (!names.is_null()) document.edit("dimension_names") = names;
  return document;
}

Json v2_dtype(const Json& given, const StoredType& stored) {
  if (stored.type.variable_length()) return Json::of("|O");
  Json little = Json::parse(stored.type.descriptor);
  if (stored.big_endian.empty()) return little;
  if (stored.type.kind == Kind::bfloat16) {
    fail(ErrorCode::unsupported, "Zarr v2 has no big-endian bfloat16");
  }
  return given.is_list() ? given : Json::of('>' + little.text().substr(1));
}

Json v2_array(const Json& spec, ShapeView shape, const StoredType& stored, const Chunking& chunks) {
  if (!chunks.inner.is_null()) fail(ErrorCode::invalid_argument, "shards need Zarr v3");
  if (!chunks.regular) fail(ErrorCode::invalid_argument, "chunks of several lengths need Zarr v3");
  const Json dtype = v2_dtype(spec["dtype"], stored);
  const V2Codecs codecs = v2_codecs_from_spec(spec, stored.type, dtype);
  return Json::object_of({
      {"zarr_format", Json::of(2)},
      {"shape", Json::list_of(shape)},
      {"chunks", chunks.outer},
      {"dtype", dtype},
      {"fill_value", fill_value(spec, shape.size(), stored, 2)},
      {"order", Json::of(spec.choice_or("order", 0, {"C", "F"}) == 1 ? "F" : "C")},
      {"filters", codecs.filters},
      {"compressor", codecs.compressor},
      {"dimension_separator", Json::of(std::string{key_encoding(spec, 2).separator})},
  });
}

NodeDocuments described_array(const Json& spec, int zarr_format) {
  const Shape shape = parse_shape(spec, "shape");
  const StoredType stored = parse_type(spec);
  const Chunking chunks = chunking_from_spec(spec, shape, stored.type);
  return {.zarr_format = zarr_format,
          .is_array = true,
          .metadata = (zarr_format == 3 ? v3_array : v2_array)(spec, shape, stored, chunks)};
}

NodeDocuments given_node(const Json& spec) {
  NodeDocuments node{.metadata = spec["metadata"]};
  node.zarr_format = static_cast<int>(node.metadata.integer("zarr_format", 2, 3));
  node.is_array = !node.metadata["shape"].is_null();
  if (spec.integer_or("zarr_format", node.zarr_format, 2, 3) != node.zarr_format ||
      spec.choice_or("node_type", node.is_array, {"group", "array"}) != (node.is_array ? 1 : 0)) {
    fail(ErrorCode::invalid_argument, R"("metadata" contradicts "zarr_format" or "node_type")");
  }
  node.metadata.erase("consolidated_metadata");  // the new node has no members
  if (node.zarr_format == 2) {
    node.v2_attributes = node.metadata["attributes"];
    node.metadata.erase("attributes");
  }
  return node;
}

void set_attributes(NodeDocuments& node, const Json& spec) {
  Json& attributes = node.zarr_format == 3 ? node.metadata.edit("attributes") : node.v2_attributes;
  if (!spec["attributes"].is_null()) attributes = spec["attributes"];
  if (attributes.is_null()) attributes = Json::object_of({});
  if (node.zarr_format == 2 && node.is_array) {
    const Json names = dimension_names(spec, node.metadata["shape"].items().size(), 2);
    if (!names.is_null()) attributes.edit("_ARRAY_DIMENSIONS") = names;
  }
}

NodeDocuments build(const Json& spec, int default_format) {
  if (!spec.is_object()) {
    fail(ErrorCode::invalid_argument, "the spec must be an object, not {}", spec.excerpt());
  }
  const auto format = static_cast<int>(spec.integer_or("zarr_format", default_format, 2, 3));
  const bool group = spec.choice_or("node_type", 0, {"array", "group"}) == 1;
  const bool given = !spec["metadata"].is_null();
  check_spec(spec, !group && !given);
  NodeDocuments node = given   ? given_node(spec)
                       : group ? empty_group(format)
                               : described_array(spec, format);
  set_attributes(node, spec);
  const NodeMetadata parsed = node.zarr_format == 3
                                  ? parse_v3_node(node.metadata)
                                  : parse_v2_node(node.metadata, node.v2_attributes, node.is_array);
  if (parsed.array) CodecChain(*parsed.array).require_encodable();
  return node;
}

}  // namespace

NodeDocuments documents_from_spec(const Json& spec, int default_format) {
  try {
    return build(spec, default_format);
  } catch (const Error& error) {
    // No stored metadata is at fault.
    if (error.code() == ErrorCode::metadata) throw Error(ErrorCode::invalid_argument, error.what());
    throw;
  }
}

NodeDocuments empty_group(int zarr_format) {
  if (zarr_format == 2) return {.zarr_format = 2, .metadata = Json::parse(R"({"zarr_format":2})")};
  return {.metadata = Json::parse(R"({"zarr_format":3,"node_type":"group","attributes":{}})")};
}

}  // namespace zj
