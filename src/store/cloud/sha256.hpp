// SHA-256 (FIPS 180-4) and HMAC (RFC 2104). libcurl exports neither, and a link to libcrypto would
// bring a second TLS library into every process, whether or not it reads a URL.
#pragma once

#include <string>
#include <string_view>

namespace zj {

/// Both give 32 bytes.
std::string sha256(std::string_view data);
std::string hmac_sha256(std::string_view key, std::string_view data);

std::string to_hex(std::string_view bytes);

}  // namespace zj
