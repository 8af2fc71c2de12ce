find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)
find_path(ZJ_dlpack_INCLUDE dlpack/dlpack.h REQUIRED)

file(GLOB binding_sources CONFIGURE_DEPENDS src/*.cpp)
nanobind_add_module(_native NB_SUPPRESS_WARNINGS ${binding_sources})
target_link_libraries(_native PRIVATE zarrjet)
target_include_directories(_native SYSTEM PRIVATE ${ZJ_dlpack_INCLUDE})

# The extension and links to the sources make a package, so PYTHONPATH=<build>/python works.
set(package ${CMAKE_BINARY_DIR}/python/zarrjet)
set_target_properties(_native PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH $ORIGIN)
file(MAKE_DIRECTORY ${package})
file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/zarrjet zarrjet/*)
list(REMOVE_ITEM entries __pycache__)
foreach(entry IN LISTS entries)
  cmake_path(SET source ${CMAKE_CURRENT_SOURCE_DIR}/zarrjet/${entry})
  cmake_path(RELATIVE_PATH source BASE_DIRECTORY ${package})
  file(CREATE_LINK ${source} ${package}/${entry} SYMBOLIC)
endforeach()

# xarray and zarr-python find their plug-ins through a distribution's entry points.
set(pyproject ${PROJECT_SOURCE_DIR}/pyproject.toml)
set(write_dist_info ${CMAKE_CURRENT_SOURCE_DIR}/write_dist_info.py)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${pyproject} ${write_dist_info})
execute_process(COMMAND ${Python_EXECUTABLE} ${write_dist_info} ${pyproject}
                        ${CMAKE_BINARY_DIR}/python COMMAND_ERROR_IS_FATAL ANY)

install(TARGETS _native zarrjet LIBRARY DESTINATION zarrjet COMPONENT python NAMELINK_SKIP
                                        EXCLUDE_FROM_ALL)
