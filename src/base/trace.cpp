#include "base/trace.hpp"

#if __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>

namespace zj {
namespace {

nvtxDomainHandle_t trace_domain() {
  static auto* const domain = nvtxDomainCreateA("zarrjet");
  return domain;
}

}  // namespace

TraceRange::TraceRange(const char* name, Ends ends) : ends_(ends) {
  const nvtxEventAttributes_t event{.version = NVTX_VERSION,
                                    .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                    .messageType = NVTX_MESSAGE_TYPE_ASCII,
                                    .message = {.ascii = name}};
  if (ends_ == Ends::in_scope) {
    nvtxDomainRangePushEx(trace_domain(), &event);
  } else {
    id_ = nvtxDomainRangeStartEx(trace_domain(), &event);
  }
}

TraceRange::~TraceRange() {
  if (ends_ == Ends::in_scope) {
    nvtxDomainRangePop(trace_domain());
  } else {
    nvtxDomainRangeEnd(trace_domain(), id_);
  }
}

}  // namespace zj
#else
zj::TraceRange::TraceRange(const char* /*name*/, Ends ends) : ends_(ends) {}
zj::TraceRange::~TraceRange() = default;
#endif
