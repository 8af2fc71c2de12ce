// A store behind a URL. A precondition becomes a condition of the request, so the server checks it.

#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "base/text.hpp"
#include "store/cloud/cloud.hpp"
#include "store/cloud/data_name.hpp"
#include "store/cloud/prefix_lock.hpp"
#include "store/cloud/s3_writer.hpp"
#include "store/http/network.hpp"
#include "store/http/remote_object.hpp"
#include "store/path.hpp"

namespace zj {
namespace {

std::string_view last_name(std::string_view key) { return key.substr(key.rfind('/') + 1); }

bool is_probe(std::string_view key) { return last_name(key).starts_with(kProbePrefix); }

class RemoteStore final : public Store {
 public:
  RemoteStore(std::shared_ptr<Client> client, std::shared_ptr<const Cloud> cloud)
      : client_(std::move(client)), cloud_(std::move(cloud)) {}

  void open(const std::string& key, InitialRead* ahead, ThreadPool& /*blocking*/,
            OpenDone done) override {
    open_object(client_, key, ahead, std::move(done));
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

  [[nodiscard]] std::string cache_name(const std::string& key) const override {
    return data_name(client_->settings(), key);
  }

  [[nodiscard]] std::vector<ParentStore> parents() const override {
    const Settings& settings = client_->settings();
    const bool in_bucket = !settings.prefix.empty();
    const auto cloud = in_bucket ? cloud_ : cloud_->above();
    if (!cloud) return {};
    return {{.store = std::make_shared<RemoteStore>(client_->parent(cloud), cloud),
             .name = in_bucket ? split_path(settings.prefix).second
                               : percent_decode(last_name(settings.endpoint.path))}};
  }

  // Requests overlap, so a gap is worth only a part of what a connection carries in a round trip.
  [[nodiscard]] StoreCosts costs() const override {
    constexpr double kBytesPerSecond = 8e6;
    const auto gap =
        static_cast<std::uint64_t>(std::max(0.0, client_->latency().count()) * kBytesPerSecond);
    return {.merge_gap = std::clamp<std::uint64_t>(gap, 32 * kKiB, kMiB), .high_latency = true};
  }

  [[nodiscard]] StoreTraits traits() const override {
    return {.erases_conditionally = erases_conditionally_};
  }

  [[nodiscard]] std::unique_ptr<Draft> draft(const std::string& key,
                                             const std::string& /*node*/) override {
    std::ignore = writer();
    return std::make_unique<Upload>(*this, key);
  }

  bool erase(const std::string& key, const Precondition& expected) override {
    std::ignore = writer();
    // The key was absent, so this erasure counts as made before any write since then.
    if (expected.applies && !expected.current) return true;
    const Headers headers = conditions(key, expected);
    if (expected.applies && (expected.current->outdated() || !erases_conditionally_))
      return succeeded(key, headers, {.status = 412});
    const Response response =
        client_->send({.method = "DELETE", .key = key, .headers = headers}).get();
    return response.absent || succeeded(key, headers, response);
  }

  // Not by a shallow listing, in which some servers go on showing a folder that has been emptied.
  std::vector<std::string> sample(const std::string& prefix, std::size_t most) override {
    std::ignore = writer();
    std::set<std::string> names;
    cloud_->list(*client_, prefix, Depth::deep, most + 16, [&](const Page& page) {
      for (const std::string& key : page.keys) {
        // Consoles stand for a folder with an empty key that ends in a slash.
        const std::string_view name = last_name(key);
        if (name.empty() || name == kLockName || is_probe(key) || names.size() == most) continue;
        names.insert(key.substr(0, key.find('/')));
      }
      return names.empty();
    });
    return {names.begin(), names.end()};
  }

  [[nodiscard]] bool walk(const std::string& prefix, const KeyVisitor& visit) override {
    return cloud_->list(*client_, prefix, Depth::deep, kFullPage, [&](const Page& page) {
      return std::ranges::all_of(
          page.keys, [&](const std::string& key) { return is_probe(key) || visit(key); });
    });
  }

  [[nodiscard]] bool walk_versions(const std::string& prefix,
                                   const VersionVisitor& visit) override {
    return cloud_->list(*client_, prefix, Depth::deep, kFullPage, [&](const Page& page) {
      return std::ranges::equal(page.keys, page.tags, std::cref(visit));
    });
  }

  void clear(const std::string& prefix, const Clearing& clearing) override {
    const std::string folder = prefix.empty() ? "" : prefix + '/';
    const std::string marker = folder + clearing.marker;
    client_->require(writer().put({.key = marker}));
    std::vector<std::string> directories;
    for (const bool documents : {true, false}) {
      cloud_->list(*client_, prefix, Depth::deep, kFullPage, [&](const Page& page) {
        if (!documents) std::ranges::copy(page.directories, std::back_inserter(directories));
        std::vector<std::string> keys;
        for (const std::string& key : page.keys) {
          const bool first = std::ranges::count(clearing.first, last_name(key)) > 0;
          const bool stays = key.empty() || key == clearing.marker || key == kLockName ||
                             is_probe(key) || (clearing.spared && clearing.spared(key));
          if (!stays && (first || !documents)) keys.push_back(folder + key);
        }
        erase_all(keys);
        return true;
      });
    }
    remove_directories(*client_, folder, directories);
    if (!clearing.spared) erase_all({marker});
  }

  [[nodiscard]] std::unique_ptr<StoreLock> lock(const std::string& prefix, bool create) override {
    if (!create && sample(prefix, 1).empty()) fail(ErrorCode::not_found, "nothing is stored there");
    if (!writer().conditional) return std::make_unique<StoreLock>();
    writer().verify(*client_, prefix);
    return lock_prefix(client_, cloud_, prefix);
  }

 private:
  /// Nothing is sent before the commit, since the first bytes of a shard may be written last.
  class Upload final : public Draft {
   public:
    Upload(RemoteStore& store, const std::string& key) : store_(store), value_{.key = key} {
      if (key.ends_with(".json") || last_name(key).starts_with(".z"))
        value_.content_type = "application/json";
    }
    ~Upload() override {
      if (answer_.valid()) answer_.wait();
    }

    void write(std::uint64_t offset, ConstBytes bytes) override { spool_.write(offset, bytes); }

    bool start_commit(const Precondition& expected) override {
      value_.body = spool_.finish();
      if (value_.body.size() > store_.writer().part_size || is_outdated(expected)) return false;
      value_.conditions = store_.conditions(value_.key, expected);
      answer_ = store_.client_->send(store_.writer().put(value_));
      return true;
    }

    bool commit(const Precondition& expected) override {
      if (answer_.valid() || start_commit(expected)) return succeeded(answer_.get());
      value_.conditions = store_.conditions(value_.key, expected);
      if (is_outdated(expected)) return succeeded({.status = 412});
      return succeeded(store_.writer().put_in_parts(*store_.client_, value_));
    }

   private:
    static bool is_outdated(const Precondition& expected) {
      return expected.applies && expected.current && expected.current->outdated();
    }

    bool succeeded(const Response& response) {
      return store_.succeeded(value_.key, value_.conditions, response);
    }

    RemoteStore& store_;
    Spool spool_;
    Put value_;
    std::future<Response> answer_;
  };

  /// Throws for a cloud that cannot be written, so every change asks for it before any request.
  [[nodiscard]] const CloudWriter& writer() const { return cloud_->writer(); }

  [[nodiscard]] Headers conditions(const std::string& key, const Precondition& expected) {
    if (!expected.applies || !writer().conditional) return {};
    writer().verify(*client_, split_path(key).first);
    erases_conditionally_ = writer().erases_conditionally();
    if (!expected.current) return writer().condition(std::nullopt);
    const std::string& revision = dynamic_cast<const RemoteObject&>(*expected.current).revision();
    // A weak ETag never matches.
    if (revision.empty() || revision.starts_with("W/") || !fits_header(revision)) {
      fail(ErrorCode::store,
           "the server gave no ETag to make this change conditional on; to go "
           "without, set conditional_writes to false");
    }
    return writer().condition(revision);
  }

  /// Whether a change has been made. Throws unless it failed by its conditions.
  ///
  /// A writer that is refused reads the key again, and so comes back with another condition. The
  /// same one over and over means that the server will never accept it.
  bool succeeded(const std::string& key, const Headers& conditions, const Response& response) {
    constexpr int kMostRefusals = 64;
    constexpr std::size_t kMostRemembered = 4096;
    const bool conflict =
        writer().is_conflict(response) && (!conditions.empty() || response.status == 412);
    if (!response.ok() && !conflict) throw client_->refusal(response);
    const std::string name = key + '\0' + (conditions.empty() ? "" : conditions.begin()->second);
    const std::scoped_lock lock(remote_mutex());
    if (response.ok()) {
      refusals_.erase(name);
      return true;
    }
    if (refusals_.size() == kMostRemembered) refusals_.clear();
    if (++refusals_[name] < kMostRefusals) return false;
    refusals_.erase(name);
    fail(ErrorCode::store,
         "HTTP {}, {} times for one version: the server's conditional writes do not "
         "work; to go without, set conditional_writes to false",
         response.status, kMostRefusals);
  }

  void erase_all(const std::vector<std::string>& keys) {
    CallGroup calls(*client_);
    for (const std::string& key : keys) calls.add({.method = "DELETE", .key = key});
    for (std::size_t i = 0; i < keys.size(); ++i) {
      const Response response = calls.take(i);
      if (!response.ok() && !response.absent)
        throw client_->refusal(response).at("cannot remove " + keys[i]);
    }
  }

  std::shared_ptr<Client> client_;
  std::shared_ptr<const Cloud> cloud_;
  std::atomic<bool> erases_conditionally_ = true;
  /// How often each key and condition has failed. Under `remote_mutex`.
  std::map<std::string, int> refusals_;
};

}  // namespace

std::shared_ptr<Store> open_cloud(std::shared_ptr<const Cloud> cloud, Settings settings) {
  auto client = std::make_shared<Client>(std::move(settings), cloud);
  return std::make_shared<RemoteStore>(std::move(client), std::move(cloud));
}

}  // namespace zj
