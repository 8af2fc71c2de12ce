// What this folder knows of fork and exit.
#pragma once

#include <atomic>
#include <memory>

namespace zj::cufile {

/// Differs between a process and each child that it forks after the first call.
unsigned generation() noexcept;

/// The process's one `T`, which is never destroyed. A forked child gets a new one, because the
/// parent's may be locked or wait for threads that the child does not have.
template <class T>
T& per_process() {
  struct Slot {
    unsigned made_in = generation();
    Slot* parents = nullptr;
    T value{};
  };
  static std::atomic<Slot*> current;
  Slot* slot = current.load();
  if (slot != nullptr && slot->made_in == generation()) return slot->value;
  auto fresh = std::make_unique<Slot>();
  fresh->parents = slot;
  return current.compare_exchange_strong(slot, fresh.get()) ? fresh.release()->value : slot->value;
}

/// Surrounds calls into cuFile or CUDA, so that the process's exit waits for them.
class Activity {
 public:
  /// Throws `cancelled` once the process is exiting.
  Activity();
  Activity(const Activity&) = delete;
  Activity& operator=(const Activity&) = delete;
  ~Activity();
};

bool exiting() noexcept;
/// Refuses new activities, and returns whether the others ended within a few seconds.
bool end_activities() noexcept;

/// For destructors: runs `release` and drops its errors, unless the process is exiting or is a
/// child of the one that acquired the resource.
template <class Release>
void release_quietly(unsigned made_in, const Release& release) noexcept {
  if (made_in != generation()) return;
  try {
    const Activity activity;
    release();
  } catch (...) {  // NOLINT(bugprone-empty-catch): the system reclaims what is left
  }
}

}  // namespace zj::cufile
