#include "gpu/cufile/side_stream.hpp"

#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "gpu/cufile/calls.hpp"
#include "gpu/cufile/cuda_driver.hpp"
#include "gpu/cufile/library.hpp"

namespace zj::cufile {
namespace {

/// Zeroes the words that CUDA will give out next, which another user of cuFile, or an earlier
/// opening of its driver, may have left. It stops after a run of words that were zero already.
void clear_free_pinned_words() {
  constexpr std::size_t kRun = 256;
  constexpr std::size_t kMost = 16384;
  std::vector<std::unique_ptr<void, int (*)(void*)>> words;
  for (std::size_t run = 0; run < kRun && words.size() < kMost;) {
    void* word = nullptr;
    check_cuda(cuda().allocate_pinned(&word, sizeof(std::uint32_t)), "pin host memory");
    words.emplace_back(word, cuda().free_pinned);
    run = std::exchange(*static_cast<std::uint32_t*>(word), 0) == 0 ? run + 1 : 0;
  }
}

}  // namespace

SideStream::SideStream(void* context) : context_(context), stream_(create_stream()) {}

void SideStream::prepare() {
  const std::scoped_lock lock(mutex_);
  if (registered_in_ == driver_openings()) return;
  const auto call = needed(calls().register_stream, "stream calls", "1.7");
  clear_free_pinned_words();
  // An invalid value is cuFile's answer for a stream that it still knows.
  if (const abi::Status status = call(stream_, 0); status.code != abi::kInvalidValue) {
    check(status, "register a stream");
  }
  registered_in_ = driver_openings();
}

void SideStream::run_in_turn(void* stream, const std::function<void(void*)>& queue) {
  prepare();
  const Event before(context_, false);
  const Event after(context_, false);
  const std::scoped_lock lock(mutex_);
  before.record(stream);
  before.hold_up(stream_);
  try {
    queue(stream_);
    after.record(stream_);
    after.hold_up(stream);
  } catch (...) {
    cuda().wait_for_stream(stream_);  // for whatever was queued
    throw;
  }
}

}  // namespace zj::cufile
