#include "store/cloud/remote_store.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "store/cloud/changes.hpp"
#include "store/cloud/prefix_lock.hpp"
#include "store/http/remote_object.hpp"
#include "store/path.hpp"

namespace zj {
namespace {

class RemoteStore final : public Store {
 public:
  RemoteStore(std::shared_ptr<Client> client, std::shared_ptr<const Cloud> cloud)
      : client_(std::move(client)), cloud_(std::move(cloud)), changes_(client_, cloud_) {}

  void open(const std::string& key, ThreadPool& /*blocking*/, OpenDone done) override {
    open_object(client_, key, nullptr, std::move(done));
  }

  void open_ahead(const std::string& key, InitialRead& ahead, ThreadPool& /*blocking*/,
                  OpenDone done) override {
    open_object(client_, key, &ahead, std::move(done));
  }

  [[nodiscard]] std::vector<std::string> list(const std::string& prefix) override {
    return cloud_->folders(*client_, prefix);
  }

  [[nodiscard]] std::string locate(const std::string& key) const override {
    const std::string& root = client_->settings().location;
    if (key.empty()) return root;
    return root + '/' + cloud_->spell(key);
  }

  [[nodiscard]] std::string scope() const override { return client_->scope(); }

  [[nodiscard]] std::vector<ParentStore> parents() const override {
    const std::string& prefix = client_->settings().prefix;
    if (prefix.empty()) return {};
    return {{.store = std::make_shared<RemoteStore>(client_->parent(), cloud_),
             .name = split_path(prefix).second}};
  }

  // Requests overlap, so a gap is worth only a part of what a connection carries in a round trip.
  [[nodiscard]] StoreCosts costs() const override {
    constexpr double kBytesPerSecond = 8e6;
    const auto gap =
        static_cast<std::uint64_t>(std::max(0.0, client_->latency().count()) * kBytesPerSecond);
    return {.merge_gap = std::clamp<std::uint64_t>(gap, 32 * kKiB, kMiB), .high_latency = true};
  }

  [[nodiscard]] std::unique_ptr<Draft> draft(const std::string& key,
                                             const std::string& /*node*/) override {
    return changes().draft(key);
  }

  [[nodiscard]] bool erase(const std::string& key, const Precondition& expected) override {
    return changes().erase(key, expected);
  }

  [[nodiscard]] std::vector<std::string> sample(const std::string& prefix,
                                                std::size_t most) override {
    return changes().sample(prefix, most);
  }

  [[nodiscard]] bool walk(const std::string& prefix, const KeyVisitor& visit) override {
    return cloud_->list(*client_, prefix, Depth::deep, kFullPage,
                        [&](const Page& page) { return std::ranges::all_of(page.keys, visit); });
  }

  void clear(const std::string& prefix, const Clearing& clearing) override {
    changes().clear(prefix, clearing);
  }

  [[nodiscard]] std::unique_ptr<StoreLock> lock(const std::string& prefix, bool create) override {
    CloudChanges& bucket = changes();
    if (!create && bucket.sample(prefix, 1).empty())
      fail(ErrorCode::not_found, "nothing is stored there");
    if (!cloud_->writer().conditional) return std::make_unique<StoreLock>();
    return lock_prefix(client_, cloud_, prefix);
  }

 private:
  /// Throws for a cloud that cannot be written.
  CloudChanges& changes() {
    std::ignore = cloud_->writer();
    return changes_;
  }

  std::shared_ptr<Client> client_;
  std::shared_ptr<const Cloud> cloud_;
  CloudChanges changes_;
};

}  // namespace

std::shared_ptr<Store> open_cloud(std::shared_ptr<const Cloud> cloud, Settings settings) {
  auto client = std::make_shared<Client>(std::move(settings), cloud);
  return std::make_shared<RemoteStore>(std::move(client), std::move(cloud));
}

}  // namespace zj
