cmake_minimum_required(VERSION 3.25)
project(read_rows LANGUAGES C)

option(WITH_CUDA "Also build read_rows_cuda, which reads into GPU memory" OFF)

find_package(zarrjet 0.1 REQUIRED)

add_executable(read_rows read_rows.c)
target_link_libraries(read_rows PRIVATE zarrjet::zarrjet)

if(WITH_CUDA)
  find_package(CUDAToolkit REQUIRED)
  add_executable(read_rows_cuda read_rows.c)
  target_compile_definitions(read_rows_cuda PRIVATE WITH_CUDA)
  target_link_libraries(read_rows_cuda PRIVATE zarrjet::zarrjet CUDA::cudart)
endif()
