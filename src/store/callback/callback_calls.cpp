#include "store/callback/callback_calls.hpp"

#include <chrono>
#include <map>
#include <thread>
#include <utility>

#include "base/interrupt.hpp"
#include "base/per_process.hpp"
#include "base/weak_cache.hpp"

namespace zj {
namespace {

constexpr std::chrono::milliseconds kPollInterval{20};

struct Shared {
  struct Watched {
    Unwanted unwanted;
    Callbacks::Reply reply;
  };

  std::mutex calls_mutex;
  std::map<std::uint64_t, Watched> watched;
  std::uint64_t calls = 0;
  bool polling = false;
};

void poll(Shared& all) {
  for (bool more = true; more;) {
    std::this_thread::sleep_for(kPollInterval);
    std::vector<Callbacks::Reply> abandoned;
    {
      const std::scoped_lock lock(all.calls_mutex);
      for (auto entry = all.watched.begin(); entry != all.watched.end();) {
        const bool unwanted = entry->second.unwanted();
        if (unwanted) abandoned.push_back(std::move(entry->second.reply));
        entry = unwanted ? all.watched.erase(entry) : std::next(entry);
      }
      more = all.polling = !all.watched.empty();
    }
    for (const auto& reply : abandoned)
      reply(Error(ErrorCode::cancelled, "the read was cancelled"));
  }
}

}  // namespace

Callbacks::Reply unless_unwanted(const Unwanted& unwanted, Callbacks::Reply reply) {
  if (!unwanted) return reply;
  auto& all = per_process<Shared>();
  const std::scoped_lock lock(all.calls_mutex);
  if (!all.polling) std::thread(poll, std::ref(all)).detach();
  all.polling = true;
  all.watched[++all.calls] = {.unwanted = unwanted, .reply = std::move(reply)};
  return [&all, call = all.calls](Callbacks::Answer answer) {
    std::unique_lock claiming(all.calls_mutex);
    const auto entry = all.watched.extract(call);
    claiming.unlock();
    if (entry) entry.mapped().reply(std::move(answer));
  };
}

std::shared_ptr<KeyState> KeyState::of(const std::string& name) {
  // A forked child must not find a lock that a thread of its parent holds.
  return WeakCache<KeyState>::insert(std::to_string(zj::generation()) + ' ' + name,
                                     std::make_shared<KeyState>());
}

class KeyState::Lock final : public StoreLock {
 public:
  explicit Lock(std::shared_ptr<KeyState> state) : state_(std::move(state)) {
    std::unique_lock lock(state_->mutex_);
    while (
        !state_->freed_.wait_for(lock, kInterruptInterval, [this] { return !state_->locked_; })) {
      lock.unlock();
      check_interrupt();
      lock.lock();
    }
    state_->locked_ = true;
  }

  ~Lock() override {
    const std::scoped_lock lock(state_->mutex_);
    state_->locked_ = false;
    state_->freed_.notify_one();
  }

 private:
  std::shared_ptr<KeyState> state_;
};

std::unique_ptr<StoreLock> KeyState::lock() { return std::make_unique<Lock>(shared_from_this()); }

}  // namespace zj
