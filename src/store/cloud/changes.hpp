// Changes to a bucket. A precondition becomes a condition of the request, so the server checks it.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "store/cloud/cloud.hpp"

namespace zj {

/// Safe from many threads.
class CloudChanges {
 public:
  CloudChanges(std::shared_ptr<Client> client, std::shared_ptr<const Cloud> cloud)
      : client_(std::move(client)), cloud_(std::move(cloud)) {}

  /// As in `Store`. A draft must not outlive this.
  [[nodiscard]] std::unique_ptr<Draft> draft(const std::string& key);
  [[nodiscard]] bool erase(const std::string& key, const Precondition& expected);
  [[nodiscard]] std::vector<std::string> sample(const std::string& prefix, std::size_t most);
  void clear(const std::string& prefix, const Clearing& clearing);

 private:
  class Upload;

  [[nodiscard]] const CloudWriter& writer() const { return cloud_->writer(); }
  [[nodiscard]] Headers conditions(const Precondition& expected) const;
  /// Whether a change has been made. Throws unless it failed by its conditions.
  bool succeeded(const std::string& key, const Headers& conditions, const Response& response);
  void erase_all(const std::vector<std::string>& keys);

  std::shared_ptr<Client> client_;
  std::shared_ptr<const Cloud> cloud_;
  /// How often each key and condition has failed. Under `remote_mutex`.
  std::map<std::string, int> refusals_;
};

}  // namespace zj
