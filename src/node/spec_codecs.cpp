#include "node/spec_codecs.hpp"

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "codec/registry.hpp"
#include "format/extension.hpp"
#include "node/spec_chunks.hpp"

namespace zj {
namespace {

/// The compressor "auto". A short name such as "blosc-lz4" changes its "cname".
constexpr std::string_view kAutoCompressor =
    R"({"name":"blosc","configuration":
        {"cname":"lz4","clevel":5,"shuffle":"bitshuffle","blocksize":0}})";
constexpr std::string_view kAutoStringCompressor = "zstd";

constexpr std::array<std::string_view, 3> kShuffles{"noshuffle", "shuffle", "bitshuffle"};

bool is_one_of(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, name) > 0;
}

/// A codec, however it was spelled.
struct Choice {
  /// Without the prefix "numcodecs.".
  std::string name;
  Json configuration;
  /// Whether it was given as a codec of numcodecs, whose defaults differ.
  bool numcodecs = false;

  void fall_back(std::string_view key, Json value) {
    if (configuration[key].is_null()) configuration.edit(key) = std::move(value);
  }
  [[nodiscard]] bool takes_bytes() const {
    const CodecEntry* entry = find_codec(name);
    return entry != nullptr && entry->kind == CodecKind::bytes_to_bytes;
  }
  [[nodiscard]] bool only_v3() const {
    return is_one_of(name,
                     {"bytes", "transpose", "sharding_indexed", "cast_value", "scale_offset"}) ||
           (name == "packbits" && !numcodecs);
  }
};

Choice parse_choice(const Json& json) {
  if (json.is_string() && json.text().starts_with("blosc")) {
    const std::string& name = json.text();
    Choice blosc = parse_choice(Json::parse(kAutoCompressor));
    if (name.starts_with("blosc-")) blosc.configuration.edit("cname") = Json::of(name.substr(6));
    // The level that the GPU's encoder comes near.
    if (name == "blosc-zstd") blosc.configuration.edit("clevel") = Json::of(1);
    if (name.starts_with("blosc-") || name == "blosc") return blosc;
  }
  if (json["id"].is_string() && json["name"].is_null()) {
    Choice choice{.name = json["id"].text(), .configuration = json, .numcodecs = true};
    choice.configuration.erase("id");
    return choice;
  }
  Extension codec = parse_extension(json, "codec");
  check_members(json, "the codec " + quote(codec.name), {"name", "configuration"});
  const bool prefixed = codec.name.starts_with(kNumcodecs);
  codec.configuration.erase("id");
  return {.name = std::string(bare_name(codec.name)),
          .configuration = std::move(codec.configuration),
          .numcodecs = prefixed || (json.is_string() && codec.name == "packbits")};
}

std::vector<Choice> parse_choices(const Json& member) {
  std::vector<Choice> choices;
  if (is_auto(member)) return choices;
  for (const Json& json : member.is_list() ? member.items() : std::span(&member, 1)) {
    choices.push_back(parse_choice(json));
  }
  return choices;
}

void complete_blosc(Choice& codec, std::int64_t typesize, int zarr_format) {
  const Json given = codec.configuration;
  check_members(given, "the codec \"blosc\"",
                {"cname", "clevel", "shuffle", "typesize", "blocksize"});
  // Blosc itself takes a larger element for bytes.
  typesize = given.integer_or("typesize", typesize, 1, INT32_MAX);
  if (typesize > UINT8_MAX) typesize = 1;
  std::int64_t shuffle = codec.numcodecs ? 1 : -1;
  if (given["shuffle"].is_string()) {
    shuffle = static_cast<std::int64_t>(
        given.choice_or("shuffle", 0, {kShuffles[0], kShuffles[1], kShuffles[2]}));
  } else {
    shuffle = given.integer_or("shuffle", shuffle, -1, 2);
  }
  if (shuffle == -1) shuffle = typesize == 1 ? 2 : 1;
  codec.configuration = Json::object_of({
      {"cname", Json::of(given.string_or("cname", codec.numcodecs ? "lz4" : "zstd"))},
      {"clevel", Json::of(given.integer_or("clevel", 5, 0, 9))},
      {"shuffle", zarr_format == 3 ? Json::of(kShuffles[shuffle]) : Json::of(shuffle)},
      {"blocksize", Json::of(given.integer_or("blocksize", 0, 0, INT32_MAX))},
  });
  if (zarr_format == 3) codec.configuration.edit("typesize") = Json::of(typesize);
}

