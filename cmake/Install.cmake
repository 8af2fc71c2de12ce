# What `cmake --install` gives: the library, its headers, a CMake package and a pkg-config file. No
# file names the prefix, so the tree may be moved.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# Before 1.0, each minor version may change the interface. A wheel cannot hold the links.
if(NOT SKBUILD)
  set_target_properties(zarrjet PROPERTIES VERSION ${PROJECT_VERSION}
                        SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
endif()

# The C++ layer is only headers, and a target of its own so that C projects need no C++ compiler.
add_library(zarrjet_cxx INTERFACE)
target_link_libraries(zarrjet_cxx INTERFACE zarrjet)
target_compile_features(zarrjet_cxx INTERFACE cxx_std_20)
set_target_properties(zarrjet_cxx PROPERTIES EXPORT_NAME cxx)
add_library(zarrjet::zarrjet ALIAS zarrjet)
add_library(zarrjet::cxx ALIAS zarrjet_cxx)

install(TARGETS zarrjet zarrjet_cxx EXPORT zarrjet INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/ TYPE INCLUDE)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/zarrjet)
install(EXPORT zarrjet NAMESPACE zarrjet:: FILE zarrjetConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(package/zarrjetConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/package/zarrjetConfigVersion.cmake DESTINATION ${package_folder})

cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_INCLUDEDIR BASE_DIRECTORY ${CMAKE_INSTALL_FULL_LIBDIR}
           OUTPUT_VARIABLE include_from_lib)
configure_file(cmake/zarrjet.pc.in package/zarrjet.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/package/zarrjet.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
