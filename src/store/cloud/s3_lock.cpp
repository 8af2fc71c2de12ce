#include "store/cloud/s3_lock.hpp"

#include <algorithm>
#include <condition_variable>
#include <random>
#include <thread>
#include <utility>

#include "base/interrupt.hpp"
#include "base/text.hpp"
#include "store/cloud/s3_changes.hpp"

namespace zj {
namespace {

using namespace std::chrono_literals;

constexpr auto kHeartbeat = 4s;
constexpr auto kStale = 20s;
/// Less than that, so that a change which leaves in time also arrives in time.
constexpr auto kTenure = kStale - kHeartbeat;
constexpr auto kLongestPause = 500ms;

class Lock {
 public:
  Lock(std::shared_ptr<Client> client, const std::string& prefix)
      : client_(std::move(client)),
        folder_(prefix.empty() ? "" : prefix + '/'),
        key_(std::string(folder_).append(kLockName)) {
    std::random_device random;
    owner_ = formatted("{:08x}{:08x}{:08x} ", random(), random(), random());
    acquire();
    tenure_ = client_->tenures().begin(folder_, claimed_at_ + kTenure);
    heart_ = std::jthread([this](const std::stop_token& stop) { beat(stop); });
  }
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;

  // If this fails, the lock goes stale.
  ~Lock() {
    heart_ = {};
    if (tag_.empty()) return;
    Call call{.method = "DELETE", .key = key_, .headers = {{"if-match", tag_}}, .upkeep = true};
    const int status = client_->send(call).get().status;
    call.headers.clear();
    if (status == 400 || status == 501) client_->send(call).wait();
    // A writer that may not delete leaves it empty, which means free.
    if (status == 403) std::ignore = put("", {{"if-match", tag_}});
  }

 private:
  [[nodiscard]] Response put(const std::string& text, Headers conditions) {
    conditions["content-type"] = "text/plain";
    return client_
        ->send({.method = "PUT",
                .key = key_,
                .headers = std::move(conditions),
                .body = bytes_of(text),
                .upkeep = true})
        .get();
  }

  /// Returns false if the conditions fail.
  bool claim(Headers conditions) {
    claimed_at_ = Clock::now();
    const Response response = put(owner_ + std::to_string(++beats_), std::move(conditions));
    if (!response.ok() && !is_conflict(response)) throw client_->refusal(response);
    if (response.ok()) tag_ = response.header("etag");
    return response.ok();
  }

  /// Returns whether it is ours, as after a write whose answer was lost.
  bool inspect(Response& held) {
    held = client_->send({.key = key_, .upkeep = true}).get();
    if (!held.ok() && !is_absence(held)) throw client_->refusal(held);
    const bool ours = held.ok() && held.body.starts_with(owner_);
    tag_ = ours ? held.header("etag") : "";
    return ours;
  }

  void acquire() {
    if (claim({{"if-none-match", "*"}})) return;
    std::string seen;
    auto since = Clock::now();
    Response held;
    for (auto pause = 5ms; !inspect(held); pause = std::min(2 * pause, kLongestPause)) {
      const std::string tag(held.ok() ? held.header("etag") : "");
      if (std::exchange(seen, tag) != tag) since = Clock::now();
      const auto still = Clock::now() - since;
      if (!held.ok() ? claim({{"if-none-match", "*"}})
                     : (held.body.empty() || still > kStale) && claim({{"if-match", tag}})) {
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

  void beat(const std::stop_token& stop) {
    std::mutex mutex;
    std::condition_variable_any never;
    std::unique_lock lock(mutex);
    while (!tag_.empty() &&
           !never.wait_for(lock, stop, kHeartbeat, [&] { return stop.stop_requested(); })) {
      try {
        if (claim({{"if-match", tag_}})) {
          tenure_->until = claimed_at_ + kTenure;
        } else if (Response held; !inspect(held)) {
          tenure_->lost = true;
        }
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the next beat may get through
      }
    }
  }

  std::shared_ptr<Client> client_;
  std::string folder_;
  std::string key_;
  std::string owner_;
  std::uint64_t beats_ = 0;
  /// Of what it has last written; empty if it does not hold the lock.
  std::string tag_;
  Clock::time_point claimed_at_;
  std::shared_ptr<Tenures::Held> tenure_;
  std::jthread heart_;
};

}  // namespace

std::shared_ptr<void> lock_s3_prefix(const std::shared_ptr<Client>& client,
                                     const std::string& prefix) {
  return std::make_shared<Lock>(client, prefix);
}

}  // namespace zj
