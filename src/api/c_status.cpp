// The C interface: the names of statuses.
#include <array>
#include <utility>

#include "zarrjet/base.h"

const char* zj_status_name(int32_t status) {
  constexpr std::array kNames{"ZJ_OK",
                              "ZJ_ERROR_INVALID_ARGUMENT",
                              "ZJ_ERROR_INDEX",
                              "ZJ_ERROR_NOT_FOUND",
                              "ZJ_ERROR_METADATA",
                              "ZJ_ERROR_UNSUPPORTED",
                              "ZJ_ERROR_CORRUPT_CHUNK",
                              "ZJ_ERROR_STORE",
                              "ZJ_ERROR_DEVICE",
                              "ZJ_ERROR_OUT_OF_MEMORY",
                              "ZJ_ERROR_CANCELLED",
                              "ZJ_ERROR_INTERNAL",
                              "ZJ_ERROR_EXISTS",
                              "ZJ_ERROR_READ_ONLY"};
  return status >= 0 && std::cmp_less(status, kNames.size()) ? kNames.at(status) : "unknown";
}
