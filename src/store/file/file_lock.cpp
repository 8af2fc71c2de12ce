#include "store/file/file_lock.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <sys/file.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <mutex>
#include <thread>
#include <vector>

#include "base/interrupt.hpp"

namespace zj {
namespace {

/// The locks of this process. A flock lasts while any copy of its descriptor is open, so a child
/// closes its copies: otherwise it would keep the lock of a parent that was killed.
struct Locks {
  std::mutex mutex;
  std::vector<int> descriptors;
  std::vector<FileId> without_flock;
  std::atomic<unsigned> forks = 0;
};

Locks& locks() {
  // Never destroyed, since threads may still be writing while the process exits.
  static Locks* const all = [] {
    auto* made = new Locks;
    static Locks* const shared = made;
    ::pthread_atfork([] { shared->mutex.lock(); },
                     [] {
                       ++shared->forks;
                       shared->mutex.unlock();
                     },
                     [] {
                       for (const int number : shared->descriptors) ::close(number);
                       shared->descriptors.clear();
                       shared->without_flock.clear();
                       shared->mutex.unlock();
                     });
    return made;
  }();
  return *all;
}

// A fork must not find another thread half way through that initialisation.
[[maybe_unused, gnu::constructor]] void prepare_locks() { locks(); }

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
  Locks& all = locks();
  while (true) {
    const unsigned forks = all.forks;
    Descriptor descriptor(
        uninterrupted([&] { return ::open(path.c_str(), access | O_CLOEXEC | O_NONBLOCK); }));
    struct stat info{};
    if (!descriptor || ::fstat(descriptor.get(), &info) != 0) {
      if (is_gone(errno)) return nullptr;
      throw system_error("cannot open it to lock it", errno);
    }
    const std::scoped_lock guard(all.mutex);
    if (forks != all.forks) continue;  // a child may have a copy that it does not know of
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
  Locks& all = locks();
  // It polls because a condition variable would not survive a fork.
  for (std::unique_lock guard(all.mutex);; guard.lock()) {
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
  Locks& all = locks();
  const std::scoped_lock guard(all.mutex);
  std::erase(all.descriptors, descriptor_.get());
  if (in_process_) std::erase(all.without_flock, file_);
}

}  // namespace zj
