#include "capi/location.hpp"

#include <algorithm>
#include <filesystem>

#include "base/text.hpp"
#include "capi/handles.hpp"
#include "store/file/directory.hpp"
#include "store/path.hpp"
#include "store/zip/zip.hpp"

namespace zj {
namespace {

bool is_named_as_zip(std::string_view path) {
  const std::string suffix =
      lower_case(path.substr(path.size() - std::min<std::size_t>(path.size(), 4)));
  return suffix == ".zip" || suffix == ".ozx";
}

std::shared_ptr<Store> remote_store(const std::string& url, const zj_open_options& options) {
  return open_remote(
      url, {.storage_options = options.storage_options != nullptr ? options.storage_options : "",
            .credentials = options.credentials != nullptr ? options.credentials->fetch : nullptr});
}

/// Null unless a part of the URL is named as a zip file, and is one.
std::shared_ptr<Store> remote_zip(const std::string& url, const zj_open_options& options) {
  const std::size_t host = url.find("://") + 3;
  // In a bucket's URL, every character is the key's.
  const bool http = lower_case(url).starts_with("http");
  const std::size_t path_end = std::min(http ? url.find_first_of("?#") : url.size(), url.size());
  for (std::size_t end = url.find('/', host); end < path_end;) {
    end = std::min(url.find('/', end + 1), path_end);
    if (!is_named_as_zip(std::string_view(url).substr(0, end))) continue;
    remote_store(url, options);  // refuses a faulty URL, whose end an error might otherwise show
    const std::string inner = url.substr(end, path_end - end);
    const auto holder = remote_store(url.substr(0, end) + url.substr(path_end), options);
    auto zip = open_zip(holder, "", normalized_path(http ? percent_decode(inner) : inner), false);
    if (zip) return zip;
  }
  return nullptr;
}

/// Null unless the path names a zip file, or goes on inside one.
std::shared_ptr<Store> local_zip(const std::string& path) {
  std::filesystem::path file = path;
  std::error_code unreadable;
  while (file.has_relative_path() && !std::filesystem::exists(file, unreadable)) {
    file = file.parent_path();
  }
  if (!std::filesystem::is_regular_file(file, unreadable)) return nullptr;
  return open_zip(open_directory(file.parent_path()), file.filename(),
                  normalized_path(path.substr(file.native().size())),
                  is_named_as_zip(file.native()));
}

bool is_local(const std::string& path, const zj_open_options& options) {
  if (options.store == nullptr && is_remote(path)) return false;
  if (options.credentials != nullptr ||
      (options.storage_options != nullptr && std::string_view(options.storage_options) != "{}")) {
    if (options.store == nullptr) absolute_path(path);  // says more about an unknown kind of URL
    fail(ErrorCode::invalid_argument, "storage_options and credentials are for {} URLs",
         remote_schemes());
  }
  return options.store == nullptr;
}

[[noreturn]] void refuse_zip(const std::string& location) {
  fail(ErrorCode::unsupported,
       "{}: a zip file can only be read; in Python, zarr.storage.ZipStore can write one", location);
}

/// Every tool would take a new directory of such a name for a zip file.
void refuse_zip_names(std::filesystem::path path) {
  for (std::error_code unreadable;
       path.has_relative_path() && !std::filesystem::exists(path, unreadable);
       path = path.parent_path()) {
    if (is_named_as_zip(path.native())) refuse_zip(path);
  }
}

/// Likewise for the prefixes in a bucket that hold nothing yet.
void refuse_zip_names(const std::shared_ptr<Store>& store) {
  for (const auto& [parent, name] : store->parents()) {
    if (is_named_as_zip(name) && store->sample("", 1).empty()) refuse_zip(store->locate(""));
    refuse_zip_names(parent);
  }
}

Sync sync_of(const zj_open_options& options) {
  if (options.fsync != 0 && options.never_sync != 0) {
    fail(ErrorCode::invalid_argument, "fsync and never_sync exclude each other");
  }
  return options.fsync != 0 ? Sync::all : options.never_sync != 0 ? Sync::none : Sync::replacements;
}

}  // namespace

std::shared_ptr<Store> open_location(const std::string& path, const zj_open_options& options,
                                     bool create) {
  const bool local = is_local(path, options);
  if (options.store != nullptr) {
    return open_callbacks(options.store->callbacks, normalized_path(path));
  }
  if (auto zip = local ? local_zip(absolute_path(path)) : remote_zip(path, options)) {
    if (options.writable != 0) refuse_zip(zip->locate(""));
    return zip;
  }
  if (!local) {
    auto store = remote_store(path, options);
    if (create) refuse_zip_names(store);
    return store;
  }
  if (!create) return open_directory(path, sync_of(options));
  refuse_zip_names(absolute_path(path));
  return create_directory(path, sync_of(options));
}

std::string describe_location(const std::string& path, const zj_open_options& options) {
  if (is_local(path, options)) return absolute_path(path);
  return (options.store != nullptr ? open_location(path, options) : remote_store(path, options))
      ->locate("");
}

}  // namespace zj

const char* zj_remote_scheme(const char* location) {
  return location != nullptr ? zj::remote_scheme(location) : nullptr;
}
