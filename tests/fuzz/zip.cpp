// An input is a zip file. Its directory is read, and then each entry.

#include <algorithm>

#include "../decoders/reference.hpp"
#include "base/text.hpp"
#include "store/zip/zip_directory.hpp"
#include "target.hpp"

#define ZLIB_CONST
#include <zlib.h>

namespace zj::fuzz {
namespace {

bool read_zip_entry(const ZipEntry& entry, ConstBytes file) {
  const ConstBytes record = file.first(entry.limit).subspan(entry.header_offset);
  const auto read = [&] {
    check_zip_entry(entry);
    const ByteRange data{.offset = zip_header_length(record), .size = entry.stored_size};
    if (!inside(data, record.size()) || entry.size > kLargestDecoded) return false;
    const ConstBytes stored = record.subspan(data.offset, data.size);
    Data values(stored.begin(), stored.end());
    values.resize(entry.size);
    if (entry.method == 0) verify_zip_entry(entry, values);
    if (entry.method != 0) decompress_zip_entry(entry, stored, values);
    require(crc32_z(0, values.data(), values.size()) == entry.crc, "zlib finds the same checksum");
    return true;
  };
  return attempt({ErrorCode::store, ErrorCode::unsupported, ErrorCode::corrupt_chunk}, read) ==
         true;
}

bool run_zip(ConstBytes file) {
  const auto entries = attempt({ErrorCode::store, ErrorCode::unsupported}, [&] {
    return read_zip_directory(file.size(), [&](ByteRange range) {
      require(inside(range, file.size()), "reads stay in the file");
      const ConstBytes bytes = file.subspan(range.offset, range.size);
      return Data(bytes.begin(), bytes.end());
    });
  });
  if (!entries || !*entries) return false;
  bool all = true;
  for (std::string_view previous; const ZipEntry& entry : **entries) {
    require(std::exchange(previous, entry.name) < entry.name, "names are sorted and distinct");
    require(is_utf8(entry.name) && !entry.name.starts_with('/'), "a name is a relative key");
    require(entry.header_offset < entry.limit && entry.limit <= file.size(),
            "an entry lies in the file");
    all &= read_zip_entry(entry, file);
  }
  return all;
}

using ZipFields = std::initializer_list<std::pair<std::uint64_t, std::size_t>>;

void append_fields(Data& file, ZipFields fields) {
  for (const auto& [number, size] : fields) append_number(file, number, size);
}

/// A stored, a Deflate and a zstd entry, behind `lead` bytes that the offsets do not count.
Data make_zip(bool zip64, std::size_t lead) {
  const Data values = sample_values(80);
  const std::uint64_t crc = crc32_z(0, values.data(), values.size());
  const auto narrow = [&](std::uint64_t number) { return zip64 ? UINT32_MAX : number; };
  Data file;
  Data directory;
  for (const auto& [name, method] :
       {std::pair<std::string_view, int>{"zarr.json", 0}, {"./c/0", 8}, {"c\\\x82", 93}}) {
    const auto codec = method == 8 ? DeviceCodec::deflate : DeviceCodec::zstd;
    const Data stored = method == 0 ? values : test::reference_encode(codec, 6, values);
    append_fields(directory, {{0x02014b50, 4},
                              {0x0314, 2},
                              {20, 4},
                              {method, 6},
                              {crc, 4},
                              {narrow(stored.size()), 4},
                              {narrow(values.size()), 4},
                              {name.size(), 2},
                              {zip64 ? 28 : 0, 8},
                              {0, 4},
                              {narrow(file.size()), 4}});
    directory.insert(directory.end(), name.begin(), name.end());
    if (zip64) {
      append_fields(directory,
                    {{1, 2}, {24, 2}, {values.size(), 8}, {stored.size(), 8}, {file.size(), 8}});
    }
    append_fields(file, {{0x04034b50, 4},
                         {20, 4},
                         {method, 6},
                         {crc, 4},
                         {stored.size(), 4},
                         {values.size(), 4},
                         {name.size(), 4}});
    file.insert(file.end(), name.begin(), name.end());
    file.insert(file.end(), stored.begin(), stored.end());
  }
  const std::uint64_t start = file.size();
  file.insert(file.end(), directory.begin(), directory.end());
  if (zip64) {
    append_fields(file, {{0x06064b50, 4},
                         {44, 8},
                         {45, 4},
                         {0, 8},
                         {3, 8},
                         {3, 8},
                         {directory.size(), 8},
                         {start, 8},
                         {0x07064b50, 8},
                         {start + directory.size(), 8},
                         {1, 4}});
  }
  append_fields(
      file,
      {{0x06054b50, 8}, {3, 2}, {3, 2}, {narrow(directory.size()), 4}, {narrow(start), 4}, {0, 2}});
  file.insert(file.begin(), lead, '#');
  return file;
}

std::vector<Data> zip_seeds() {
  return {make_zip(false, 0), make_zip(true, 0), make_zip(false, 9)};
}

std::vector<std::string> zip_words() {
  auto words =
      number_words(4, {0x04034b50, 0x02014b50, 0x06054b50, 0x06064b50, 0x07064b50, UINT32_MAX});
  // The other methods, and the field for a Unicode path.
  for (auto& word : number_words(2, {12, 14, 0x7075})) words.push_back(word);
  return words;
}

}  // namespace

Target zip_target() { return {"zip", run_zip, zip_seeds, zip_words}; }

}  // namespace zj::fuzz
