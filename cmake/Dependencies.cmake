# Finds a C library by its header and name, as the target zj::<name>. Several of the codec libraries
# ship neither a CMake package nor a pkg-config file on every distribution.
function(zj_find_library name header package)
  find_path(ZJ_${name}_INCLUDE ${header})
  find_library(ZJ_${name}_LIBRARY ${name})
  if(NOT ZJ_${name}_INCLUDE OR NOT ZJ_${name}_LIBRARY)
    message(FATAL_ERROR "lib${name} or ${header} is missing. Install conda-forge's `${package}`, "
                        "or run `make`, which installs everything under .env/.")
  endif()
  add_library(zj::${name} UNKNOWN IMPORTED GLOBAL)
  set_target_properties(zj::${name} PROPERTIES IMPORTED_LOCATION ${ZJ_${name}_LIBRARY}
                                               INTERFACE_INCLUDE_DIRECTORIES ${ZJ_${name}_INCLUDE})
endfunction()

zj_find_library(blosc blosc.h blosc)
zj_find_library(bz2 bzlib.h bzip2)
zj_find_library(crc32c crc32c/crc32c.h libcrc32c)
zj_find_library(deflate libdeflate.h libdeflate)
zj_find_library(lz4 lz4.h lz4-c)
zj_find_library(lzma lzma.h liblzma-devel)
zj_find_library(snappy snappy-c.h snappy)
zj_find_library(zstd zstd.h zstd)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(Threads REQUIRED)
