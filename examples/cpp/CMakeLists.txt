cmake_minimum_required(VERSION 3.25)
project(save_batch LANGUAGES CXX)

find_package(zarrjet 0.1 REQUIRED)

add_executable(save_batch save_batch.cpp)
target_link_libraries(save_batch PRIVATE zarrjet::cxx)
