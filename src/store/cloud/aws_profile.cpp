// Amazon's profiles and the keys in them.
#include <fstream>

#include "base/system.hpp"
#include "base/text.hpp"
#include "store/cloud/aws.hpp"

namespace zj {
namespace {

std::string shared_file(const char* variable, const char* name) {
  std::string path = environment(variable);
  if (path.empty()) path = std::string("~/.aws/") + name;
  return path.starts_with("~/") ? environment("HOME") + path.substr(1) : path;
}

std::string chosen_profile(const std::string& name) {
  for (std::string choice :
       {name, environment("AWS_PROFILE"), environment("AWS_DEFAULT_PROFILE")}) {
    if (!choice.empty()) return choice;
  }
  return "default";
}

/// The settings that are indented below "s3 =" count as the profile's own, and those of other
/// services do not.
void read_section(const std::string& path, const std::string& name, AwsProfile& profile) {
  std::ifstream file(path);
  bool inside = false;
  std::string service;
  for (std::string raw; std::getline(file, raw);) {
    const std::string_view line = trimmed(raw);
    const std::size_t equals = line.find('=');
    if (line.starts_with('[')) {
      std::string_view title = trimmed(line.substr(1, line.find(']') - 1));
      if (title.starts_with("profile ")) title = trimmed(title.substr(title.find(' ')), " \t\"'");
      inside = title == name;
      service.clear();
    } else if (inside && equals != std::string::npos && line[0] != '#' && line[0] != ';') {
      const std::string key = lower_case(trimmed(line.substr(0, equals)));
      const std::string_view value = trimmed(line.substr(equals + 1));
      if (raw[0] == line[0]) service = value.empty() ? key : "";
      if (service.empty() || service == "s3") profile[key] = value;
    }
  }
}

Credentials keys_of(AwsProfile profile) {
  return {.access_key = profile["aws_access_key_id"],
          .secret_key = profile["aws_secret_access_key"],
          .token = profile["aws_session_token"]};
}

}  // namespace

AwsProfile read_aws_profile(const std::string& name) {
  AwsProfile profile;
  const std::string chosen = chosen_profile(name);
  read_section(shared_file("AWS_CONFIG_FILE", "config"), chosen, profile);
  read_section(shared_file("AWS_SHARED_CREDENTIALS_FILE", "credentials"), chosen, profile);
  return profile;
}

std::function<Credentials()> find_aws_credentials(const std::string& profile) {
  Credentials keys{.access_key = environment("AWS_ACCESS_KEY_ID"),
                   .secret_key = environment("AWS_SECRET_ACCESS_KEY"),
                   .token = environment("AWS_SESSION_TOKEN")};
  if (profile.empty() && !keys.access_key.empty() && !keys.secret_key.empty()) {
    return [keys] { return keys; };
  }
  auto read = [name = chosen_profile(profile)] { return keys_of(read_aws_profile(name)); };
  if (read().access_key.empty()) return nullptr;
  return read;
}

}  // namespace zj
