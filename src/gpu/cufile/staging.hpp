// Moves bytes between files and memory without cuFile.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "base/types.hpp"
#include "gpu/cufile/cuda_driver.hpp"

namespace zj::cufile {

/// Only the end of the file makes it short.
std::size_t read_into(int descriptor, Bytes to, std::uint64_t offset);
void write_from(int descriptor, ConstBytes from, std::uint64_t offset);

/// It is never freed, since that would synchronise the GPU.
std::uint8_t* allocate_pinned(void* context, std::size_t size);

/// A `T(context)` that nobody else is using. It is kept for the next borrower.
template <class T>
std::shared_ptr<T> borrow(void* context) {
  struct Idle {
    std::mutex mutex;
    std::map<std::uint64_t, std::vector<T*>> by_context;
  };
  auto& idle = per_process<Idle>();
  const std::uint64_t id = context_id(context);
  T* item = nullptr;
  {
    const std::scoped_lock lock(idle.mutex);
    if (auto& items = idle.by_context[id]; !items.empty()) {
      item = items.back();
      items.pop_back();
    }
  }
  return {item != nullptr ? item : new T(context), [&idle, id](T* returned) {
            const std::scoped_lock lock(idle.mutex);
            idle.by_context[id].push_back(returned);
          }};
}

/// One thread's way between files and a GPU: two pinned pieces, of which one is filled while the
/// other crosses the bus. Each has a stream, which spares an event for every copy. Its context must
/// be current.
class PinnedCopier {
 public:
  explicit PinnedCopier(void* context);

  /// The last bytes may still be on their way.
  std::size_t read(int descriptor, Bytes to, std::uint64_t offset);
  void write(int descriptor, ConstBytes from, std::uint64_t offset);
  /// Waits until the GPU's memory is left alone.
  void finish();

 private:
  struct Piece {
    void* stream = create_stream();
    Bytes memory;
    bool crossing = false;

    void copy(void* to, const void* from, std::size_t size);
    void wait();
  };

  /// An idle piece with room for `size` bytes, or for the most that a piece takes.
  Piece& next(std::size_t size);

  void* context_;
  std::array<Piece, 2> pieces_;
  std::size_t turn_ = 0;
};

}  // namespace zj::cufile
