// The environment variables and the shared files in which Amazon's tools look for keys. No service
// is asked for any.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "store/credentials.hpp"

namespace zj {

using AwsProfile = std::map<std::string, std::string>;

/// From the config file, and then the credentials file. With no `name`, the one that the
/// environment chooses. Empty if neither has it.
AwsProfile read_aws_profile(const std::string& name);

/// The environment's keys unless `profile` names one, or else a profile's, which each call reads
/// again. Empty if there are none.
std::function<Credentials()> find_aws_credentials(const std::string& profile);

}  // namespace zj
