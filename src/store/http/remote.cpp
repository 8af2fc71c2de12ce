#include "store/http/remote.hpp"

#include <algorithm>
#include <utility>

#include "store/cloud/listing.hpp"
#include "store/cloud/s3_changes.hpp"
#include "store/cloud/s3_lock.hpp"
#include "store/http/remote_object.hpp"
#include "store/path.hpp"

namespace zj {
namespace {

class RemoteStore final : public Store {
 public:
  explicit RemoteStore(std::shared_ptr<Client> client)
      : client_(std::move(client)), changes_(client_) {}

  void open(const std::string& key, ThreadPool& /*blocking*/, OpenDone done) override {
    open_object(client_, key, nullptr, std::move(done));
  }

  void open_ahead(const std::string& key, Ahead& ahead, ThreadPool& /*blocking*/,
                  OpenDone done) override {
    open_object(client_, key, &ahead, std::move(done));
  }

  [[nodiscard]] std::vector<std::string> list(const std::string& prefix) override {
    if (service() == Service::http) return list_index_page(*client_, prefix);
    std::vector<std::string> names;
    list_bucket(*client_, prefix, Depth::shallow, 1000, [&](const Page& page) {
      names.insert(names.end(), page.prefixes.begin(), page.prefixes.end());
      return true;
    });
    std::ranges::sort(names);
    names.erase(std::ranges::unique(names).begin(), names.end());
    return names;
  }

  [[nodiscard]] std::string locate(const std::string& key) const override {
    const std::string& root = client_->settings().location;
    if (key.empty()) return root;
    return root + '/' + (service() == Service::http ? percent_encode(key, "/") : key);
  }

  [[nodiscard]] std::string scope() const override { return client_->scope(); }

  [[nodiscard]] std::vector<ParentStore> parents() const override {
    const std::string& prefix = client_->settings().prefix;
    if (prefix.empty()) return {};
    return {{.store = std::make_shared<RemoteStore>(client_->parent()),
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
    if (service() == Service::http) return false;
    bool whole = true;
    list_bucket(*client_, prefix, Depth::deep, 1000,
                [&](const Page& page) { return whole = std::ranges::all_of(page.keys, visit); });
    return whole;
  }

  void clear(const std::string& prefix, const Clearing& clearing) override {
    changes().clear(prefix, clearing);
  }

  [[nodiscard]] std::shared_ptr<void> lock(const std::string& prefix, bool create) override {
    S3Changes& bucket = changes();
    if (!create && bucket.sample(prefix, 1).empty())
      fail(ErrorCode::not_found, "nothing is stored there");
    if (!client_->settings().conditional_writes) return client_;
    return lock_s3_prefix(client_, prefix);
  }

 private:
  [[nodiscard]] Service service() const { return client_->settings().service; }

  S3Changes& changes() {
    if (service() != Service::s3)
      fail(ErrorCode::unsupported, "of the stores behind a URL, only s3:// can be written");
    return changes_;
  }

  std::shared_ptr<Client> client_;
  S3Changes changes_;
};

}  // namespace

bool is_remote(std::string_view location) { return service_of(location).has_value(); }

std::shared_ptr<Store> open_remote(const std::string& url, const RemoteOptions& options) {
  return std::make_shared<RemoteStore>(std::make_shared<Client>(resolve_settings(url, options)));
}

}  // namespace zj
