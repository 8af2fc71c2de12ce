#include "store/cloud/changes.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "store/cloud/prefix_lock.hpp"
#include "store/http/network.hpp"
#include "store/http/remote_object.hpp"

namespace zj {
namespace {

std::string_view last_name(std::string_view key) { return key.substr(key.rfind('/') + 1); }

}  // namespace

/// Nothing is sent before the commit, since the first bytes of a shard may be written last.
class CloudChanges::Upload final : public Draft {
 public:
  Upload(CloudChanges& changes, const std::string& key) : changes_(changes), value_{.key = key} {
    if (key.ends_with(".json") || last_name(key).starts_with(".z"))
      value_.content_type = "application/json";
  }
  ~Upload() override {
    if (answer_.valid()) answer_.wait();
  }

  void write(std::uint64_t offset, ConstBytes bytes) override { spool_.write(offset, bytes); }

  bool start_commit(const Precondition& expected) override {
    value_.body = spool_.finish();
    if (value_.body.size() > changes_.writer().part_size || is_outdated(expected)) return false;
    value_.conditions = changes_.conditions(expected);
    answer_ = changes_.client_->send(changes_.writer().put(value_));
    return true;
  }

  bool commit(const Precondition& expected) override {
    if (answer_.valid() || start_commit(expected)) return succeeded(answer_.get());
    value_.conditions = changes_.conditions(expected);
    if (is_outdated(expected)) return succeeded({.status = 412});
    return succeeded(changes_.writer().put_in_parts(*changes_.client_, value_));
  }

 private:
  static bool is_outdated(const Precondition& expected) {
    return expected.applies && expected.current && expected.current->outdated();
  }

  bool succeeded(const Response& response) {
    return changes_.succeeded(value_.key, value_.conditions, response);
  }

  CloudChanges& changes_;
  Spool spool_;
  Put value_;
  std::future<Response> answer_;
};

std::unique_ptr<Draft> CloudChanges::draft(const std::string& key) {
  return std::make_unique<Upload>(*this, key);
}

Headers CloudChanges::conditions(const Precondition& expected) const {
  if (!expected.applies || !writer().conditional) return {};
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

// A writer that is refused reads the key again, and so comes back with another condition. The same
// one over and over means that the server will never accept it.
bool CloudChanges::succeeded(const std::string& key, const Headers& conditions,
                             const Response& response) {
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

bool CloudChanges::erase(const std::string& key, const Precondition& expected) {
  // The key was absent, so this erasure counts as made before any write since then.
  if (expected.applies && !expected.current) return true;
  const Headers headers = conditions(expected);
  if (expected.applies && expected.current->outdated())
    return succeeded(key, headers, {.status = 412});
  const Response response =
      client_->send({.method = "DELETE", .key = key, .headers = headers}).get();
  return response.absent || succeeded(key, headers, response);
}

// Not by a shallow listing, in which some servers go on showing a folder that has been emptied.
std::vector<std::string> CloudChanges::sample(const std::string& prefix, std::size_t most) {
  std::set<std::string> names;
  cloud_->list(*client_, prefix, Depth::deep, most + 16, [&](const Page& page) {
    for (const std::string& key : page.keys) {
      // Consoles stand for a folder with an empty key that ends in a slash.
      const std::string_view name = last_name(key);
      if (name.empty() || name == kLockName || names.size() == most) continue;
      names.insert(key.substr(0, key.find('/')));
    }
    return names.empty();
  });
  return {names.begin(), names.end()};
}

void CloudChanges::erase_all(const std::vector<std::string>& keys) {
  CallGroup calls(*client_);
  for (const std::string& key : keys) calls.add({.method = "DELETE", .key = key});
  for (std::size_t i = 0; i < keys.size(); ++i) {
    const Response response = calls.take(i);
    if (!response.ok() && !response.absent)
      throw client_->refusal(response).at("cannot remove " + keys[i]);
  }
}

void CloudChanges::clear(const std::string& prefix, const Clearing& clearing) {
  const std::string folder = prefix.empty() ? "" : prefix + '/';
  const std::string marker = folder + clearing.marker;
  client_->require(writer().put({.key = marker}));
  for (const bool documents : {true, false}) {
    cloud_->list(*client_, prefix, Depth::deep, kFullPage, [&](const Page& page) {
      std::vector<std::string> keys;
      for (const std::string& key : page.keys) {
        const bool first = std::ranges::count(clearing.first, last_name(key)) > 0;
        const bool stays = key.empty() || key == clearing.marker || key == kLockName ||
                           (clearing.spared && clearing.spared(key));
        if (!stays && (first || !documents)) keys.push_back(folder + key);
      }
      erase_all(keys);
      return true;
    });
  }
  if (!clearing.spared) erase_all({marker});
}

}  // namespace zj
