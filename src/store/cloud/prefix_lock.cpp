#include "store/cloud/prefix_lock.hpp"

#include <algorithm>
#include <condition_variable>
#include <random>
#include <thread>
#include <utility>

#include "base/interrupt.hpp"
#include "base/text.hpp"
#include "store/http/held_locks.hpp"

namespace zj {
namespace {

using namespace std::chrono_literals;

constexpr auto kHeartbeat = 4s;
constexpr auto kStale = 20s;
/// How long a holder counts on its lock. The margin lets a request that leaves in time arrive
/// before another writer may take over.
constexpr auto kLease = kStale - kHeartbeat;
constexpr auto kLongestPause = 500ms;

class PrefixLock final : public StoreLock {
 public:
  PrefixLock(std::shared_ptr<Client> client, std::shared_ptr<const Cloud> cloud,
             const std::string& prefix)
      : client_(std::move(client)),
        cloud_(std::move(cloud)),
        key_((prefix.empty() ? "" : prefix + '/').append(kLockName)) {
    std::random_device random;
    owner_ = formatted("{:08x}{:08x}{:08x} ", random(), random(), random());
    acquire();
    std::string folder = client_->place_of(key_);
    folder.resize(folder.rfind('/') + 1);
    lease_ = HeldLocks::instance().add(folder, claimed_at_ + kLease);
    renewer_ = std::jthread([this](const std::stop_token& stop) { renew(stop); });
  }

  // If this fails, the lock goes stale.
  ~PrefixLock() override {
    renewer_ = {};
    if (tag_.empty()) return;
    // Another writer may have it by now, whose lock such a server would erase.
    if (!writer_.erases_conditionally() && Clock::now() > lease_->until.load()) return;
    Call call{
        .method = "DELETE", .key = key_, .headers = writer_.condition(tag_), .maintenance = true};
    const int status = client_->send(call).get().status;
    call.headers.clear();
    if (status == 400 || status == 501) client_->send(call).wait();
    // A writer that may not delete leaves it empty, which means free.
    if (status == 403) std::ignore = put("", writer_.condition(tag_));
  }

 private:
  [[nodiscard]] Response put(const std::string& text, Headers conditions) {
    Call call = writer_.put({.key = key_,
                             .body = bytes_of(text),
                             .content_type = "text/plain",
                             .conditions = std::move(conditions)});
    call.maintenance = true;
    return client_->send(std::move(call)).get();
  }

  /// Returns false if the conditions fail.
  bool claim(Headers conditions) {
    claimed_at_ = Clock::now();
    const Response response = put(owner_ + std::to_string(++claims_), std::move(conditions));
    if (!response.ok() && !writer_.is_conflict(response)) throw client_->refusal(response);
    if (response.ok()) tag_ = cloud_->revision(response);
    return response.ok();
  }

  /// Returns whether it is ours, as after a write whose answer was lost.
  bool inspect(Response& held) {
    held = client_->send({.key = key_, .maintenance = true}).get();
    if (!held.ok() && !held.absent) throw client_->refusal(held);
    const bool ours = held.ok() && held.body.starts_with(owner_);
    tag_ = ours ? cloud_->revision(held) : "";
    return ours;
  }

  void acquire() {
    if (claim(writer_.condition(std::nullopt))) return;
    std::string seen;
    auto since = Clock::now();
    Response held;
    for (auto pause = 5ms; !inspect(held); pause = std::min(2 * pause, kLongestPause)) {
      const std::string tag(held.ok() ? cloud_->revision(held) : "");
      if (std::exchange(seen, tag) != tag) since = Clock::now();
      const auto still = Clock::now() - since;
      if (!held.ok() ? claim(writer_.condition(std::nullopt))
                     : (held.body.empty() || still > kStale) && claim(writer_.condition(tag))) {
        return;
      }
      if (still > 2 * kStale) {
        fail(ErrorCode::store,
             "cannot take the lock {}: the server's conditional writes do not "
             "work; to go without, set conditional_writes to false",
             kLockName);
      }
      std::this_thread::sleep_for(pause);
      check_interrupt();
    }
  }

  void renew(const std::stop_token& stop) {
    std::mutex mutex;
    std::condition_variable_any never;
    std::unique_lock lock(mutex);
    while (!tag_.empty() &&
           !never.wait_for(lock, stop, kHeartbeat, [&] { return stop.stop_requested(); })) {
      try {
        if (claim(writer_.condition(tag_))) {
          lease_->until = claimed_at_ + kLease;
        } else if (Response held; !inspect(held)) {
          lease_->lost = true;
        }
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the next renewal may get through
      }
    }
  }

  std::shared_ptr<Client> client_;
  std::shared_ptr<const Cloud> cloud_;
  const CloudWriter& writer_ = cloud_->writer();
  std::string key_;
  std::string owner_;
  std::uint64_t claims_ = 0;
  /// The revision that it has last written; empty if it does not hold the lock.
  std::string tag_;
  Clock::time_point claimed_at_;
  std::shared_ptr<HeldLocks::Held> lease_;
  std::jthread renewer_;
};

}  // namespace

std::unique_ptr<StoreLock> lock_prefix(std::shared_ptr<Client> client,
                                       std::shared_ptr<const Cloud> cloud,
                                       const std::string& prefix) {
  return std::make_unique<PrefixLock>(std::move(client), std::move(cloud), prefix);
}

}  // namespace zj
