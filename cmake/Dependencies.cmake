# Finds all that the build needs from outside. Whatever is missing is reported at once, with the
# packages that hold it.
include(CheckIncludeFileCXX)

macro(zj_missing what debian conda)
  list(APPEND missing "${what}")
  string(APPEND missing_debian " ${debian}")
  string(APPEND missing_conda " ${conda}")
endmacro()

# Makes the target zj::<name> of a header, and of LIBRARY if one is given. Several of the codec
# libraries ship neither a CMake package nor a pkg-config file on every distribution.
function(zj_find name header)
  cmake_parse_arguments(PARSE_ARGV 2 "" "" LIBRARY "")
  find_path(ZJ_${name}_INCLUDE ${header})
  if(_LIBRARY)
    find_library(ZJ_${name}_LIBRARY ${_LIBRARY})
  endif()
  if(ZJ_${name}_INCLUDE AND (ZJ_${name}_LIBRARY OR NOT _LIBRARY))
    add_library(zj::${name} INTERFACE IMPORTED GLOBAL)
    target_include_directories(zj::${name} INTERFACE ${ZJ_${name}_INCLUDE})
    target_link_libraries(zj::${name} INTERFACE ${ZJ_${name}_LIBRARY})
  endif()
endfunction()

macro(zj_require name header debian conda)
  zj_find(${name} ${header} ${ARGN})
  if(NOT TARGET zj::${name})
    zj_missing(${header} ${debian} ${conda})
  endif()
endmacro()

zj_require(blosc blosc.h libblosc-dev blosc LIBRARY blosc)
zj_require(bz2 bzlib.h libbz2-dev bzip2 LIBRARY bz2)
zj_require(deflate libdeflate.h libdeflate-dev libdeflate LIBRARY deflate)
zj_require(json nlohmann/json.hpp nlohmann-json3-dev nlohmann_json)
zj_require(lz4 lz4.h liblz4-dev lz4-c LIBRARY lz4)
zj_require(lzma lzma.h liblzma-dev liblzma-devel LIBRARY lzma)
zj_require(md md5.h libmd-dev libmd LIBRARY md)
zj_require(pugixml pugixml.hpp libpugixml-dev pugixml LIBRARY pugixml)
zj_require(snappy snappy-c.h libsnappy-dev snappy LIBRARY snappy)
zj_require(sodium sodium.h libsodium-dev libsodium LIBRARY sodium)
zj_require(z zlib.h zlib1g-dev zlib LIBRARY z)
zj_require(zstd zstd.h libzstd-dev zstd LIBRARY zstd)
# libcurl is loaded at run time, so only its headers are needed.
zj_require(curl curl/curl.h libcurl4-openssl-dev libcurl)

# Debian has no package of Google's crc32c, and ISA-L serves in its place.
zj_find(crc32c crc32c/crc32c.h LIBRARY crc32c)
if(NOT TARGET zj::crc32c)
  zj_require(isal isa-l/crc.h libisal-dev libcrc32c LIBRARY isal)
  add_library(zj::crc32c INTERFACE IMPORTED)
  target_link_libraries(zj::crc32c INTERFACE zj::isal)
  target_compile_definitions(zj::crc32c INTERFACE ZARRJET_ISAL)
endif()

# GCC 12 has no <format>, and {fmt} serves in its place.
check_include_file_cxx(format ZJ_HAS_FORMAT)
if(NOT ZJ_HAS_FORMAT)
  zj_require(fmt fmt/format.h libfmt-dev fmt LIBRARY fmt)
endif()

# NVTX is headers only, and a part of the CUDA toolkit. Without it a profiler sees no ranges.
find_path(ZJ_nvtx_INCLUDE nvtx3/nvToolsExt.h HINTS ENV CUDA_HOME ENV CUDA_PATH PATHS /usr/local/cuda
          PATH_SUFFIXES include targets/${CMAKE_SYSTEM_PROCESSOR}-linux/include)

if(ZARRJET_PYTHON)
  zj_require(dlpack dlpack/dlpack.h libdlpack-dev dlpack)
  find_package(Python 3.11 COMPONENTS Interpreter Development.Module
               OPTIONAL_COMPONENTS Development.SABIModule)
  if(NOT Python_FOUND)
    zj_missing("Python 3.11 or later, with Python.h" python3-dev python)
  endif()
endif()
if(ZARRJET_TESTS)
  if(NOT ZJ_nvtx_INCLUDE)
    zj_missing(nvtx3/nvToolsExt.h nvidia-cuda-dev cuda-nvtx-dev)
  endif()
  find_package(GTest)
  if(NOT TARGET GTest::gmock)
    zj_missing(GoogleTest libgmock-dev gtest)
  endif()
endif()
find_package(Threads REQUIRED)

if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 12)
  message(SEND_ERROR "zarrjet needs GCC 12 or later, and ${CMAKE_CXX_COMPILER} is "
                     "${CMAKE_CXX_COMPILER_VERSION}. Install g++-12 and set CXX=g++-12.")
endif()

if(missing)
  list(JOIN missing ", " missing)
  message(SEND_ERROR "zarrjet's build lacks ${missing}. Install them with one of:\n"
                     "  apt-get install${missing_debian}\n"
                     "  conda install --channel conda-forge${missing_conda}\n"
                     "Or run `make demo`, which installs everything under .env/ without root.")
endif()

if(ZARRJET_CUDA)
  # NVIDIA's packages put nvcc here, and not on PATH.
  find_program(CMAKE_CUDA_COMPILER NAMES $ENV{CUDACXX} nvcc NAMES_PER_DIR
               HINTS ENV CUDA_HOME ENV CUDA_PATH PATHS /usr/local/cuda PATH_SUFFIXES bin)
  # An error and not a warning, which pip would hide.
  if(NOT CMAKE_CUDA_COMPILER)
    message(FATAL_ERROR "NO CUDA COMPILER WAS FOUND, so this build could not use a GPU.\n"
                        "Install CUDA 12 or 13 (NVIDIA's cuda-toolkit, or conda-forge's cuda-nvcc), "
                        "or set CUDACXX to the path of nvcc. To build for the CPU alone:\n"
                        "  pip install --config-settings=cmake.define.ZARRJET_CUDA=OFF ...\n"
                        "  cmake -DZARRJET_CUDA=OFF ...")
  endif()
endif()

if(missing)
  message(FATAL_ERROR "Some packages are missing; see above.")
endif()
