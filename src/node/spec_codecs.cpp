// The members "filters", "serializer", "compressors" and "order" of a spec.
#include <algorithm>

#include "base/error.hpp"
#include "codec/registry.hpp"
#include "format/extension.hpp"
#include "node/spec.hpp"

namespace zj {
namespace {

/// The compressor "auto". A short name such as "blosc-lz4" changes its "cname". Blosc multiplies
/// this "blocksize" by the type size; its own choice would make small reads fetch 8 times as much.
constexpr std::string_view kAutoCompressor =
    R"({"name":"blosc","configuration":
        {"cname":"lz4","clevel":5,"shuffle":"bitshuffle","blocksize":16384}})";
constexpr std::string_view kAutoStringCompressor = "zstd";

/// Null for a codec that shapes the chain, and for an unknown one.
const CodecEntry* entry_of(const NewCodec& codec) {
  const CodecEntry* entry = find_codec(codec.name);
  return entry != nullptr ? entry : find_codec(std::string(kNumcodecs) + codec.name);
}

bool takes_bytes(const NewCodec& codec) {
  const CodecEntry* entry = entry_of(codec);
  return entry != nullptr && entry->kind == CodecKind::bytes_to_bytes;
}

CodecOrigin origin_of(const NewCodec& codec) {
  // v3 has a `packbits` of its own.
  if (codec.name == "bytes" || codec.name == "transpose" || codec.name == "sharding_indexed" ||
      (codec.name == "packbits" && !codec.numcodecs)) {
    return CodecOrigin::v3;
  }
  if (const CodecEntry* entry = entry_of(codec)) return entry->origin;
  return codec.numcodecs ? CodecOrigin::numcodecs : CodecOrigin::both;
}

NewCodec parse_choice(const Json& json) {
  if (json.is_string() && json.text().starts_with("blosc")) {
    const std::string& name = json.text();
    NewCodec blosc = parse_choice(Json::parse(kAutoCompressor));
    if (name.starts_with("blosc-")) blosc.configuration.edit("cname") = Json::of(name.substr(6));
    if (name == "blosc-zstd") {
      // A level that the GPU's encoder comes near, and at which Blosc's own blocks are short.
      blosc.configuration.edit("clevel") = Json::of(1);
      blosc.configuration.edit("blocksize") = Json::of(0);
    }
    if (name.starts_with("blosc-") || name == "blosc") return blosc;
  }
  if (json["id"].is_string() && json["name"].is_null()) {
    NewCodec choice{.name = json["id"].text(), .configuration = json, .numcodecs = true};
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

std::vector<NewCodec> parse_choices(const Json& member) {
  std::vector<NewCodec> choices;
  if (is_auto(member)) return choices;
  for (const Json& json : member.is_list() ? member.items() : std::span(&member, 1)) {
    choices.push_back(parse_choice(json));
  }
  return choices;
}

/// All the codecs, completed, in encoding order.
struct Pipeline {
  std::vector<NewCodec> codecs;
  /// Whether the last is a compressor, and not a filter or the serializer.
  bool compressed = false;
};

Pipeline parse_pipeline(const Json& spec, const DataType& type, Json dtype, int zarr_format) {
  const bool strings = type.variable_length();
  NewCodec serializer{.name = "bytes"};
  if (strings) serializer.name = type.kind == Kind::text ? "vlen-utf8" : "vlen-bytes";
  std::vector<NewCodec> codecs = parse_choices(spec["filters"]);
  // In v2 it is a filter.
  if (strings && !codecs.empty() && codecs[0].name == serializer.name) codecs.erase(codecs.begin());
  if (!is_auto(spec["serializer"])) serializer = parse_choice(spec["serializer"]);

  std::vector<NewCodec> compressors = parse_choices(spec["compressors"]);
  // One around a whole shard would keep its chunks from being read alone.
  if (is_auto(spec["compressors"]) && serializer.name != "sharding_indexed") {
    compressors.push_back(
        parse_choice(strings ? Json::of(kAutoStringCompressor) : Json::parse(kAutoCompressor)));
  }
  // The filters of v2 may take bytes.
  codecs.insert(std::ranges::find_if(codecs, takes_bytes), std::move(serializer));
  codecs.insert(codecs.end(), compressors.begin(), compressors.end());
  if (strings) dtype = Json::of("|u1");
  for (NewCodec& codec : codecs) {
    codec.zarr_format = zarr_format;
    codec.takes = dtype;
    codec.gives = takes_bytes(codec) ? Json::of("|u1") : dtype;
    const CodecEntry* entry = entry_of(codec);
    if (entry != nullptr && entry->complete != nullptr) entry->complete(codec);
    if (codec.name == "bytes") codec.fall_back("endian", Json::of("little"));
    dtype = codec.gives;
  }
  return {.codecs = std::move(codecs), .compressed = !compressors.empty()};
}

Json as_v3(const NewCodec& codec) {
  const bool plain_crc32c =
      codec.name == "crc32c" && codec.configuration.string_or("location", "end") == "end";
  if (plain_crc32c) return Json::object_of({{"name", Json::of(codec.name)}});
  const std::string_view prefix = origin_of(codec) == CodecOrigin::numcodecs ? kNumcodecs : "";
  return Json::object_of({{"name", Json::of(std::string(prefix) + codec.name)},
                          {"configuration", codec.configuration.is_null() ? Json::object_of({})
                                                                          : codec.configuration}});
}

Json as_v2(const NewCodec& codec) {
  if (origin_of(codec) == CodecOrigin::v3) {
    fail(ErrorCode::invalid_argument, "the codec {} needs Zarr v3", quote(codec.name));
  }
  Json json = Json::object_of({{"id", Json::of(codec.name)}});
  json.update(codec.configuration, {});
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
  for (const NewCodec& codec : parse_pipeline(spec, type, Json::parse(type.descriptor), 3).codecs) {
    codecs.push_back(as_v3(codec));
  }
  return Json::list_of(std::move(codecs));
}

V2Codecs v2_codecs_from_spec(const Json& spec, const DataType& type, const Json& dtype) {
  const Pipeline pipeline = parse_pipeline(spec, type, dtype, 2);
  std::vector<Json> filters;
  for (const NewCodec& codec : pipeline.codecs) {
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
