# Debian 12 has 3.25.1, which lacks C++20 for CUDA. pip then fetches a newer one by itself.
cmake_minimum_required(VERSION 3.25.2)
project(zarrjet VERSION 0.2.0 LANGUAGES C CXX)

option(ZARRJET_CUDA "Build the CUDA backend" ON)
option(ZARRJET_PYTHON "Build the Python extension" OFF)
option(ZARRJET_TESTS "Build the C++ tests" OFF)
option(ZARRJET_UNITY "Compile each folder as one file; OFF makes rebuilds quicker" ON)
set(ZARRJET_PYTHON311 "" CACHE FILEPATH "A Python 3.11 to build a second extension for")
set(ZARRJET_SANITIZE "" CACHE STRING "Sanitizers to build with, as -fsanitize takes them")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# Without contraction, the arithmetic of filters and conversions rounds as NumPy's does.
add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:-Wall;-Wextra;-ffp-contract=off>"
                    "$<$<COMPILE_LANGUAGE:C,CXX>:-Wno-missing-field-initializers>")
if(ZARRJET_SANITIZE)
  add_compile_options(-fsanitize=${ZARRJET_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${ZARRJET_SANITIZE})
endif()
if(ZARRJET_SANITIZE MATCHES undefined AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 13)
  # These two guard every access, and their messages cost a fifth of the build. A null or misaligned
  # pointer ends in SIGILL, for which ASan prints the stack, given handle_sigill=1.
  add_compile_options(-fsanitize-trap=null,alignment)
endif()

# A folder compiles in a third of the time as one file, so a layer's private names must differ.
set(CMAKE_UNITY_BUILD ${ZARRJET_UNITY})
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
if(ZARRJET_TESTS AND ZARRJET_UNITY)
  # GCC collects its garbage only above 1 GiB, which saves a twentieth of its time.
  add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,GNU>:--param=ggc-min-heapsize=1048576>)
endif()

include(cmake/Dependencies.cmake)

function(zj_reuse_headers target from)
  # CMake would warn for each source file.
  if(NOT CMAKE_DISABLE_PRECOMPILE_HEADERS)
    target_precompile_headers(${target} REUSE_FROM ${from})
  endif()
endfunction()

