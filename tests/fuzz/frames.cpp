// An input is a compressor, two bytes of decoded size, and a chunk: mostly zstd frames, or else
// one stream in the framing of gzip, zlib, LZ4 or Snappy.

#include <zstd.h>

#include "../decoders/reference.hpp"
#include "chunks.hpp"
#include "codec/framing/stream_frame.hpp"

namespace zj::fuzz {
namespace {

constexpr std::size_t kFramesPrefix = 3;
constexpr std::uint32_t kSkippableMagic = 0x184D2A50;

enum Framed : std::uint8_t { gzip, zlib, lz4, snappy, zstd };

/// Every later number is zstd too.
const CodecChain& framed_chain(std::uint8_t number) {
  static const std::array chains{
      chain_of(R"("bytes", "gzip")", {1}), chain_of(R"("bytes", "zlib")", {1}),
      chain_of(R"("bytes", "lz4")", {1}),
      chain_of(R"("bytes", {"name": "nvcomp_batch", "configuration": {"algorithm": "snappy"}})",
               {1}),
      chain_of(R"("bytes", "zstd")", {1})};
  return chains.at(std::min<std::uint8_t>(number, zstd));
}

void compare_with_libzstd(ConstBytes rest) {
  while (true) {
    const Frame frame = parse_zstd_frame(rest.data(), rest.size());
    if (frame.size == 0) return;
    require(frame.size <= rest.size(), "a frame ends inside the chunk");
    // libzstd also refuses windows that it could not allocate.
    const std::size_t size = ZSTD_findFrameCompressedSize(rest.data(), rest.size());
    if (ZSTD_isError(size) == 0) {
      require(frame.size == size, "a frame ends where libzstd says");
      const auto stated = ZSTD_getFrameContentSize(rest.data(), rest.size());
      require(stated == ZSTD_CONTENTSIZE_UNKNOWN || (frame.sized && frame.decoded_size == stated),
              "a frame has the size that libzstd reads");
    }
    rest = rest.subspan(frame.size);
  }
}

bool run_frames(ConstBytes input) {
  if (input.size() < kFramesPrefix) return false;
  const std::size_t size = 1 + load_le<std::size_t>(&input[1], 2);
  const ConstBytes chunk = input.subspan(kFramesPrefix);
  if (input[0] >= zstd) compare_with_libzstd(chunk);
  return decode_both_ways(framed_chain(input[0]), chunk, size).has_value();
}

Data frames_input(std::uint8_t compressor, std::size_t size, const std::vector<Data>& frames) {
  Data input{compressor};
  append_number(input, size - 1, 2);
  for (const Data& frame : frames) input.insert(input.end(), frame.begin(), frame.end());
  return input;
}

std::vector<Data> frames_seeds() {
  Data values = sample_values(300);
  const std::size_t size = values.size();
  std::vector<Data> seeds{
      frames_input(snappy, size, {test::reference_encode(DeviceCodec::snappy, 0, values)})};
  for (const Framed compressor : {gzip, zlib, lz4}) {
    const Encoded chunk = framed_chain(compressor).encode(values, {});
    seeds.push_back(frames_input(compressor, size, {{chunk.bytes.begin(), chunk.bytes.end()}}));
  }
  Data skippable;
  append_number(skippable, kSkippableMagic, 4);
  append_number(skippable, 1, 4);
  skippable.push_back(0);
  // The last settings are the options: with a checksum, without a size, and so on.
  const int settings = test::setting_count(DeviceCodec::zstd);
  for (int setting = settings - 7; setting < settings; ++setting) {
    const auto frame = [&](const Data& content) {
      return test::reference_encode(DeviceCodec::zstd, setting, content);
    };
    seeds.push_back(frames_input(zstd, size, {frame(values)}));
    seeds.push_back(frames_input(
        UINT8_MAX, size + 2005,
        {frame(Data(5, 1)), skippable, frame({}), frame(values), frame(Data(2000, 7))}));
  }
  return seeds;
}

std::vector<std::string> frames_words() {
  auto words = number_words(4, {ZSTD_MAGICNUMBER, kSkippableMagic, 0, UINT32_MAX});
  // Empty blocks of each type, last or not, and a gzip header.
  for (auto& word : number_words(3, {0, 1, 2, 3, 4, 5, 0x088B1F})) words.push_back(word);
  return words;
}

}  // namespace

Target frames_target() { return {"frames", run_frames, frames_seeds, frames_words}; }

}  // namespace zj::fuzz
