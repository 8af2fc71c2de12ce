# The only code of the library that these run is the decoders. Instrumented, the tests' own code
# would take longer than they do.
if(ZARRJET_SANITIZE)
  add_compile_options(-fno-sanitize=all)
endif()

add_library(zj_decoder_support STATIC
            crafted_deflate.cpp crafted_entropy.cpp crafted_tokens.cpp crafted_zstd.cpp
            reference.cpp samples.cpp)
target_link_libraries(zj_decoder_support PUBLIC zj_decode zj::z)

add_executable(decoder_tests
               checksums_test.cpp decoders_test.cpp split_deflate_test.cpp split_lz4_test.cpp)
target_compile_definitions(decoder_tests
                           PRIVATE ZARRJET_FIELDS="${PROJECT_SOURCE_DIR}/../shared/corpus/fields")
target_compile_options(decoder_tests PRIVATE -O0)
target_link_libraries(decoder_tests PRIVATE zj_decoder_support GTest::gtest_main)
target_link_options(decoder_tests PRIVATE LINKER:--allow-shlib-undefined)
include(GoogleTest)
gtest_discover_tests(decoder_tests DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 120)

# scripts/fuzz.sh builds the fuzzers with Clang. This gives clang-tidy their compile commands.
file(GLOB parser_fuzzers CONFIGURE_DEPENDS ../fuzz/*.cpp)
add_library(zj_fuzzers OBJECT EXCLUDE_FROM_ALL fuzz_decoders.cpp ${parser_fuzzers})
target_link_libraries(zj_fuzzers PRIVATE zj_decoder_support zj_plan zj_store)

# scripts/gpu-check.sh runs these.
if(ZARRJET_CUDA)
  add_library(zj_gpu_batch STATIC gpu_batch.cpp)
  target_link_libraries(zj_gpu_batch PUBLIC zj_decoder_support zj_cuda)
  foreach(program mutate_on_gpu race_nvcomp)
    add_executable(${program} ${program}.cpp)
    target_link_libraries(${program} PRIVATE zj_gpu_batch)
  endforeach()
  add_executable(mutate_long_on_gpu mutate_long_on_gpu.cpp mutate_kernels.cu)
  target_link_libraries(mutate_long_on_gpu PRIVATE zj_gpu_batch)
  set_target_properties(mutate_long_on_gpu PROPERTIES CUDA_STANDARD 20)
endif()
