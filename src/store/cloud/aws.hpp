// Amazon's keys: the environment variables and the shared files in which its tools look for them,
// and how they sign a request. No service is asked for any.
#pragma once

#include <ctime>
#include <functional>
#include <map>
#include <string>

#include "store/credentials.hpp"
#include "store/http/exchange.hpp"

namespace zj {

using AwsProfile = std::map<std::string, std::string>;

/// From the config file, and then the credentials file. With no `name`, the one that the
/// environment chooses. Empty if neither has it.
AwsProfile read_aws_profile(const std::string& name);

/// The environment's keys unless `profile` names one, or else a profile's, which each call reads
/// again. Empty if there are none.
std::function<Credentials()> find_aws_credentials(const std::string& profile);

/// Adds the headers of AWS Signature Version 4 for S3. `payload_hash` is the body's SHA-256 in
/// hexadecimal, or "UNSIGNED-PAYLOAD".
void sign_for_s3(Exchange& exchange, const std::string& payload_hash,
                 const Credentials& credentials, const std::string& region, std::time_t now);

}  // namespace zj
