// Google Cloud Storage, through its XML API.
#include "base/system.hpp"
#include "store/cloud/cloud.hpp"
#include "store/cloud/listing.hpp"

namespace zj {
namespace {

class Gcs final : public Cloud {
 public:
  using Cloud::Cloud;

  bool list(Client& client, const std::string& prefix, Depth depth, std::size_t page_size,
            const PageVisitor& visit) const override {
    return list_bucket(client, prefix, depth, page_size, visit);
  }
};

}  // namespace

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
  return std::make_shared<Gcs>(root);
}

}  // namespace zj
