// An input is a Blosc chunk. It is read whole by c-blosc, block by block, and by its framing.

#include <blosc.h>

#include <algorithm>

#include "chunks.hpp"

namespace zj::fuzz {
namespace {

void check_blosc_blocks(const BloscHeader& header, ConstBytes chunk,
                        const std::optional<Data>& whole) {
  const auto table =
      attempt({ErrorCode::corrupt_chunk}, [&] { return parse_blosc_table(header, chunk); });
  if (!table) return;
  require(table->size() == header.block_count(), "the table has every block");
  std::uint64_t stored_size = 0;
  Data joined;
  for (std::uint32_t i = 0; i < table->size(); ++i) {
    const ByteRange range = (*table)[i];
    require(range.offset >= header.table_end() && inside(range, header.stored_size),
            "a block lies behind the table");
    stored_size += range.size;
    // Alone in its memory, as it may be fetched.
    const ConstBytes part = chunk.subspan(range.offset, range.size);
    const Data stored(part.begin(), part.end());
    const auto values = attempt({ErrorCode::corrupt_chunk}, [&] {
      Data block(header.size_of(i));
      decode_blosc_block(header, stored, block);
      return block;
    });
    check_block_framing(header, stored, header.size_of(i), values);
    if (values) joined.insert(joined.end(), values->begin(), values->end());
  }
  require(stored_size <= header.stored_size - header.table_end(), "blocks do not overlap");
  require(joined.size() < header.decoded_size || joined == whole,
          "the blocks give what c-blosc makes of the chunk");
}

bool run_blosc(ConstBytes chunk) {
  static const CodecChain chain = chain_of(R"("bytes", "blosc")", {1});
  const auto header =
      attempt({ErrorCode::corrupt_chunk}, [&] { return parse_blosc_header(chunk, chunk.size()); });
  if (!header) return false;
  std::array<std::uint8_t, kBloscHeaderSize> written{};
  write_blosc_header(*header, written.data());
  require(std::ranges::equal(written, chunk.first(written.size())), "the header is kept whole");
  // No array has chunks of no bytes, so these are read as chunks of the wrong size.
  const std::size_t size = std::clamp<std::uint64_t>(header->decoded_size, 1, kLargestDecoded);
  const auto whole = decode_both_ways(chain, chunk, size);
  if (size == header->decoded_size && !header->memcpyed())
    check_blosc_blocks(*header, chunk, whole);
  return whole.has_value();
}

std::vector<Data> blosc_seeds() {
  std::vector<Data> seeds;
  Data values = sample_values(1100);
  for (const char* name : {"blosclz", "lz4", "snappy", "zlib", "zstd"}) {
    for (const int shuffle : {0, 1, 2}) {
      // c-blosc's chunks have one block, or none at level 0. This library's have several.
      Data& chunk = seeds.emplace_back(values.size() + BLOSC_MAX_OVERHEAD);
      chunk.resize(blosc_compress_ctx(shuffle * 4, shuffle, 4, values.size(), values.data(),
                                      chunk.data(), chunk.size(), name, 0, 1));
      const CodecChain chain = chain_of(formatted(R"("bytes", {{"name": "blosc", "configuration":
                       {{"cname": "{}", "shuffle": {}, "typesize": 2, "blocksize": 256}}}})",
                                                  name, shuffle),
                                        {1});
      const Encoded own = chain.encode(values, {});
      seeds.emplace_back(own.bytes.begin(), own.bytes.end());
    }
  }
  return seeds;
}

std::vector<std::string> blosc_words() {
  return number_words(4, {0, 1, kBloscHeaderSize, kBloscHeaderSize + 4, 128, 256, 1024,
                          BLOSC_MAX_BUFFERSIZE, INT32_MAX, UINT32_MAX});
}

}  // namespace

Target blosc_target() { return {"blosc", run_blosc, blosc_seeds, blosc_words}; }

}  // namespace zj::fuzz
