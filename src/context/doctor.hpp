#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "context/context.hpp"
#include "gpu/device.hpp"
#include "runtime/stats.hpp"

namespace zj {

/// Files to read at or below a path, on its file system, the largest first.
class Sample {
 public:
  struct File {
    std::string path;
    std::uint64_t size;
  };

  explicit Sample(const std::string& path);

  [[nodiscard]] const std::vector<File>& files() const { return files_; }
  /// Why there are none.
  [[nodiscard]] const std::string& problem() const { return problem_; }

 private:
  void write_scratch(const std::string& directory);

  std::vector<File> files_;
  std::string problem_;
  std::unique_ptr<Draft> scratch_;
};

struct Trial {
  std::uint64_t bytes = 0;
  double seconds = 0;
  /// That of most of the bytes.
  IoPath path = IoPath::posix;
  std::string problem;

  [[nodiscard]] double rate() const { return static_cast<double>(bytes) / seconds; }
};

/// Reads into the memory of `device`, or the host's if that is null, for at most about a second.
/// `io` is not `automatic`.
Trial run_trial(Io io, const Sample& sample, Device* device);

/// A part of the machine. Either string may be empty.
struct Component {
  std::string found;
  std::string problem;
};

struct Mount {
  std::string type;
  std::string source;
  std::string point;
};

struct Diagnosis {
  Component driver;
  Component gpu;
  Component nvcomp;
  Component cufile;
  Component nvidia_fs;
  std::string path;
  Mount mount;
  Trial posix;
  Trial direct;
  Trial by_cufile;
  /// Why `Io::automatic` would not take cuFile here. Empty if it would.
  std::string obstacle;
  std::vector<std::string> advice;
};

/// As `zj_doctor_run`. Throws only for a bad `path`.
Diagnosis diagnose(const std::string& path, const ContextOptions& options);

std::string to_text(const Diagnosis& diagnosis);
std::string to_json(const Diagnosis& diagnosis);

}  // namespace zj
