# What `cmake --install` gives: the library, its headers, a CMake package, a pkg-config file and
# the Julia package. No file names the prefix, so the tree may be moved.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# The interface only grows, as abi/ records, so the SONAME stays. It is the file's own name, because
# a wheel cannot hold links.
set_target_properties(zarrjet PROPERTIES SOVERSION 0)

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
write_basic_package_version_file(package/zarrjetConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/package/zarrjetConfigVersion.cmake DESTINATION ${package_folder})

cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_INCLUDEDIR BASE_DIRECTORY ${CMAKE_INSTALL_FULL_LIBDIR}
           OUTPUT_VARIABLE include_from_lib)
configure_file(cmake/zarrjet.pc.in package/zarrjet.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/package/zarrjet.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATADIR}/licenses/zarrjet)
# From here the Julia package finds the library by itself.
install(DIRECTORY julia/ZarrJet DESTINATION ${CMAKE_INSTALL_DATADIR}/julia
        PATTERN test EXCLUDE PATTERN Manifest.toml EXCLUDE)