/// Spells out what other readers require. `dtype` is what the codec gets, and becomes what it
/// gives.
void complete(Choice& codec, Json& dtype, int zarr_format) {
  const std::string& name = codec.name;
  const auto size = [&] { return static_cast<std::int64_t>(parse_dtype(dtype).type.size); };
  const auto allow = [&](std::initializer_list<std::string_view> known) {
    check_members(codec.configuration, "the codec " + quote(name), known);
  };
  if (name == "blosc") {
    complete_blosc(codec, size(), zarr_format);
  } else if (name == "zstd") {
    allow({"level", "checksum"});
    // zstd takes a level beyond its range as the nearest that it has, but readers refuse it.
    const auto level = codec.configuration.integer_or("level", 0, INT32_MIN, INT32_MAX);
    codec.configuration.edit("level") = Json::of(std::clamp<std::int64_t>(level, -131072, 22));
    codec.fall_back("checksum", Json::parse("false"));
    if (zarr_format == 2 && codec.configuration["checksum"].is_false()) {
      codec.configuration.erase("checksum");  // older readers refuse the member
    }
  } else if (is_one_of(name, {"gzip", "zlib", "bz2"})) {
    allow({"level"});
    codec.fall_back("level", Json::of(name == "gzip" && !codec.numcodecs ? 5 : 1));
    if (name != "bz2" && codec.configuration.integer("level", -1, 9) == -1) {
      codec.configuration.edit("level") = Json::of(6);  // which is what -1 means to zlib
    }
  } else if (name == "lz4") {
    allow({"acceleration"});
    codec.fall_back("acceleration", Json::of(1));
  } else if (name == "shuffle") {
    allow({"elementsize"});
    codec.fall_back("elementsize", Json::of(size()));
    if (codec.configuration["elementsize"].to_integer() == 0) {
      codec.configuration.edit("elementsize") = Json::of(1);  // the same, and not ambiguous
    }
  } else if (is_one_of(name, {"delta", "quantize", "fixedscaleoffset"})) {
    codec.fall_back("dtype", dtype);
    const Json& astype = codec.configuration["astype"];
    dtype = astype.is_null() ? codec.configuration["dtype"] : astype;
  } else if (name == "astype") {
    codec.fall_back("decode_dtype", dtype);
    dtype = codec.configuration.required("encode_dtype");
  } else if (name == "cast_value") {
    dtype = Json::parse(parse_data_type(codec.configuration.required("data_type")).descriptor);
  } else if (name == "bytes") {
    codec.fall_back("endian", Json::of("little"));
  }
  if (name == "packbits" || (codec.takes_bytes() && name != "shuffle")) dtype = Json::of("|u1");
}

/// All the codecs, completed, in encoding order.
struct Pipeline {
  std::vector<Choice> codecs;
  /// Whether the last is a compressor, and not a filter or the serializer.
  bool compressed = false;
};

Pipeline parse_pipeline(const Json& spec, const DataType& type, Json dtype, int zarr_format) {
  const bool strings = type.variable_length();
  Choice serializer{.name = "bytes"};
  if (strings) serializer.name = type.kind == Kind::text ? "vlen-utf8" : "vlen-bytes";
  std::vector<Choice> codecs = parse_choices(spec["filters"]);
  // In v2 it is a filter.
  if (strings && !codecs.empty() && codecs[0].name == serializer.name) codecs.erase(codecs.begin());
  if (!is_auto(spec["serializer"])) serializer = parse_choice(spec["serializer"]);

  std::vector<Choice> compressors = parse_choices(spec["compressors"]);
  // One around a whole shard would keep its chunks from being read alone.
  if (is_auto(spec["compressors"]) && serializer.name != "sharding_indexed") {
    compressors.push_back(
        parse_choice(strings ? Json::of(kAutoStringCompressor) : Json::parse(kAutoCompressor)));
  }
  // The filters of v2 may take bytes.
  codecs.insert(std::ranges::find_if(codecs, &Choice::takes_bytes), std::move(serializer));
  codecs.insert(codecs.end(), compressors.begin(), compressors.end());
  if (strings) dtype = Json::of("|u1");
  for (Choice& codec : codecs) complete(codec, dtype, zarr_format);
  return {.codecs = std::move(codecs), .compressed = !compressors.empty()};
}

Json as_v3(const Choice& codec) {
  const bool plain_crc32c =
      codec.name == "crc32c" && codec.configuration.string_or("location", "end") == "end";
  if (plain_crc32c) return Json::object_of({{"name", Json::of(codec.name)}});
  const bool registered = codec.only_v3() || is_one_of(codec.name, {"blosc", "gzip", "zstd",
                                                                    "vlen-utf8", "vlen-bytes"});
  const std::string prefixed = std::string(kNumcodecs) + codec.name;
  const bool unknown = !codec.numcodecs && find_codec(prefixed) == nullptr;
  return Json::object_of({{"name", Json::of(registered || unknown ? codec.name : prefixed)},
                          {"configuration", codec.configuration.is_null() ? Json::object_of({})
                                                                          : codec.configuration}});
}

Json as_v2(const Choice& codec) {
  if (codec.only_v3()) {
    fail(ErrorCode::invalid_argument, "the codec {} needs Zarr v3", quote(codec.name));
  }
  Json json = Json::object_of({{"id", Json::of(codec.name)}});
  for (const std::string& key : codec.configuration.keys()) {
    json.edit(key) = codec.configuration[key];
  }
  return json;
}

}  // namespace

Json v3_codecs_from_spec(const Json& spec, const DataType& type, std::size_t rank) {
  std::vector<Json> codecs;
  if (spec.choice_or("order", 0, {"C", "F"}) == 1 && rank > 1) {
    Shape order;
    for (auto k = static_cast<std::int64_t>(rank); k-- > 0;) order.push_back(k);
    codecs.push_back(as_v3({.name = "transpose",
                            .configuration = Json::object_of({{"order", Json::list_of(order)}})}));
  }
  for (const Choice& codec : parse_pipeline(spec, type, Json::parse(type.descriptor), 3).codecs) {
    codecs.push_back(as_v3(codec));
  }
  return Json::list_of(std::move(codecs));
}

V2Codecs v2_codecs_from_spec(const Json& spec, const DataType& type, const Json& dtype) {
  const Pipeline pipeline = parse_pipeline(spec, type, dtype, 2);
  std::vector<Json> filters;
  for (const Choice& codec : pipeline.codecs) {
    if (codec.name != "bytes") {
      filters.push_back(as_v2(codec));
    } else if (codec.configuration["endian"].text() != "little") {
      fail(ErrorCode::invalid_argument, "in Zarr v2, the dtype gives the byte order");
    }
  }
  V2Codecs result;
  // There is room for one compressor. Those before it do the same work as filters.
  if (pipeline.compressed && !filters.empty()) {
    result.compressor = std::move(filters.back());
    filters.pop_back();
  }
  if (!filters.empty()) result.filters = Json::list_of(std::move(filters));
  return result;
}

}  // namespace zj
