// numcodecs' `lzma`, in the formats of Python's lzma module: xz, alone and raw.
#include <lzma.h>

#include <array>
#include <new>

#include "base/error.hpp"
#include "codec/registry.hpp"

namespace zj {
namespace {

constexpr std::int64_t kRawFormat = 3;
// The largest dictionary that an encoder can use is 1.5 GiB.
constexpr std::uint64_t kMemoryLimit = 2 * kGiB;

class Lzma final : public CompressingCodec {
 public:
  explicit Lzma(const Json& configuration)
      : raw_(configuration.integer_or("format", 1, 0, kRawFormat) == kRawFormat) {
    // The other formats describe their filters in the stream.
    if (!raw_) return;
    const auto filters = configuration.list("filters");
    if (filters.size() > LZMA_FILTERS_MAX) {
      fail(ErrorCode::metadata, "there can be at most {} \"filters\"", LZMA_FILTERS_MAX);
    }
    for (std::size_t i = 0; i < filters.size(); ++i) {
      filters_[i] = parse_filter(filters[i], options_[i]);
    }
    filters_[filters.size()].id = LZMA_VLI_UNKNOWN;
    if (lzma_raw_decoder_memusage(filters_.data()) > kMemoryLimit) {
      fail(ErrorCode::metadata, "{} is not a valid chain of LZMA filters",
           configuration["filters"].excerpt());
    }
  }

  ConstBytes decode(ConstBytes encoded, Output& out) const override {
    return out.fill(8 * encoded.size(), "lzma", [&](Bytes room) { return run(encoded, room); });
  }

 private:
  struct Options {
    lzma_options_lzma lzma;
    lzma_options_delta delta;
    lzma_options_bcj branch;
  };

  static lzma_filter parse_filter(const Json& json, Options& options) {
    const auto number = [&](std::string_view key, std::uint32_t fallback) {
      return static_cast<std::uint32_t>(json.integer_or(key, fallback, 0, UINT32_MAX));
    };
    const lzma_vli id = json.integer("id", 0, INT64_MAX);
    if (id == LZMA_FILTER_DELTA) {
      options.delta = {.type = LZMA_DELTA_TYPE_BYTE, .dist = number("dist", 1)};
      return {.id = id, .options = &options.delta};
    }
    if (id != LZMA_FILTER_LZMA1 && id != LZMA_FILTER_LZMA2) {
      options.branch.start_offset = number("start_offset", 0);
      return {.id = id, .options = &options.branch};
    }
    lzma_options_lzma& lzma = options.lzma;
    if (lzma_lzma_preset(&lzma, number("preset", LZMA_PRESET_DEFAULT)) != 0) {
      fail(ErrorCode::metadata, "{} is not an LZMA preset", json["preset"].excerpt());
    }
    lzma.dict_size = number("dict_size", lzma.dict_size);
    lzma.lc = number("lc", lzma.lc);
    lzma.lp = number("lp", lzma.lp);
    lzma.pb = number("pb", lzma.pb);
    return {.id = id, .options = &lzma};
  }

  std::optional<std::size_t> run(ConstBytes encoded, Bytes room) const {
    lzma_stream stream = LZMA_STREAM_INIT;
    const std::unique_ptr<lzma_stream, decltype(&lzma_end)> owner(&stream, lzma_end);
    lzma_ret result = raw_ ? lzma_raw_decoder(&stream, filters_.data())
                           : lzma_auto_decoder(&stream, kMemoryLimit, LZMA_CONCATENATED);
    stream.next_in = encoded.data();
    stream.avail_in = encoded.size();
    stream.next_out = room.data();
    stream.avail_out = room.size();
    while (result == LZMA_OK) result = lzma_code(&stream, LZMA_FINISH);
    if (result == LZMA_STREAM_END) return stream.total_out;
    if (result == LZMA_MEM_ERROR) throw std::bad_alloc();
    if (result != LZMA_BUF_ERROR) {
      fail_corrupt("the lzma data is damaged (liblzma returned {})", static_cast<int>(result));
    }
    if (stream.avail_in == 0 && stream.avail_out > 0) fail_corrupt("the lzma data is truncated");
    return std::nullopt;
  }

  bool raw_;
  std::array<Options, LZMA_FILTERS_MAX> options_;
  /// Points into `options_`.
  std::array<lzma_filter, LZMA_FILTERS_MAX + 1> filters_{};
};

}  // namespace

std::unique_ptr<Codec> make_lzma(const Json& configuration, Stage&) {
  return std::make_unique<Lzma>(configuration);
}

}  // namespace zj
