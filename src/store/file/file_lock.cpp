#include "store/file/file_lock.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <sys/file.h>

#include <algorithm>
#include <chrono>
#include <mutex>
#include <thread>
#include <vector>

#include "base/interrupt.hpp"
#include "base/per_process.hpp"

namespace zj {
namespace {

/// The locks of this process, under `process_mutex`.
struct Locks {
  std::vector<int> descriptors;
  std::vector<FileId> without_flock;
};

/// The last `Locks` that got a descriptor, which may be a parent's.
constinit Locks* holding_locks = nullptr;

// A flock lasts while any copy of its descriptor is open, so a child closes its copies: otherwise
// it would keep the lock of a parent that was killed.
[[maybe_unused, gnu::constructor]] void close_locks_at_fork() {
  ::pthread_atfork(nullptr, nullptr, [] {
    if (const Locks* parents = std::exchange(holding_locks, nullptr)) {
      for (const int number : parents->descriptors) ::close(number);
    }
  });
}

bool is_gone(int number) { return number == ENOENT || number == ESTALE; }

/// A signal ends the wait, which gives the caller a chance to interrupt it.
bool take_flock(int descriptor) {
  while (::flock(descriptor, LOCK_EX) != 0) {
    if (errno != EINTR) return false;
    check_interrupt();
  }
  return true;
}

}  // namespace

std::unique_ptr<FileLock> FileLock::open(const std::string& path, int access) {
  auto& all = per_process<Locks>();
  while (true) {
    const unsigned forks = fork_count();
    Descriptor descriptor(
        uninterrupted([&] { return ::open(path.c_str(), access | O_CLOEXEC | O_NONBLOCK); }));
    struct stat info{};
    if (!descriptor || ::fstat(descriptor.get(), &info) != 0) {
      if (is_gone(errno)) return nullptr;
      throw system_error("cannot open it to lock it", errno);
    }
    const std::scoped_lock guard(process_mutex());
    if (forks != fork_count()) continue;  // a child may have a copy that it does not know of
    holding_locks = &all;
    all.descriptors.reserve(all.descriptors.size() + 1);
    std::unique_ptr<FileLock> lock(new FileLock(std::move(descriptor), FileId(info)));
    all.descriptors.push_back(lock->descriptor_.get());
    return lock;
  }
}

std::unique_ptr<FileLock> FileLock::acquire(const std::string& path) {
  int access = O_RDONLY;
  while (auto lock = open(path, access)) {
    if (!take_flock(lock->descriptor_.get())) {
      // NFS locks a file only if it is open for writing.
      if (errno == EBADF && access == O_RDONLY && ::access(path.c_str(), W_OK) == 0 &&
          ::access((path + "/.").c_str(), F_OK) != 0) {
        access = O_RDWR;
        continue;
      }
      lock->wait_in_process();
    }
    struct stat info{};
    if (::stat(path.c_str(), &info) == 0) {
      if (FileId(info) == lock->file_) return lock;
    } else if (!is_gone(errno)) {
      throw system_error("cannot inspect it", errno);
    }
  }
  return nullptr;
}

std::unique_ptr<FileLock> FileLock::acquire_naming() {
  const struct stat no_file{};
  std::unique_ptr<FileLock> lock(new FileLock(Descriptor(), FileId(no_file)));
  lock->wait_in_process();
  return lock;
}

void FileLock::wait_in_process() {
  auto& all = per_process<Locks>();
  // It polls because a condition variable would not survive a fork.
  for (std::unique_lock guard(process_mutex());; guard.lock()) {
    if (std::ranges::find(all.without_flock, file_) == all.without_flock.end()) {
      all.without_flock.push_back(file_);
      in_process_ = true;
      return;
    }
    guard.unlock();
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

FileLock::~FileLock() {
  if (!in_process_) ::flock(descriptor_.get(), LOCK_UN);
  auto& all = per_process<Locks>();
  const std::scoped_lock guard(process_mutex());
  std::erase(all.descriptors, descriptor_.get());
  if (in_process_) std::erase(all.without_flock, file_);
}

}  // namespace zj
