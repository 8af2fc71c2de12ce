// The doctor's report.
#pragma once

#include <zarrjet/doctor.h>
#include <zarrjet/context.hpp>

#include <string>

namespace zarrjet {

struct DoctorReport {
  std::string text;
  std::string json;
};

/// Without a device in `options`, it examines the current GPU, or says why there is none.
inline DoctorReport doctor(const std::string& path = ".", ContextOptions options = {}) {
  if (std::int32_t current = 0; !options.device) {
    options.device = zj_current_device(&current, nullptr) == ZJ_OK ? current : 0;
  }
  const zj_context_options plain = detail::describe(options);
  const detail::Handle<zj_doctor_report, zj_doctor_report_free> report(
      detail::create<zj_doctor_report>(zj_doctor_run, &plain, detail::c_path(path)));
  return {.text = zj_doctor_report_text(report.get()), .json = zj_doctor_report_json(report.get())};
}

}  // namespace zarrjet
