#include "store/sha256.hpp"

#include <sodium.h>

#include "base/error.hpp"
#include "base/text.hpp"

namespace zj {
namespace {

void start_sodium() {
  static const int status = ::sodium_init();
  if (status < 0) fail(ErrorCode::internal, "libsodium cannot start");
}

unsigned char* writable_bytes(std::string& text) {
  return reinterpret_cast<unsigned char*>(text.data());
}

}  // namespace

std::string sha256(std::string_view data) {
  start_sodium();
  std::string digest(crypto_hash_sha256_BYTES, '\0');
  ::crypto_hash_sha256(writable_bytes(digest), bytes_of(data).data(), data.size());
  return digest;
}

// In three steps, since the single call takes only keys of 32 bytes.
std::string hmac_sha256(std::string_view key, std::string_view data) {
  start_sodium();
  std::string digest(crypto_auth_hmacsha256_BYTES, '\0');
  crypto_auth_hmacsha256_state state{};
  ::crypto_auth_hmacsha256_init(&state, bytes_of(key).data(), key.size());
  ::crypto_auth_hmacsha256_update(&state, bytes_of(data).data(), data.size());
  ::crypto_auth_hmacsha256_final(&state, writable_bytes(digest));
  return digest;
}

std::string to_hex(std::string_view bytes) {
  std::string text(2 * bytes.size(), '\0');
  ::sodium_bin2hex(text.data(), text.size() + 1, bytes_of(bytes).data(), bytes.size());
  return text;
}

}  // namespace zj
