#pragma once

#include <string>
#include <vector>

#include "context/context.hpp"
#include "context/doctor_trials.hpp"

namespace zj {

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
