// The records of a zip file, as PKWARE's APPNOTE.TXT defines them. libzip does not tell where an
// entry's bytes lie, which reading by ranges needs.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/types.hpp"

namespace zj {

struct ZipEntry {
  /// UTF-8, with '/' between its segments and none before them.
  std::string name;
  std::uint64_t header_offset = 0;
  /// Where the next record begins.
  std::uint64_t limit = 0;
  std::uint64_t stored_size = 0;
  std::uint64_t size = 0;
  std::uint32_t crc = 0;
  /// 0 for an entry that is stored as it is.
  std::uint16_t method = 0;
  bool encrypted = false;
  bool link = false;
};

/// The end of central directory record lies within this many last bytes.
inline constexpr std::uint64_t kZipTailSize = 22 + 65535;
inline constexpr std::uint64_t kZipHeaderSize = 30;

using ZipReader = std::function<std::vector<std::uint8_t>(ByteRange)>;

/// The files, sorted by name; of several with one name, the last. Nothing if it is no zip file.
std::optional<std::vector<ZipEntry>> read_zip_directory(std::uint64_t size, const ZipReader& read);

/// How far an entry's data is from the start of its local header, which `header` begins with.
std::uint64_t zip_header_length(ConstBytes header);

/// Throws unless the entry is one that can be read.
void check_zip_entry(const ZipEntry& entry);
/// `into` has the entry's size. It verifies the checksum.
void decompress_zip_entry(const ZipEntry& entry, ConstBytes stored, Bytes into);
void verify_zip_entry(const ZipEntry& entry, ConstBytes bytes);

}  // namespace zj
