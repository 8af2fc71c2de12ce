// The compression methods of zip entries.
#include <bzlib.h>
#include <libdeflate.h>
#include <lzma.h>
#include <zstd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>

#include "base/error.hpp"
#include "store/zip/zip_directory.hpp"

namespace zj {
namespace {

constexpr std::uint64_t kMostDecompressed = (4096 * kMiB) - 1;

// Each returns whether `stored` gave exactly the bytes of `into`.

bool inflate(ConstBytes stored, Bytes into) {
  const std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> state(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!state) throw std::bad_alloc();
  return libdeflate_deflate_decompress(state.get(), stored.data(), stored.size(), into.data(),
                                       into.size(), nullptr) == LIBDEFLATE_SUCCESS;
}

bool unbzip(ConstBytes stored, Bytes into) {
  auto size = static_cast<unsigned>(into.size());
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): it only reads them
  auto* source = const_cast<char*>(reinterpret_cast<const char*>(stored.data()));
  return BZ2_bzBuffToBuffDecompress(reinterpret_cast<char*>(into.data()), &size, source,
                                    static_cast<unsigned>(stored.size()), 0, 0) == BZ_OK &&
         size == into.size();
}

/// A version, the length of the properties, the five bytes of those, and a raw stream.
bool unlzma(ConstBytes stored, Bytes into) {
  constexpr std::size_t kHeader = 9;
  std::array<lzma_filter, 2> filters{{{.id = LZMA_FILTER_LZMA1}, {.id = LZMA_VLI_UNKNOWN}}};
  if (stored.size() < kHeader ||
      lzma_properties_decode(filters.data(), nullptr, &stored[4], 5) != LZMA_OK) {
    return false;
  }
  const std::unique_ptr<lzma_options_lzma, void (*)(void*)> options(
      static_cast<lzma_options_lzma*>(filters[0].options), std::free);
  options->dict_size = std::min<std::uint64_t>(options->dict_size, into.size());
  lzma_stream stream{.next_in = stored.data() + kHeader,
                     .avail_in = stored.size() - kHeader,
                     .next_out = into.data(),
                     .avail_out = into.size()};
  const std::unique_ptr<lzma_stream, void (*)(lzma_stream*)> ending(&stream, lzma_end);
  if (lzma_raw_decoder(&stream, filters.data()) != LZMA_OK) return false;
  const lzma_ret status = lzma_code(&stream, LZMA_RUN);
  return (status == LZMA_OK || status == LZMA_STREAM_END) && stream.avail_out == 0;
}

bool unzstd(ConstBytes stored, Bytes into) {
  return ZSTD_decompress(into.data(), into.size(), stored.data(), stored.size()) == into.size();
}

using Method = bool (*)(ConstBytes, Bytes);

Method method_of(const ZipEntry& entry) {
  switch (entry.method) {
    case 8:
      return inflate;
    case 12:
      return unbzip;
    case 14:
      return unlzma;
    case 93:
      return unzstd;
    default:
      fail(ErrorCode::unsupported,
           "the zip entry has compression method {}; zarrjet reads stored, deflate, bzip2, LZMA "
           "and zstd entries",
           entry.method);
  }
}

}  // namespace

void check_zip_entry(const ZipEntry& entry) {
  if (entry.encrypted) fail(ErrorCode::unsupported, "the zip entry is encrypted");
  if (entry.link) fail(ErrorCode::unsupported, "the zip entry is a symbolic link");
  if (entry.method == 0) {
    if (entry.size != entry.stored_size) fail_corrupt("the zip entry has two different sizes");
    return;
  }
  method_of(entry);
  if (std::max(entry.size, entry.stored_size) > kMostDecompressed) {
    fail(ErrorCode::unsupported, "the zip entry has {} bytes; the limit for a compressed one is {}",
         entry.size, kMostDecompressed);
  }
}

void decompress_zip_entry(const ZipEntry& entry, ConstBytes stored, Bytes into) {
  if (!into.empty() && !method_of(entry)(stored, into)) {
    fail_corrupt("the zip entry does not decompress to its {} bytes", into.size());
  }
  verify_zip_entry(entry, into);
}

void verify_zip_entry(const ZipEntry& entry, ConstBytes bytes) {
  if (const auto crc = libdeflate_crc32(0, bytes.data(), bytes.size()); crc != entry.crc) {
    fail_corrupt("the zip entry's CRC-32 is {:08x}, but its bytes give {:08x}", entry.crc, crc);
  }
}

}  // namespace zj
