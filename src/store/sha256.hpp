// SHA-256 and HMAC from libsodium. libcurl exports neither, and a link to libcrypto could clash
// with the OpenSSL that libcurl loads.
#pragma once

#include <string>
#include <string_view>

namespace zj {

/// Both give 32 bytes.
std::string sha256(std::string_view data);
std::string hmac_sha256(std::string_view key, std::string_view data);

std::string to_hex(std::string_view bytes);

}  // namespace zj
