// Amazon S3, and the servers that imitate it.
#include <ctime>
#include <utility>

#include "base/system.hpp"
#include "base/text.hpp"
#include "store/cloud/aws.hpp"
#include "store/cloud/cloud.hpp"
#include "store/cloud/xml.hpp"
#include "store/sha256.hpp"

namespace zj {
namespace {

bool is_region(std::string_view text) {
  return !text.empty() && text.size() < 64 && is_word(text, "-_");
}

class S3 final : public Cloud {
 public:
  /// With `virtual_host`, the bucket is named in the host and not in the path.
  S3(const Url& endpoint, std::string bucket, bool virtual_host, StorageOptions& options)
      : Cloud(endpoint),
        bucket_(std::move(bucket)),
        virtual_host_(virtual_host),
        secure_(endpoint.secure) {
    writer_.conditional = options.flag("conditional_writes", true);
    writer_.part_size = static_cast<std::uint64_t>(
        options.number("part_size", static_cast<double>(writer_.part_size), 5 * kMiB, 5120 * kMiB));
  }

  [[nodiscard]] Url address(const std::string& region) const override {
    Url url = Cloud::address(region);
    if (url.host.empty()) {
      url.host =
          "s3." + region + (region.starts_with("cn-") ? ".amazonaws.com.cn" : ".amazonaws.com");
    }
    if (virtual_host_) {
      url.host.insert(0, bucket_ + '.');
    } else {
      url.path += '/' + bucket_;
    }
    return url;
  }

  [[nodiscard]] std::string region_in(const Response& response) const override {
    if (response.status != 301 && response.status != 307 && response.status != 400) return {};
    std::string region(response.header("x-amz-bucket-region"));
    if (region.empty()) region = Xml(response.body).text("Region");
    return is_region(region) ? region : "";
  }

  void check(const Credentials& credentials) const override {
    if (!credentials.access_key.empty() && !credentials.secret_key.empty()) return;
    fail(ErrorCode::invalid_argument, "the credentials lack an access key or a secret key");
  }

  // TLS protects a body by itself.
  [[nodiscard]] std::string digest(ConstBytes body) const override {
    return body.empty() || !secure_ ? to_hex(sha256(as_text(body))) : "UNSIGNED-PAYLOAD";
  }

  void authorise(Exchange& exchange, const Credentials& credentials, const std::string& region,
                 const std::string& digest) const override {
    sign_for_s3(exchange, digest, credentials, region, std::time(nullptr));
  }

  [[nodiscard]] std::string advice(const Response& response) const override {
    if (response.status != 501) return Cloud::advice(response);
    return "if the server has no conditional writes, set conditional_writes to false";
  }

  [[nodiscard]] const CloudWriter& writer() const override { return writer_; }

 private:
  std::string bucket_;
  bool virtual_host_;
  bool secure_;
  CloudWriter writer_;
};

void take_s3_credentials(Settings& settings, StorageOptions& options, const std::string& profile) {
  Credentials given{.access_key = options.text("key"),
                    .secret_key = options.text("secret"),
                    .token = options.text("token")};
  if (given.access_key.empty() != given.secret_key.empty() ||
      (given.access_key.empty() && !given.token.empty())) {
    fail(ErrorCode::invalid_argument, "the storage options key and secret must both be given");
  }
  if (!given.access_key.empty()) {
    settings.credentials = [given] { return given; };
  } else if (!settings.credentials) {
    settings.credentials = find_aws_credentials(profile);
    if (settings.credentials) return;
    settings.anonymous_reason =
        "no keys were found in storage_options, the environment or a profile";
  }
}

}  // namespace

std::shared_ptr<Cloud> connect_s3(CloudSetup& setup) {
  Settings& settings = setup.settings;
  StorageOptions& options = setup.options;
  const std::string bucket = setup.parse_bucket();
  const std::string name = options.text("profile");
  AwsProfile profile = read_aws_profile(name);
  if (!name.empty() && profile.empty()) {
    fail(ErrorCode::invalid_argument, "there is no AWS profile {}", quote(name));
  }
  if (setup.anonymous) {
    for (const char* unused : {"key", "secret", "token"}) options.take(unused);
  } else {
    take_s3_credentials(settings, options, name);
  }
  settings.region = first_of({options.text("region"), environment("AWS_REGION"),
                              environment("AWS_DEFAULT_REGION"), profile["region"], "us-east-1"});
  if (!is_region(settings.region)) {
    fail(ErrorCode::invalid_argument, "{} is not the name of a region", quote(settings.region));
  }
  const std::string endpoint =
      first_of({options.text("endpoint_url"), environment("AWS_ENDPOINT_URL_S3"),
                environment("AWS_ENDPOINT_URL"), profile["endpoint_url"]});
  settings.endpoint.secure = true;
  if (!endpoint.empty()) setup.set_endpoint(endpoint);

  const std::string style = first_of({options.text("addressing_style"), "auto"});
  if (style != "auto" && style != "path" && style != "virtual") {
    fail(ErrorCode::invalid_argument, "addressing_style must be auto, path or virtual");
  }
  // Amazon's certificates cover one label before their own name.
  const bool label = is_word(bucket, "-") && bucket == lower_case(bucket);
  const bool virtual_host = style == "virtual" || (style == "auto" && endpoint.empty() && label);
  if (options.flag("requester_pays", false)) settings.headers["x-amz-request-payer"] = "requester";
  std::string& trusted = settings.transport.certificates;
  trusted = first_of({trusted, environment("AWS_CA_BUNDLE"), profile["ca_bundle"]});
  return std::make_shared<S3>(settings.endpoint, bucket, virtual_host, options);
}

}  // namespace zj
