#include "gpu/cufile/configuration.hpp"

#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/system.hpp"
#include "gpu/cufile/library.hpp"
#include "gpu/cufile/parameters.hpp"

namespace zj::cufile {
namespace {

constexpr const char* kLogVariable = "CUFILE_LOGFILE_PATH";

/// The values of cufile.json by their JSON pointers. A file that is absent or invalid has none.
nlohmann::json settings() {
  const std::string chosen = environment("CUFILE_ENV_PATH_JSON");
  const std::string path = chosen.empty() ? "/etc/cufile.json" : chosen;
  struct stat info{};
  if (::stat(path.c_str(), &info) != 0 || !S_ISREG(info.st_mode)) return nlohmann::json::object();
  const auto parsed = nlohmann::json::parse(std::ifstream(path), nullptr,
                                            /*allow_exceptions=*/false, /*ignore_comments=*/true);
  return parsed.is_object() && !parsed.empty() ? parsed.flatten() : nlohmann::json::object();
}

std::string private_log() {
  const std::string temporary = environment("TMPDIR");
  const std::string folder =
      formatted("{}/zarrjet-{}", temporary.starts_with('/') ? temporary : "/tmp", ::geteuid());
  ::mkdir(folder.c_str(), S_IRWXU);
  // In a shared folder, someone else may have taken the name first.
  struct stat info{};
  const bool ours = ::lstat(folder.c_str(), &info) == 0 && S_ISDIR(info.st_mode) &&
                    info.st_uid == ::geteuid() && (info.st_mode & (S_IWGRP | S_IWOTH)) == 0;
  return ours ? folder + "/gds.log" : "/dev/null";
}

std::string configured_log_folder() {
  if (std::string chosen = chosen_parameter("log_dir"); !chosen.empty()) return chosen;
  const nlohmann::json folder = settings()["/logging/dir"];
  return folder.is_string() ? folder.get<std::string>() : "";
}

}  // namespace

bool p2pdma_is_configured() {
  if (chosen_parameter("use_pcip2pdma") == "true") return true;
  if (const std::string value = environment("CUFILE_USE_PCIP2PDMA"); !value.empty()) {
    return ::strcasecmp(value.c_str(), "true") == 0 || value == "1";
  }
  const nlohmann::json values = settings();
  for (const auto& [pointer, value] : values.items()) {  // NOLINT(readability-use-anyofallof)
    if (pointer.ends_with("/use_pci_p2pdma") && value == true) return true;
  }
  return false;
}

std::string log_path() {
  if (std::string chosen = chosen_parameter("env_logfile_path"); !chosen.empty()) return chosen;
  if (std::string chosen = environment(kLogVariable); !chosen.empty()) return chosen;
  const std::string folder = configured_log_folder();
  return folder.empty() ? private_log() : folder;
}

void redirect_log() {
  if (!environment(kLogVariable).empty() || !configured_log_folder().empty() ||
      !chosen_parameter("env_logfile_path").empty()) {
    return;
  }
  // NOLINTNEXTLINE(concurrency-mt-unsafe): once in a process, and old versions have no other way
  ::setenv(kLogVariable, private_log().c_str(), 1);
}

}  // namespace zj::cufile
