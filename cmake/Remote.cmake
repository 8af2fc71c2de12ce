# libcurl is loaded at run time, so only its headers are needed.
find_path(ZJ_curl_INCLUDE curl/curl.h)
if(NOT ZJ_curl_INCLUDE)
  message(FATAL_ERROR "curl/curl.h is missing. Install conda-forge's `libcurl`, or run `make`, "
                      "which installs everything under .env/.")
endif()
target_include_directories(zj_remote SYSTEM PRIVATE ${ZJ_curl_INCLUDE})
