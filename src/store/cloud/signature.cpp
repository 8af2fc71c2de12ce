// AWS Signature Version 4.
#include <algorithm>
#include <array>
#include <sstream>
#include <utility>
#include <vector>

#include "base/text.hpp"
#include "store/cloud/aws.hpp"
#include "store/sha256.hpp"

namespace zj {
namespace {

std::string canonical_query(const std::string& query) {
  std::vector<std::pair<std::string, std::string>> parameters;
  std::istringstream stream(query);
  for (std::string item; std::getline(stream, item, '&');) {
    const std::size_t equals = std::min(item.find('='), item.size());
    const std::string value = item.substr(std::min(equals + 1, item.size()));
    parameters.emplace_back(percent_encode(percent_decode(item.substr(0, equals))),
                            percent_encode(percent_decode(value)));
  }
  std::ranges::sort(parameters);
  std::string result;
  for (const auto& [name, value] : parameters) {
    result.append(result.empty() ? "" : "&").append(name).append("=").append(value);
  }
  return result;
}

std::string single_spaced(std::string text) {
  const auto rest = std::ranges::unique(text, [](char a, char b) { return a == ' ' && b == ' '; });
  text.erase(rest.begin(), rest.end());
  return text;
}

}  // namespace

void sign_for_s3(Exchange& exchange, const std::string& payload_hash,
                 const Credentials& credentials, const std::string& region, std::time_t now) {
  std::tm calendar{};
  std::array<char, 32> buffer{};
  const std::string time(
      buffer.data(),
      std::strftime(buffer.data(), buffer.size(), "%Y%m%dT%H%M%SZ", ::gmtime_r(&now, &calendar)));
  Headers& headers = exchange.headers;
  headers["host"] = exchange.url.host;
  headers["x-amz-content-sha256"] = payload_hash;
  headers["x-amz-date"] = time;
  if (!credentials.token.empty()) headers["x-amz-security-token"] = credentials.token;

  // Only what S3 insists on is signed, since a proxy may change the rest.
  std::string lines;
  std::string names;
  for (const auto& [name, value] : headers) {
    if (name != "host" && name != "content-type" && !name.starts_with("x-amz-")) continue;
    lines.append(name).append(":").append(single_spaced(value)).append("\n");
    names.append(names.empty() ? "" : ";").append(name);
  }
  const std::string& path = exchange.url.path;
  const std::string request = exchange.method + '\n' + (path.empty() ? "/" : path) + '\n' +
                              canonical_query(exchange.url.query) + '\n' + lines + '\n' + names +
                              '\n' + payload_hash;

  const std::array<std::string, 4> parts{time.substr(0, 8), region, "s3", "aws4_request"};
  std::string key = "AWS4" + credentials.secret_key;
  std::string scope;
  for (const std::string& part : parts) {
    key = hmac_sha256(key, part);
    scope.append(scope.empty() ? "" : "/").append(part);
  }
  const std::string statement =
      "AWS4-HMAC-SHA256\n" + time + '\n' + scope + '\n' + to_hex(sha256(request));
  headers["authorization"] = "AWS4-HMAC-SHA256 Credential=" + credentials.access_key + '/' + scope +
                             ", SignedHeaders=" + names +
                             ", Signature=" + to_hex(hmac_sha256(key, statement));
}

}  // namespace zj
