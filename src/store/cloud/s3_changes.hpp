// Changes to an S3 bucket. A precondition becomes If-Match or If-None-Match, so the server checks
// it.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "store/http/client.hpp"

namespace zj {

/// Safe from many threads.
class S3Changes {
 public:
  explicit S3Changes(std::shared_ptr<Client> client) : client_(std::move(client)) {}

  /// As in `Store`. A draft must not outlive this.
  [[nodiscard]] std::unique_ptr<Draft> draft(const std::string& key);
  [[nodiscard]] bool erase(const std::string& key, const Precondition& expected);
  [[nodiscard]] std::vector<std::string> sample(const std::string& prefix, std::size_t most);
  void clear(const std::string& prefix, const Clearing& clearing);

 private:
  class Upload;

  [[nodiscard]] Headers conditions(const Precondition& expected) const;
  /// Whether a change has been made. Throws unless it failed by its conditions.
  bool succeeded(const std::string& key, const Headers& conditions, const Response& response);
  void erase_all(const std::vector<std::string>& keys);

  std::shared_ptr<Client> client_;
  /// How often each key and condition has failed. Under `remote_mutex`.
  std::map<std::string, int> refusals_;
};

/// Whether the server has refused a change because of its If-Match or If-None-Match.
bool is_conflict(const Response& response);

}  // namespace zj
