// An input is a chunk in nvCOMP's container.

#include <algorithm>

#include "../decoders/reference.hpp"
#include "chunks.hpp"
#include "codec/kvikio/nvcomp_container.hpp"

namespace zj::fuzz {
namespace {

bool run_container(ConstBytes chunk) {
  static const CodecChain chain = chain_of(R"("bytes", "nvcomp_LZ4")", {1});
  const auto container =
      attempt({ErrorCode::corrupt_chunk}, [&] { return parse_nvcomp_container(chunk); });
  if (!container) return false;
  std::uint64_t end = 0;
  for (std::size_t i = 0; i < container->streams.size(); ++i) {
    const ByteRange piece = container->piece(i);
    require(inside(container->streams[i], chunk.size()), "a stream lies in the chunk");
    require(piece.offset == end && piece.size > 0, "pieces adjoin");
    end = piece.end();
  }
  require(end == container->decoded_size, "pieces cover the chunk");
  return decode_both_ways(chain, chunk, std::min(end, kLargestDecoded)).has_value();
}

Data make_container(DeviceCodec codec, std::size_t size, std::size_t piece_size) {
  const std::size_t count = ceil_div(size, piece_size);
  Data chunk(72 + (16 * count));
  const std::size_t payload = chunk.size();
  chunk[6] = codec == DeviceCodec::snappy ? 1 : 0;
  store_le(&chunk[16], size);
  store_le(&chunk[24], count);
  store_le(&chunk[48], piece_size);
  store_le(&chunk[56], payload, 4);
  for (std::size_t i = 0; i < count; ++i) {
    const Data stream = test::reference_encode(
        codec, 0,
        Data(std::min(piece_size, size - (i * piece_size)), static_cast<std::uint8_t>(i)));
    store_le(&chunk[72 + (8 * i)], chunk.size() - payload);
    store_le(&chunk[72 + (8 * (count + i))], stream.size());
    chunk.insert(chunk.end(), stream.begin(), stream.end());
  }
  return chunk;
}

std::vector<Data> container_seeds() {
  std::vector<Data> seeds;
  for (const DeviceCodec codec : {DeviceCodec::lz4, DeviceCodec::snappy}) {
    seeds.push_back(make_container(codec, 100, 64 * kKiB));
    seeds.push_back(make_container(codec, 100, 30));
    seeds.push_back(make_container(codec, 9000, 4 * kKiB));
  }
  return seeds;
}

std::vector<std::string> container_words() {
  return number_words(8, {0, 1, 72, 4 * kKiB, 64 * kKiB, UINT32_MAX, INT64_MAX, UINT64_MAX});
}

}  // namespace

Target container_target() { return {"container", run_container, container_seeds, container_words}; }

}  // namespace zj::fuzz
