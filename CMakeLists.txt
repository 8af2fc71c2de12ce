cmake_minimum_required(VERSION 3.25)
project(zarrjet VERSION 0.1.0 LANGUAGES C CXX)

option(ZARRJET_CUDA "Build the CUDA backend" ON)
option(ZARRJET_PYTHON "Build the Python extension" OFF)
option(ZARRJET_TESTS "Build the C++ tests" OFF)
option(ZARRJET_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# Without contraction, the filters' float arithmetic rounds as NumPy's does.
add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:-Wall;-Wextra;-ffp-contract=off>"
                    "$<$<COMPILE_LANGUAGE:C,CXX>:-Wno-missing-field-initializers>")
if(ZARRJET_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=address,undefined)
endif()

include(cmake/Dependencies.cmake)

# One static library per folder of src/. What each links is all that it may use.
function(zj_add_layer name)
  file(GLOB sources CONFIGURE_DEPENDS src/${name}/*.cpp src/${name}/*.cu)
  add_library(zj_${name} STATIC ${sources})
  target_include_directories(zj_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(zj_${name} PUBLIC ${ARGN})
endfunction()

zj_add_layer(base)
zj_add_layer(format zj_base nlohmann_json::nlohmann_json)
zj_add_layer(codec zj_format zj::blosc zj::bz2 zj::crc32c zj::deflate zj::lz4 zj::lzma zj::zstd)
