// Google Cloud Storage, through its XML API.
#include "base/system.hpp"
#include "store/cloud/cloud.hpp"

namespace zj {

std::shared_ptr<Cloud> connect_gcs(CloudSetup& setup) {
  const std::string bucket = setup.parse_bucket();
  setup.take_token();
  std::string emulator = environment("STORAGE_EMULATOR_HOST");
  if (!emulator.empty() && emulator.find("://") == std::string::npos) emulator.insert(0, "http://");
  setup.set_endpoint(
      first_of({setup.options.text("endpoint_url"), emulator, "https://storage.googleapis.com"}));
  if (!setup.settings.credentials) setup.settings.anonymous_reason = "no token was given";
  Url root = setup.settings.endpoint;
  root.path += '/' + bucket;
  return std::make_shared<Cloud>(root);
}

}  // namespace zj
