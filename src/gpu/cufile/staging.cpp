#include "gpu/cufile/staging.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <utility>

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
      throw system_error(formatted("cannot read at offset {}", offset + done), number);
    }
    if (result == 0) break;
    done += static_cast<std::size_t>(result);
  }
  return done;
}

void write_from(int descriptor, ConstBytes from, std::uint64_t offset) {
  if (const int number = write_all(descriptor, offset, from); number != 0) {
    throw system_error(formatted("cannot write at offset {}", offset), number);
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

PinnedCopier::PinnedCopier(void* context) : context_(context) {}

void PinnedCopier::Piece::copy(void* to, const void* from, std::size_t size) {
  check_cuda(cuda().copy(to, from, size, stream), "copy between the host and the GPU");
  crossing = true;
}

void PinnedCopier::Piece::wait() {
  if (std::exchange(crossing, false)) check_cuda(cuda().wait_for_stream(stream), "finish a copy");
}

PinnedCopier::Piece& PinnedCopier::next(std::size_t size) {
  constexpr std::size_t kLeast = 1 << 20;
  constexpr std::size_t kMost = 4 << 20;
  Piece& piece = pieces_.at(turn_++ % pieces_.size());
  piece.wait();
  const std::size_t room = std::bit_ceil(std::clamp(size, kLeast, kMost));
  if (piece.memory.size() < room) piece.memory = {allocate_pinned(context_, room), room};
  return piece;
}

std::size_t PinnedCopier::read(int descriptor, Bytes to, std::uint64_t offset) {
  std::size_t done = 0;
  while (done < to.size()) {
    Piece& piece = next(to.size() - done);
    const Bytes room = piece.memory.first(std::min(piece.memory.size(), to.size() - done));
    const std::size_t size = read_into(descriptor, room, offset + done);
    if (size > 0) piece.copy(to.data() + done, room.data(), size);
    done += size;
    if (size < room.size()) break;
  }
  return done;
}

void PinnedCopier::write(int descriptor, ConstBytes from, std::uint64_t offset) {
  while (!from.empty()) {
    Piece& piece = next(from.size());
    const std::size_t size = std::min(piece.memory.size(), from.size());
    piece.copy(piece.memory.data(), from.data(), size);
    piece.wait();
    write_from(descriptor, piece.memory.first(size), offset);
    from = from.subspan(size);
    offset += size;
  }
}

void PinnedCopier::finish() {
  for (Piece& piece : pieces_) piece.wait();
}

}  // namespace zj::cufile
