#include "documents.hpp"

#include <map>
#include <set>

#include "base/text.hpp"
#include "format/json.hpp"

namespace zj::fuzz {
namespace {

/// Each is laid over the first of its list.
constexpr std::string_view kV3Arrays = R"([
  {"zarr_format": 3, "node_type": "array", "shape": [5, 6], "data_type": "float32",
   "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": [4, 6]}},
   "chunk_key_encoding": {"name": "default", "configuration": {"separator": "/"}},
   "fill_value": "NaN", "codecs": ["bytes"]},
  {"attributes": {"\ud83d\ude00": [NaN, -Infinity, 1e999, true]}, "dimension_names": ["y", null],
   "storage_transformers": [{"name": "x", "must_understand": false}], "chunk_key_encoding": "v2"},
  {"chunk_grid": {"name": "rectilinear",
                  "configuration": {"kind": "inline", "chunk_shapes": [[1, [2, 2]], 3]}}},
  {"data_type": "int16", "fill_value": -3, "codecs": [
    {"name": "transpose", "configuration": {"order": [1, 0]}},
    {"name": "sharding_indexed", "configuration": {"chunk_shape": [3, 2], "index_location": "start",
      "codecs": [{"name": "bytes", "configuration": {"endian": "big"}},
                 {"name": "zstd", "configuration": {"level": 1, "checksum": true}}],
      "index_codecs": ["bytes", "crc32c"]}}]},
  {"fill_value": "0x7fc00001", "codecs": [{"name": "bitround", "configuration": {"keepbits": 3}},
    "bytes", {"name": "blosc", "configuration": {"cname": "zstd", "clevel": 1, "typesize": 4,
                                                 "shuffle": "bitshuffle", "blocksize": 0}}]},
  {"data_type": "float64", "fill_value": 1.5, "codecs": [
    {"name": "scale_offset", "configuration": {"scale": 2, "offset": 1}},
    {"name": "cast_value", "configuration": {"data_type": "uint8", "rounding": "towards-zero",
      "out_of_range": "clamp", "scalar_map": {"encode": [["NaN", 0]], "decode": [[0, "NaN"]]}}},
    "bytes", {"name": "gzip", "configuration": {"level": 1}}]},
  {"data_type": "string", "fill_value": "\u00e9", "codecs": ["vlen-utf8"]},
  {"data_type": "bytes", "fill_value": "AQI=", "codecs": ["vlen-bytes"]},
  {"data_type": "complex64", "fill_value": [1, "Infinity"]},
  {"data_type": "bfloat16"}, {"data_type": "float16"}, {"data_type": "r16", "fill_value": [1, 2]},
  {"data_type": "bool", "fill_value": true, "codecs": ["numcodecs.packbits", "bytes"]},
  {"data_type": {"name": "numpy.datetime64", "configuration": {"unit": "ms", "scale_factor": 10}},
   "fill_value": "NaT"},
  {"data_type": {"name": "struct", "configuration": {"fields": [["a", "uint64"], {"name": "b",
     "data_type": {"name": "fixed_length_utf32", "configuration": {"length_bytes": 8}}}]}},
   "fill_value": {"a": 18446744073709551615, "b": "x"}}
])";

constexpr std::string_view kV2Arrays = R"([
  {"zarr_format": 2, "shape": [5, 6], "chunks": [4, 6], "dtype": "<f4", "fill_value": 0,
   "order": "C", "filters": null, "compressor": null},
  {"dtype": ">i4", "order": "F", "dimension_separator": "/",
   "filters": [{"id": "delta", "dtype": ">i4", "astype": "<i8"}, {"id": "shuffle", "elementsize": 4}],
   "compressor": {"id": "blosc", "cname": "lz4", "clevel": 5, "shuffle": -1}},
  {"filters": [{"id": "quantize", "digits": 2, "dtype": "<f4"},
               {"id": "fixedscaleoffset", "scale": 10, "offset": 1, "dtype": "<f4", "astype": "<i2"},
               {"id": "astype", "decode_dtype": "<i2", "encode_dtype": ">i4"}],
   "compressor": {"id": "lz4", "acceleration": 1}},
  {"dtype": "|O", "fill_value": "", "compressor": {"id": "bz2", "level": 1},
   "filters": [{"id": "categorize", "labels": ["a", "b"], "dtype": "|O", "astype": "|u1"}]},
  {"dtype": "|O", "filters": [{"id": "vlen-utf8"}], "compressor": {"id": "zlib", "level": 1}},
  {"dtype": [["a", ">u2", [2]], ["", "|V2"], ["b", [["c", "|S2"]]]], "fill_value": "AAECAwQFBgc=",
   "filters": [{"id": "fletcher32"}, {"id": "adler32"}, {"id": "crc32", "location": "end"},
               {"id": "jenkins_lookup3", "initval": 1}, {"id": "base64"}]},
  {"dtype": "<m8[2h]", "fill_value": null, "compressor": {"id": "lzma", "format": 3,
   "filters": [{"id": 3, "dist": 2}, {"id": 33, "preset": 0}]}},
  {"dtype": ">U2", "fill_value": "ab", "compressor": {"id": "nvcomp_Snappy"}},
  {"compressor": {"id": "nvcomp_batch", "algorithm": "lz4", "options": {"has_header": false}}}
])";

