#include "store/zip/zip_directory.hpp"

#include <algorithm>
#include <string_view>

#include "base/error.hpp"
#include "base/text.hpp"

namespace zj {
namespace {

constexpr std::uint32_t kLocalHeader = 0x04034b50;
constexpr std::uint32_t kCentralHeader = 0x02014b50;
constexpr std::uint32_t kEnd = 0x06054b50;
constexpr std::uint32_t kEnd64 = 0x06064b50;
constexpr std::uint32_t kLocator64 = 0x07064b50;
constexpr std::uint64_t kCentralHeaderSize = 46;
constexpr std::uint64_t kEndSize = 22;
constexpr std::uint64_t kEnd64Size = 56;
constexpr std::uint64_t kLocator64Size = 20;
constexpr std::uint64_t kMostDirectoryBytes = 4096 * kMiB;

[[noreturn]] void fail_damaged(const char* cause) {
  fail(ErrorCode::store, "the zip file is damaged: {}", cause);
}

ConstBytes part(ConstBytes bytes, std::uint64_t offset, std::uint64_t size) {
  if (offset > bytes.size() || size > bytes.size() - offset) fail_damaged("a record is cut short");
  return bytes.subspan(offset, size);
}

std::uint64_t number(ConstBytes bytes, std::uint64_t offset, std::uint64_t size) {
  return load_le<std::uint64_t>(part(bytes, offset, size).data(), size);
}

std::string from_code_page_437(std::string_view text) {
  constexpr std::u32string_view kUpper =
      U"ÇüéâäàåçêëèïîìÄÅÉæÆôöòûùÿÖÜ¢£¥₧ƒáíóúñÑªº¿⌐¬½¼¡«»░▒▓│┤╡╢╖╕╣║╗╝╜╛┐"
      U"└┴┬├─┼╞╟╚╔╩╦╠═╬╧╨╤╥╙╘╒╓╫╪┘┌█▄▌▐▀αßΓπΣσµτΦΘΩδ∞φε∩≡±≥≤⌠⌡÷≈°∙·√ⁿ²■\u00a0";
  static_assert(kUpper.size() == 128);
  std::u32string units;
  for (const unsigned char c : text) units += c < 128 ? c : kUpper[c - 128];
  return from_utf32({reinterpret_cast<const std::uint8_t*>(units.data()), units.size() * 4});
}

/// Many tools store UTF-8 without saying so, and some on Windows store backslashes.
std::string clean_name(std::string_view stored) {
  std::string name = is_utf8(stored) ? std::string(stored) : from_code_page_437(stored);
  std::ranges::replace(name, '\\', '/');
  std::size_t start = 0;
  while (name[start] == '/' || name.compare(start, 2, "./") == 0) ++start;
  return name.erase(0, start);
}

void read_extra_fields(ConstBytes extra, ZipEntry& entry) {
  constexpr std::uint64_t kZip64 = 0x0001;
  constexpr std::uint64_t kUnicodePath = 0x7075;
  // Tools that align entries leave padding that is no field.
  while (extra.size() >= 4 && number(extra, 2, 2) <= extra.size() - 4) {
    const std::uint64_t id = number(extra, 0, 2);
    const ConstBytes field = extra.subspan(4, number(extra, 2, 2));
    extra = extra.subspan(4 + field.size());
    if (id == kUnicodePath && field.size() > 5) entry.name = clean_name(as_text(field.subspan(5)));
    if (id != kZip64) continue;
    std::uint64_t at = 0;
    for (std::uint64_t* value : {&entry.size, &entry.stored_size, &entry.header_offset}) {
      if (*value != UINT32_MAX) continue;
      *value = number(field, at, 8);
      at += 8;
    }
  }
}

/// The directory lies at `start`. `shift` bytes precede an archive that extracts itself.
std::vector<ZipEntry> parse_entries(ConstBytes directory, std::uint64_t start,
                                    std::uint64_t shift) {
  constexpr std::uint64_t kUnix = 3;
  constexpr std::uint64_t kLinkType = 0xA;
  std::vector<ZipEntry> entries;
  std::vector<std::uint64_t> records{start};
  // The count of entries is not used, since some tools let it wrap at 65536.
  while (!directory.empty()) {
    const ConstBytes header = part(directory, 0, kCentralHeaderSize);
    if (number(header, 0, 4) != kCentralHeader) fail_damaged("its directory holds something else");
    const ConstBytes name = part(directory, kCentralHeaderSize, number(header, 28, 2));
    const ConstBytes extra =
        part(directory, kCentralHeaderSize + name.size(), number(header, 30, 2));
    ZipEntry entry{.name = clean_name(as_text(name)),
                   .header_offset = number(header, 42, 4),
                   .stored_size = number(header, 20, 4),
                   .size = number(header, 24, 4),
                   .crc = static_cast<std::uint32_t>(number(header, 16, 4)),
                   .method = static_cast<std::uint16_t>(number(header, 10, 2)),
                   .encrypted = (number(header, 8, 2) & 1) != 0,
                   .link = header[5] == kUnix && number(header, 38, 4) >> 28 == kLinkType};
    read_extra_fields(extra, entry);
    entry.header_offset += shift;
    records.push_back(std::min(entry.header_offset, start));
    if (!entry.name.empty() && entry.name.back() != '/') entries.push_back(std::move(entry));
    const std::uint64_t length =
        kCentralHeaderSize + name.size() + extra.size() + number(header, 32, 2);
    directory = directory.subspan(part(directory, 0, length).size());
  }
  std::ranges::sort(records);
  for (ZipEntry& entry : entries) {
    if (entry.header_offset >= start) fail_damaged("an entry lies outside it");
    entry.limit = *std::ranges::upper_bound(records, entry.header_offset);
  }
  // zarr-python changes a key by appending another entry.
  std::ranges::reverse(entries);
  std::ranges::stable_sort(entries, {}, &ZipEntry::name);
  entries.erase(std::ranges::unique(entries, {}, &ZipEntry::name).begin(), entries.end());
  return entries;
}

/// A comment may hold the signature too, so a record whose comment ends the file goes first.
std::optional<std::uint64_t> find_end(ConstBytes tail) {
  std::optional<std::uint64_t> last;
  for (std::uint64_t end = tail.size(); end >= kEndSize; --end) {
    const std::uint64_t at = end - kEndSize;
    if (tail[at] != 'P' || number(tail, at, 4) != kEnd) continue;
    if (end + number(tail, at + 20, 2) == tail.size()) return at;
    if (!last) last = at;
  }
  return last;
}

}  // namespace

std::optional<std::vector<ZipEntry>> read_zip_directory(std::uint64_t size, const ZipReader& read) {
  const std::uint64_t tail_start = size - std::min(size, kZipTailSize);
  const auto tail = read({.offset = tail_start, .size = size - tail_start});
  const auto found = find_end(tail);
  if (!found) return std::nullopt;

  std::uint64_t directory_end = tail_start + *found;
  std::uint64_t disk = number(tail, *found + 4, 2);
  ByteRange directory{.offset = number(tail, *found + 16, 4), .size = number(tail, *found + 12, 4)};
  if (constexpr std::uint64_t kBoth = kEnd64Size + kLocator64Size; directory_end >= kBoth) {
    const auto records = read({.offset = directory_end - kBoth, .size = kBoth});
    if (number(records, kEnd64Size, 4) == kLocator64) {
      if (number(records, 0, 4) != kEnd64) fail_damaged("its zip64 record is missing");
      directory_end -= kBoth;
      disk = number(records, 16, 4);
      directory = {.offset = number(records, 48, 8), .size = number(records, 40, 8)};
    }
  }
  if (disk != 0) fail(ErrorCode::unsupported, "the zip file is split into several files");
  if (directory.size > directory_end || directory.offset > directory_end - directory.size) {
    fail_damaged("its directory lies outside it");
  }
  if (directory.size > kMostDirectoryBytes) {
    fail(ErrorCode::unsupported, "the zip file's directory has {} bytes; the limit is {}",
         directory.size, kMostDirectoryBytes);
  }
  const std::uint64_t shift = directory_end - directory.end();
  directory.offset += shift;
  return parse_entries(read(directory), directory.offset, shift);
}

std::uint64_t zip_header_length(ConstBytes header) {
  if (number(header, 0, 4) != kLocalHeader) fail_damaged("the entry is not where it should be");
  return kZipHeaderSize + number(header, 26, 2) + number(header, 28, 2);
}

}  // namespace zj