# The sources in a folder of src/ and below it, but for the folders in ARGN.
function(zj_sources out folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
       src/${folder}/*.cpp src/${folder}/*.cu)
  foreach(other IN LISTS ARGN)
    list(FILTER sources EXCLUDE REGEX "^src/${folder}/${other}/")
  endforeach()
  foreach(source IN LISTS sources)
    # The builds for testing join a whole layer. What is shipped keeps the inlining it was timed with.
    set(group src/${folder})
    if(CMAKE_BUILD_TYPE STREQUAL Release)
      cmake_path(GET source PARENT_PATH group)
    endif()
    string(MAKE_C_IDENTIFIER ${group} group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
  set(${out} ${sources} PARENT_SCOPE)
endfunction()

# A static library of one folder. What it links is all that it may use.
function(zj_add_layer name folder)
  cmake_parse_arguments(PARSE_ARGV 2 layer "" "" "WITHOUT;USES")
  zj_sources(sources ${folder} ${layer_WITHOUT})
  add_library(${name} STATIC ${sources})
  set_target_properties(${name} PROPERTIES UNITY_BUILD_MODE GROUP)
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${name} PUBLIC Threads::Threads ${layer_USES})
  if(folder STREQUAL base)
    target_precompile_headers(zj_base PRIVATE cmake/standard_headers.hpp)
  elseif(NOT folder STREQUAL gpu/cuda)
    zj_reuse_headers(${name} zj_base)
  endif()
endfunction()

zj_add_layer(zj_base base USES ${CMAKE_DL_LIBS})
if(NOT ZJ_HAS_FORMAT)
  target_link_libraries(zj_base PUBLIC zj::fmt)
endif()
if(ZJ_nvtx_INCLUDE)
  target_include_directories(zj_base SYSTEM PRIVATE ${ZJ_nvtx_INCLUDE})
endif()
zj_add_layer(zj_format format USES zj_base zj::json)
zj_add_layer(zj_codec codec USES zj_format zj::blosc zj::bz2 zj::crc32c zj::deflate zj::lz4 zj::lzma
             zj::snappy zj::z zj::zstd)
zj_add_layer(zj_store store USES zj_format zj::curl)
# Zip stores decompress their entries.
target_link_libraries(zj_store PRIVATE zj::bz2 zj::deflate zj::lzma zj::zstd)
# Clouds answer in XML, and their requests are signed and have checksums.
target_link_libraries(zj_store PRIVATE zj::md zj::pugixml zj::sodium)
zj_add_layer(zj_view view USES zj_codec)
zj_add_layer(zj_plan plan USES zj_view)
zj_add_layer(zj_runtime runtime USES zj_plan zj_store)
zj_add_layer(zj_node node USES zj_runtime)
zj_add_layer(zj_cufile gpu/cufile USES zj_store)
zj_add_layer(zj_decode gpu/kernels/decode USES zj_codec)
zj_add_layer(zj_encode gpu/kernels/encode USES zj_decode)
if(ZARRJET_SANITIZE MATCHES undefined)
  # Instrumented, the emulated codecs take most of the tests' time. scripts/fuzz.sh runs them
  # under ASan and UBSan, and here only their arrays' bounds are checked.
  foreach(kernels zj_decode zj_encode)
    target_compile_options(${kernels} PRIVATE -O2 -fno-sanitize=all -fsanitize=bounds)
    set_target_properties(${kernels} PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)
  endforeach()
endif()
zj_add_layer(zj_gpu gpu WITHOUT cuda cufile kernels/decode kernels/encode
             USES zj_runtime zj_cufile zj_encode)
zj_add_layer(zj_read read USES zj_gpu)
zj_add_layer(zj_write write USES zj_read)

if(ZARRJET_CUDA)
  # Each major architecture runs on its minor ones, and the PTX of sm_90 on all that come later.
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90)
    set(blackwell 100-real 120-real)
  endif()
  enable_language(CUDA)
  if(CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER_EQUAL 12.8)
    list(APPEND CMAKE_CUDA_ARCHITECTURES ${blackwell})
  endif()
  find_package(CUDAToolkit 12 REQUIRED)
  zj_add_layer(zj_cuda gpu/cuda WITHOUT absent USES zj_gpu CUDA::cudart_static)
  set_target_properties(zj_cuda PROPERTIES CUDA_STANDARD 20 CUDA_VISIBILITY_PRESET hidden
                                           UNITY_BUILD OFF)
  target_compile_options(zj_cuda PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--fmad=false>)
else()
  add_library(zj_cuda STATIC src/gpu/cuda/absent/gpu.cpp)
  target_link_libraries(zj_cuda PUBLIC zj_gpu)
endif()
zj_add_layer(zj_context context USES zj_write zj_cuda)

zj_sources(capi_sources capi)
add_library(zarrjet SHARED ${capi_sources})
target_include_directories(zarrjet PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
zj_reuse_headers(zarrjet zj_base)
target_compile_definitions(zarrjet PRIVATE ZARRJET_VERSION="${PROJECT_VERSION}")
target_link_libraries(zarrjet PRIVATE zj_context zj_node)
# The threads that run completions never stop, so the library stays loaded after dlclose.
target_link_options(zarrjet PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/src/capi/exports.map
                    LINKER:--no-undefined LINKER:-z,nodelete)
if(NOT ZARRJET_SANITIZE)
  # The host process may have loaded an older C++ runtime already.
  target_link_options(zarrjet PRIVATE -static-libstdc++)
endif()
# An installed library finds the codec libraries where the build found them.
set_target_properties(zarrjet PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON DEFINE_SYMBOL "")
include(cmake/Install.cmake)

if(ZARRJET_PYTHON)
  add_subdirectory(python)
endif()
if(ZARRJET_TESTS)
  enable_testing()
  add_subdirectory(tests/cpp)
  # The decoders' and encoders' tests have one thread.
  if(NOT ZARRJET_SANITIZE STREQUAL thread)
    add_subdirectory(tests/decoders)
    add_subdirectory(tests/encoders)
  endif()
endif()
