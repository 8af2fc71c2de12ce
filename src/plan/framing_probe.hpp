// The part of finding a unit's framing that reads its payload. Where the payload is on a GPU alone,
// a kernel runs it, and only the results come back.
#pragma once

#include <cstdint>

#include "codec/framing/blosc_frame.hpp"
#include "codec/framing/stream_frame.hpp"

namespace zj {

/// The frame at the start of `data`.
ZJ_HOST_DEVICE inline Frame parse_frame(Wrapper wrapper, const std::uint8_t* data,
                                        std::uint64_t size) {
  switch (wrapper) {
    case Wrapper::zstd:
      return parse_zstd_frame(data, size);
    case Wrapper::zlib:
      return parse_zlib_frame(data, size);
    case Wrapper::gzip:
      return parse_gzip_frame(data, size);
    case Wrapper::lz4:
      return parse_lz4_frame(data, size);
    case Wrapper::snappy:
      return parse_snappy_frame(data, size);
    case Wrapper::none:
      break;
  }
  return {.stream = {.offset = 0, .size = size}, .size = size};
}

struct ProbeResult {
  /// In the unit. Empty if a Blosc block's lengths point outside it.
  StreamSpan span;
  /// The first in `span`. It means nothing for a raw stream.
  Frame frame;
};

struct Probe {
  const std::uint8_t* data = nullptr;
  std::uint64_t size = 0;
  /// Receives `count` results.
  ProbeResult* results = nullptr;
  std::uint32_t count = 0;
  /// Whether the unit is a Blosc block of `count` streams. Otherwise it is one stream.
  bool block = false;
  Wrapper wrapper = Wrapper::none;
};

ZJ_HOST_DEVICE inline void run_probe(const Probe& probe) {
  StreamSpan spans[kMaxSplits] = {{.offset = 0, .size = probe.size}};  // NOLINT(*-avoid-c-arrays)
  const bool found = !probe.block || split_blosc_block(probe.data, probe.size, probe.count, spans);
  for (std::uint32_t i = 0; i < probe.count; ++i) {
    const StreamSpan span = found ? spans[i] : StreamSpan{};
    probe.results[i].span = span;
    probe.results[i].frame = parse_frame(probe.wrapper, probe.data + span.offset, span.size);
  }
}

}  // namespace zj