constexpr std::string_view kExtremeValues = R"([0, 1, 2, -1, 3, 7, 8, 255, 256, 65536, 2147483647,
  2147483648, 4294967296, 4611686018427387903, 4611686018427387904, 9223372036854775807,
  -9223372036854775808, 18446744073709551616, 0.5, -0.0, 1e300, 1e-320, NaN, Infinity, null, false,
  "", "/", "a/b", "\u0000", [], {}])";

std::vector<Json> overlaid(std::string_view list) {
  const Json patches = Json::parse(list);
  std::vector<Json> documents;
  for (const Json& patch : patches.items()) {
    Json& document = documents.emplace_back(patches.items()[0]);
    for (const std::string& key : patch.keys()) document.edit(key) = patch[key];
  }
  return documents;
}

Data document_input(std::uint8_t name, std::string_view text) {
  Data input{name};
  input.insert(input.end(), text.begin(), text.end());
  return input;
}

/// Every value in the seeds, by the key that it or its list has.
class ValuePool {
 public:
  ValuePool() {
    for (const Data& seed : document_seeds()) collect("", Json::parse(as_text(seed).substr(1)));
  }

  [[nodiscard]] const std::set<std::string>& words() const { return words_; }

  [[nodiscard]] Json changed(const Json& json, const std::string& key, std::mt19937& random) const {
    const std::size_t count = json.items().size();
    if (count == 0 || (!key.empty() && random() % 5 == 0)) return any_value(key, random);
    std::vector<std::pair<std::string, Json>> members;
    members.reserve(count + 1);
    for (std::size_t i = 0; i < count; ++i) {
      members.emplace_back(json.is_list() ? key + "[]" : json.keys()[i], json.items()[i]);
    }
    const auto member = members.begin() + static_cast<std::ptrdiff_t>(random() % count);
    if (const auto action = random() % 10; action == 0) {
      members.erase(member);
    } else if (action == 1) {
      const std::string name = json.is_list() ? member->first : any_key(random);
      members.emplace(member, name, any_value(name, random));
    } else {
      member->second = changed(member->second, member->first, random);
    }
    if (json.is_object()) return Json::object_of(std::move(members));
    std::vector<Json> items;
    items.reserve(members.size());
    for (auto& [name, item] : members) items.push_back(std::move(item));
    return Json::list_of(std::move(items));
  }

 private:
  void collect(const std::string& key, const Json& json) {
    values_[key].push_back(json);
    if (json.is_string() || json.is_number()) words_.insert(json.dump());
    for (std::size_t i = 0; i < json.items().size(); ++i) {
      if (json.is_object()) words_.insert(quote(json.keys()[i]) + ':');
      collect(json.is_list() ? key + "[]" : json.keys()[i], json.items()[i]);
    }
  }

  [[nodiscard]] const std::string& any_key(std::mt19937& random) const {
    return std::next(values_.begin(), static_cast<std::ptrdiff_t>(random() % values_.size()))
        ->first;
  }

  [[nodiscard]] Json any_value(const std::string& key, std::mt19937& random) const {
    const auto source = random() % 8;
    const std::span<const Json> values =
        source < 3 ? extremes_.items()
                   : values_.at(source > 3 && values_.contains(key) ? key : any_key(random));
    return values[random() % values.size()];
  }

  Json extremes_ = Json::parse(kExtremeValues);
  std::map<std::string, std::vector<Json>> values_;
  std::set<std::string> words_;
};

const ValuePool& value_pool() {
  static const ValuePool pool;
  return pool;
}

}  // namespace

std::vector<Data> document_seeds() {
  const std::vector<Json> v3 = overlaid(kV3Arrays);
  const std::vector<Json> v2 = overlaid(kV2Arrays);
  std::vector<Data> seeds;
  for (const std::uint8_t name : {0, 1}) {
    for (const Json& array : name == 0 ? v3 : v2)
      seeds.push_back(document_input(name, array.dump()));
  }
  const auto group = [](const std::string& members) {
    return R"({"zarr_format": 3, "node_type": "group", "consolidated_metadata":
               {"kind": "inline", "must_understand": false, "metadata": {)" +
           members + "}}}";
  };
  const std::string array = v3[0].dump();
  seeds.push_back(document_input(
      0, group(formatted(R"("g": {}, "g/b": {})", group(R"("a": )" + array), array))));
  seeds.push_back(document_input(
      2,
      formatted(R"({{"zarr_consolidated_format": 1, "metadata": {{".zgroup": {{"zarr_format": 2}},
                       "g/.zgroup": {{"zarr_format": 2}}, "g/a/.zarray": {},
                       "g/a/.zattrs": {{"_ARRAY_DIMENSIONS": ["y", "x"]}}}}}})",
                v2[0].dump())));
  return seeds;
}

std::vector<std::string> document_words() {
  return {value_pool().words().begin(), value_pool().words().end()};
}

std::optional<Data> mutate_document(ConstBytes input, std::mt19937& random) {
  if (input.empty()) return std::nullopt;
  return attempt({ErrorCode::metadata, ErrorCode::unsupported}, [&] {
    const Json document = Json::parse(as_text(input.subspan(1)));
    return document_input(input[0], value_pool().changed(document, "", random).dump());
  });
}

}  // namespace zj::fuzz
