#pragma once

#include <ctime>
#include <string>

#include "store/credentials.hpp"
#include "store/http/exchange.hpp"

namespace zj {

/// Adds the headers of AWS Signature Version 4 for S3. `payload_hash` is the body's SHA-256 in
/// hexadecimal, or "UNSIGNED-PAYLOAD".
void sign_for_s3(Exchange& exchange, const std::string& payload_hash,
                 const Credentials& credentials, const std::string& region, std::time_t now);

}  // namespace zj
