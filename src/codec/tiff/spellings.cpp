// What imagecodecs and virtual-tiff call the codecs that zarrjet has under other names.
#include "codec/tiff/spellings.hpp"

#include <algorithm>

#include "codec/registry.hpp"

namespace zj {
namespace {

bool is_tiff_codec(const Extension& codec, std::string_view name) {
  return codec.name == name || codec.name == "virtual_tiff." + std::string(name);
}

/// Whether `codecs` end as virtual-tiff's do for a predictor with several samples a pixel.
bool predicts_pixels(std::span<const Extension> codecs) {
  if (codecs.size() < 2) return false;
  const Extension& predictor = codecs[codecs.size() - 2];
  const bool of_floats = predictor.name == "imagecodecs_floatpred" &&
                         predictor.configuration["axis"].to_integer().value_or(-1) == -1;
  return (of_floats || is_tiff_codec(predictor, "HorizontalDeltaCodec")) &&
         codecs.back().name == "transpose" &&
         codecs.back().configuration["order"].dump() == "[0,2,1]";
}

Json with_level(const Json& configuration, const char* key, std::int64_t fallback) {
  const std::int64_t level = configuration["level"].to_integer().value_or(fallback);
  return Json::object_of({{key, Json::of(std::clamp<std::int64_t>(level, -1, 9))}});
}

}  // namespace

std::vector<Extension> without_chunky(const std::vector<Extension>& codecs) {
  std::vector<Extension> plain;
  for (const Extension& codec : codecs) {
    if (!is_tiff_codec(codec, "ChunkyCodec")) {
      plain.push_back(codec);
      continue;
    }
    const bool predicts = predicts_pixels(plain);
    plain.push_back(
        {.name = "transpose", .configuration = Json::object_of({{"order", Json::of("F")}})});
    // A TIFF's predictor works on the stored order: rows, columns, samples.
    if (predicts) {
      std::rotate(plain.end() - 3, plain.end() - 2, plain.end());
      plain.back().configuration.edit("axis") = Json::of(-2);
      plain.back().configuration.edit("shape") = Json();
    }
    plain.push_back({.name = "bytes", .configuration = codec.configuration, .v2_id = codec.name});
  }
  return plain;
}

std::unique_ptr<Codec> make_imagecodecs_zlib(const Json& configuration, Stage& stage) {
  const Json& raw = configuration["raw"];
  if (!raw.is_null() && !raw.is_false()) fail(ErrorCode::unsupported, "it has no zlib header");
  return make_zlib(with_level(configuration, "level", 6), stage);
}

std::unique_ptr<Codec> make_imagecodecs_lzma(const Json& configuration, Stage& stage) {
  return make_lzma(with_level(configuration, "preset", 6), stage);
}

}  // namespace zj
