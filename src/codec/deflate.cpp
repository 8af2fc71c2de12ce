// `gzip` (RFC 1952) and `zlib` (RFC 1950).
#include <libdeflate.h>

#include <new>

#include "base/error.hpp"
#include "codec/registry.hpp"

namespace zj {
namespace {

libdeflate_decompressor* thread_decompressor() {
  thread_local std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)>
      decompressor(nullptr, libdeflate_free_decompressor);
  if (!decompressor) decompressor.reset(libdeflate_alloc_decompressor());
  if (!decompressor) throw std::bad_alloc();
  return decompressor.get();
}

class Deflate final : public CompressingCodec {
 public:
  explicit Deflate(Compressor wrapper) : wrapper_(wrapper) {}

  LayoutRole role() const override { return {.compressor = wrapper_}; }

  ConstBytes decode(ConstBytes encoded, Output& out) const override {
    return out.fill(4 * encoded.size(), name(), [&](Bytes room) { return inflate(encoded, room); });
  }

 private:
  bool gzip() const { return wrapper_ == Compressor::gzip; }
  std::string_view name() const { return gzip() ? "gzip" : "zlib"; }

  // As in Python, gzip has any number of members, which zeros may follow, and whatever follows a
  // zlib stream is ignored.
  std::optional<std::size_t> inflate(ConstBytes rest, Bytes room) const {
    const auto decompress = gzip() ? libdeflate_gzip_decompress_ex : libdeflate_zlib_decompress_ex;
    std::size_t size = 0;
    do {
      std::size_t read = 0;
      std::size_t written = 0;
      const libdeflate_result result =
          decompress(thread_decompressor(), rest.data(), rest.size(), room.data() + size,
                     room.size() - size, &read, &written);
      if (result == LIBDEFLATE_INSUFFICIENT_SPACE) return std::nullopt;
      if (result != LIBDEFLATE_SUCCESS) {
        fail_corrupt("the {} data is damaged or truncated, or fails its checksum", name());
      }
      size += written;
      rest = rest.subspan(read);
      while (!rest.empty() && rest[0] == 0) rest = rest.subspan(1);
    } while (gzip() && !rest.empty());
    return size;
  }

  Compressor wrapper_;
};

}  // namespace

std::unique_ptr<Codec> make_gzip(const Json&, Stage&) {
  return std::make_unique<Deflate>(Compressor::gzip);
}

std::unique_ptr<Codec> make_zlib(const Json&, Stage&) {
  return std::make_unique<Deflate>(Compressor::zlib);
}

}  // namespace zj
