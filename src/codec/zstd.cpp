// `zstd`: any number of frames, with or without content sizes and checksums.
#include <zstd.h>
#include <zstd_errors.h>

#include <new>

#include "base/error.hpp"
#include "codec/registry.hpp"

namespace zj {
namespace {

ZSTD_DCtx* thread_context() {
  thread_local std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(nullptr, ZSTD_freeDCtx);
  if (!context) context.reset(ZSTD_createDCtx());
  if (!context) throw std::bad_alloc();
  return context.get();
}

class Zstd final : public CompressingCodec {
 public:
  LayoutRole role() const override { return {.compressor = Compressor::zstd}; }

  ConstBytes decode(ConstBytes encoded, Output& out) const override {
    const std::uint64_t stated = ZSTD_getFrameContentSize(encoded.data(), encoded.size());
    const std::uint64_t guess = stated < ZSTD_CONTENTSIZE_ERROR ? stated : 4 * encoded.size();
    return out.fill(guess, "zstd", [&](Bytes room) -> std::optional<std::size_t> {
      const std::size_t size = ZSTD_decompressDCtx(thread_context(), room.data(), room.size(),
                                                   encoded.data(), encoded.size());
      if (ZSTD_getErrorCode(size) == ZSTD_error_dstSize_tooSmall) return std::nullopt;
      if (ZSTD_isError(size) != 0) {
        fail_corrupt("the zstd data is damaged or truncated: {}", ZSTD_getErrorName(size));
      }
      return size;
    });
  }
};

}  // namespace

std::unique_ptr<Codec> make_zstd(const Json&, Stage&) { return std::make_unique<Zstd>(); }

}  // namespace zj
