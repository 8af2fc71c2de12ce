# As for the decoders, the tests' own code is not instrumented.
if(ZARRJET_SANITIZE)
  add_compile_options(-fno-sanitize=all)
endif()

add_library(zj_encoder_support STATIC fields.cpp judge.cpp)
target_include_directories(zj_encoder_support PUBLIC ../decoders)
target_link_libraries(zj_encoder_support PUBLIC zj_decoder_support zj_encode)

add_executable(encoder_tests encoders_test.cpp)
target_compile_options(encoder_tests PRIVATE -O0)
target_link_libraries(encoder_tests PRIVATE zj_encoder_support GTest::gtest_main)
target_link_options(encoder_tests PRIVATE LINKER:--allow-shlib-undefined)
include(GoogleTest)
gtest_discover_tests(encoder_tests DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 120)

# scripts/fuzz.sh builds the fuzzer with Clang. This gives clang-tidy its compile command.
add_library(zj_encoder_fuzzer OBJECT EXCLUDE_FROM_ALL fuzz_encoders.cpp)
target_link_libraries(zj_encoder_fuzzer PRIVATE zj_encoder_support)

# scripts/gpu-check.sh runs it, and finds it beside the decoders' programs.
if(ZARRJET_CUDA)
  add_executable(race_encoders race_encoders.cpp)
  target_link_libraries(race_encoders PRIVATE zj_encoder_support zj_cuda)
  set_target_properties(race_encoders PROPERTIES RUNTIME_OUTPUT_DIRECTORY
                                                 ${PROJECT_BINARY_DIR}/tests/decoders)
endif()
