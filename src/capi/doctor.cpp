// The C interface: the doctor.
#include "context/doctor.hpp"
#include "capi/handles.hpp"

struct zj_doctor_report {
  std::string text;
  std::string json;
};

zj_status zj_doctor_run(const zj_context_options* options, const char* path,
                        zj_doctor_report** report, zj_error* error) {
  return zj::produce(report, "report", error, [&] {
    const zj::Diagnosis diagnosis = zj::diagnose(
        path != nullptr ? path : ".",
        options != nullptr ? zj::context_options(options) : zj::ContextOptions{.device = 0});
    return new zj_doctor_report{.text = zj::to_text(diagnosis), .json = zj::to_json(diagnosis)};
  });
}

const char* zj_doctor_report_text(const zj_doctor_report* report) {
  return report != nullptr ? report->text.c_str() : nullptr;
}
const char* zj_doctor_report_json(const zj_doctor_report* report) {
  return report != nullptr ? report->json.c_str() : nullptr;
}
void zj_doctor_report_free(zj_doctor_report* report) { delete report; }
