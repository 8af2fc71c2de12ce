// A diagnosis in words and as JSON.

#include "base/text.hpp"
#include "context/doctor.hpp"
#include "format/json.hpp"

namespace zj {
namespace {

/// Paths are anyone's bytes. The result is UTF-8 that cannot drive a terminal.
std::string printable(std::string_view text) {
  const bool utf8 = is_utf8(text);
  std::string shown;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto byte = [&](std::size_t at) { return static_cast<unsigned char>(text[at]); };
    if (utf8 && byte(i) == 0xC2 && byte(i + 1) < 0xA0) {  // a C1 control
      shown += formatted("\\x{:02x}", byte(++i));
    } else if (byte(i) < 0x20 || byte(i) == 0x7F || (!utf8 && byte(i) > 0x7F)) {
      shown += formatted("\\x{:02x}", byte(i));
    } else {
      shown += text[i];
    }
  }
  return shown;
}

Json text_or_null(std::string_view text) {
  if (text.empty()) return {};
  return is_utf8(text) ? Json::of(text) : Json::of(printable(text));
}

const char* route_of(const Trial& trial) {
  if (trial.path == IoPath::dma) return "dma";
  if (trial.path == IoPath::compatibility) return "compatibility";
  return trial.path == IoPath::cufile_unknown ? "unknown" : "";
}

std::string describe(const Component& part) {
  if (part.found.empty()) return part.problem.empty() ? "none" : part.problem;
  return part.problem.empty() ? part.found : part.found + "; " + part.problem;
}

std::string describe(const Trial& trial) {
  if (!trial.problem.empty()) return "failed: " + trial.problem;
  const char* how = "";
  if (trial.path == IoPath::posix) how = ", with whatever the page cache held";
  if (trial.path == IoPath::dma) how = ", by DMA";
  if (trial.path == IoPath::compatibility) how = ", in compatibility mode, which is not DMA";
  if (trial.path == IoPath::cufile_unknown) how = ", by a route that cuFile's counters do not show";
  return formatted("{:.2f} GB/s over {:.1f} MB{}", trial.rate() / 1e9,
                   static_cast<double>(trial.bytes) / 1e6, how);
}

std::string_view verdict(const Diagnosis& diagnosis) {
  if (diagnosis.obstacle.empty()) {
    return "io=\"auto\" will use cuFile here for large transfers, which go by DMA, and posix for "
           "the rest.";
  }
  return diagnosis.gpu.problem.empty()
             ? "io=\"auto\" will use posix here: the page cache, then pinned memory, then the GPU. "
               "DMA is not available."
             : "io=\"auto\" will use posix here, into host memory, because no GPU is in use.";
}

Json to_json(const Component& part) {
  return Json::object_of(
      {{"found", text_or_null(part.found)}, {"problem", text_or_null(part.problem)}});
}

Json to_json(const Trial& trial) {
  const bool ran = trial.problem.empty();
  return Json::object_of(
      {{"bytes", Json::of(static_cast<std::int64_t>(trial.bytes))},
       {"bytes_per_second", ran ? Json::of(static_cast<std::int64_t>(trial.rate())) : Json()},
       {"route", text_or_null(ran ? route_of(trial) : "")},
       {"problem", text_or_null(trial.problem)}});
}

}  // namespace

std::string to_text(const Diagnosis& diagnosis) {
  std::string text;
  const auto row = [&](const char* name, const std::string& value) {
    text += formatted("{:13}{}\n", name, printable(value));
  };
  const Mount& mount = diagnosis.mount;
  row("driver", describe(diagnosis.driver));
  row("GPU", describe(diagnosis.gpu));
  row("nvCOMP", describe(diagnosis.nvcomp));
  row("cuFile", describe(diagnosis.cufile));
  row("nvidia-fs", describe(diagnosis.nvidia_fs));
  row("path", diagnosis.path);
  row("file system", formatted("{} from {} at {}", mount.type, mount.source, mount.point));
  text +=
      formatted("\nTrial reads into {} memory\n", diagnosis.gpu.problem.empty() ? "GPU" : "host");
  row("posix", describe(diagnosis.posix));
  row("direct", describe(diagnosis.direct));
  row("cufile", describe(diagnosis.by_cufile));
  text += formatted("\n{}\n", verdict(diagnosis));
  if (!diagnosis.advice.empty()) text += "\nWhat to change\n";
  for (const std::string& line : diagnosis.advice) text += "- " + printable(line) + '\n';
  return text;
}

std::string to_json(const Diagnosis& diagnosis) {
  std::vector<Json> advice;
  advice.reserve(diagnosis.advice.size());
  for (const std::string& line : diagnosis.advice) advice.push_back(text_or_null(line));
  const Mount& mount = diagnosis.mount;
  return Json::object_of(
             {{"driver", to_json(diagnosis.driver)},
              {"gpu", to_json(diagnosis.gpu)},
              {"nvcomp", to_json(diagnosis.nvcomp)},
              {"cufile", to_json(diagnosis.cufile)},
              {"nvidia_fs", to_json(diagnosis.nvidia_fs)},
              {"path", text_or_null(diagnosis.path)},
              {"file_system", Json::object_of({{"type", text_or_null(mount.type)},
                                               {"source", text_or_null(mount.source)},
                                               {"mount_point", text_or_null(mount.point)}})},
              {"trials", Json::object_of({{"posix", to_json(diagnosis.posix)},
                                          {"direct", to_json(diagnosis.direct)},
                                          {"cufile", to_json(diagnosis.by_cufile)}})},
              {"auto", Json::of(diagnosis.obstacle.empty() ? "cufile" : "posix")},
              {"dma_obstacle", text_or_null(diagnosis.obstacle)},
              {"verdict", Json::of(verdict(diagnosis))},
              {"advice", Json::list_of(std::move(advice))}})
      .dump();
}

}  // namespace zj
