#include "store/path.hpp"

#include <strings.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <filesystem>
#include <string_view>

#include "base/error.hpp"

namespace zj {
namespace {

std::string without_scheme(const std::string& path) {
  if (::strncasecmp(path.c_str(), "file:/", 6) == 0) {
    std::string_view rest = std::string_view(path).substr(5);
    if (rest.starts_with("//")) rest.remove_prefix(2);  // Java writes file:/path
    if (rest.starts_with("localhost/")) rest.remove_prefix(rest.find('/'));
    return percent_decoded(rest);
  }
  const auto mark = path.find("://");
  // Whatever else is there, such as fsspec's "simplecache::s3", no local directory is meant.
  if (mark == std::string::npos || path.find('/') < mark) return path;
  fail(ErrorCode::unsupported,
       "{}:// is not supported; zarrjet opens file://, http://, https://, s3:// and gs://, and "
       "in Python any zarr Store, such as FsspecStore.from_url(...)",
       path.substr(0, mark));
}

}  // namespace

std::string percent_decoded(std::string_view text) {
  std::string decoded;
  for (std::size_t i = 0; i < text.size(); ++i) {
    unsigned value = 0;
    const char* digits = text.data() + i + 1;
    if (text[i] == '%' && i + 2 < text.size() &&
        std::from_chars(digits, digits + 2, value, 16).ptr == digits + 2 && value != 0) {
      decoded += static_cast<char>(value);
      i += 2;
    } else {
      decoded += text[i];
    }
  }
  return decoded;
}

std::string absolute_path(const std::string& path) {
  std::string local = without_scheme(path);
  if (local.empty()) fail(ErrorCode::invalid_argument, "the path is empty");
  if (local == "~" || local.starts_with("~/")) {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): the library never changes the environment
    if (const char* home = std::getenv("HOME")) local.replace(0, 1, home);
  }
  local = std::filesystem::absolute(local);
  while (local.size() > 1 && local.back() == '/') local.pop_back();
  return local;
}

}  // namespace zj
