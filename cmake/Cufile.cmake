# cuFile and the NVIDIA driver load at run time. JSON is for reading cufile.json.
target_link_libraries(zj_cufile PRIVATE nlohmann_json::nlohmann_json)

if(ZARRJET_TESTS)
  # Stands in for both libraries where there is no GPU.
  add_library(fake_cufile MODULE tests/cpp/support/fake_cuda.cpp tests/cpp/support/fake_cufile.cpp)
  target_include_directories(fake_cufile PRIVATE src)
  target_link_libraries(fake_cufile PRIVATE Threads::Threads)
  target_compile_options(fake_cufile PRIVATE -O0)
  set_target_properties(fake_cufile PROPERTIES UNITY_BUILD OFF)
  add_dependencies(zj_cufile fake_cufile)
endif()
