#include "cufile/staging.hpp"

#include <algorithm>
#include <cstdlib>

#include "store/posix.hpp"

namespace zj::cufile {

std::size_t read_into(int descriptor, Bytes to, std::uint64_t offset) {
  std::size_t done = 0;
  while (done < to.size()) {
    const ssize_t result = uninterrupted([&] {
      return ::pread(descriptor, to.data() + done, to.size() - done,
                     static_cast<off_t>(offset + done));
    });
    if (const int number = errno; result < 0) {
      throw system_error(std::format("cannot read at offset {}", offset + done), number);
    }
    if (result == 0) break;
    done += static_cast<std::size_t>(result);
  }
  return done;
}

void write_from(int descriptor, ConstBytes from, std::uint64_t offset) {
  while (!from.empty()) {
    const ssize_t result = uninterrupted(
        [&] { return ::pwrite(descriptor, from.data(), from.size(), static_cast<off_t>(offset)); });
    if (const int number = result == 0 ? ENOSPC : errno; result <= 0) {
      throw system_error(std::format("cannot write at offset {}", offset), number);
    }
    from = from.subspan(static_cast<std::size_t>(result));
    offset += static_cast<std::size_t>(result);
  }
}

std::uint8_t* allocate_pinned(void* context, std::size_t size) {
  const ContextScope scope(context);
  void* memory = nullptr;
  check_cuda(cuda().allocate_pinned(&memory, size), "pin host memory");
  // Registered after CUDA's own handlers, so that copies stop before those run.
  [[maybe_unused]] static const int registered = std::atexit([] { end_activities(); });
  return static_cast<std::uint8_t*>(memory);
}

Lane::Lane(void* context)
    : copied_{Event(context, false), Event(context, false)},
      ring_(allocate_pinned(context, copied_.size() * kPiece)),
      stream_(create_stream()) {}

std::size_t Lane::read(int descriptor, Bytes to, std::uint64_t offset) {
  std::size_t done = 0;
  while (done < to.size()) {
    const std::size_t slot = turn_++ % copied_.size();
    const Bytes piece(ring_ + slot * kPiece, std::min(kPiece, to.size() - done));
    copied_.at(slot).wait();
    const std::size_t size = read_into(descriptor, piece, offset + done);
    if (size == 0) break;
    check_cuda(cuda().copy(to.data() + done, piece.data(), size, stream_), "copy to the GPU");
    copied_.at(slot).record(stream_);
    done += size;
    if (size < piece.size()) break;
  }
  return done;
}

void Lane::write(int descriptor, ConstBytes from, std::uint64_t offset) {
  for (std::size_t done = 0; done < from.size(); done += kPiece) {
    const std::size_t size = std::min(kPiece, from.size() - done);
    check_cuda(cuda().copy(ring_, from.data() + done, size, stream_), "copy from the GPU");
    finish();
    write_from(descriptor, {ring_, size}, offset + done);
  }
}

void Lane::finish() const { check_cuda(cuda().wait_for_stream(stream_), "finish a copy"); }

}  // namespace zj::cufile
