// A profiler, for NVTX_INJECTION64_PATH. It prints "DOMAIN NAME" as each range ends.
#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#include <cstdio>
#include <vector>

namespace {

thread_local std::vector<const char*> open_ranges;

// A domain's handle is its name, and so is a range's number.

nvtxDomainHandle_t create_domain(char* name) { return reinterpret_cast<nvtxDomainHandle_t>(name); }

void print(nvtxDomainHandle_t domain, const char* name) {
  std::printf("%s %s\n", reinterpret_cast<const char*>(domain), name);
}

int push(nvtxDomainHandle_t /*domain*/, const nvtxEventAttributes_t* event) {
  open_ranges.push_back(event->message.ascii);
  return 0;
}

int pop(nvtxDomainHandle_t domain) {
  print(domain, open_ranges.at(open_ranges.size() - 1));
  open_ranges.pop_back();
  return 0;
}

nvtxRangeId_t start(nvtxDomainHandle_t /*domain*/, const nvtxEventAttributes_t* event) {
  return reinterpret_cast<nvtxRangeId_t>(event->message.ascii);
}

void end(nvtxDomainHandle_t domain, nvtxRangeId_t range) {
  print(domain, reinterpret_cast<const char*>(range));  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" [[gnu::visibility("default")]] int InitializeInjectionNvtx2(
    NvtxGetExportTableFunc_t exported) {
  const auto* calls = static_cast<const NvtxExportTableCallbacks*>(exported(NVTX_ETID_CALLBACKS));
  NvtxFunctionTable table = nullptr;
  unsigned size = 0;
  if (calls->GetModuleFunctionTable(NVTX_CB_MODULE_CORE2, &table, &size) == 0) return 0;
  const auto set = [table](NvtxCallbackIdCore2 call, auto* function) {
    *table[call] = reinterpret_cast<NvtxFunctionPointer>(function);
  };
  set(NVTX_CBID_CORE2_DomainCreateA, create_domain);
  set(NVTX_CBID_CORE2_DomainRangePushEx, push);
  set(NVTX_CBID_CORE2_DomainRangePop, pop);
  set(NVTX_CBID_CORE2_DomainRangeStartEx, start);
  set(NVTX_CBID_CORE2_DomainRangeEnd, end);
  return 1;
}
