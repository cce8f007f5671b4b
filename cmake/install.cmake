# What `cmake --install` gives. All of it finds the rest by relative paths, so the prefix may move.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(own_folder $<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>)
set(shared_libraries wick)
if(TARGET wick_aoti)
  list(APPEND shared_libraries wick_aoti)
  set_target_properties(wick_aoti PROPERTIES INSTALL_RPATH ${own_folder})
endif()

if(SKBUILD)
  include(${CMAKE_CURRENT_LIST_DIR}/wheel.cmake)
else()
  # Until 1.0, a minor release may change the ABI. A wheel has no links, and so goes without these.
  set_target_properties(${shared_libraries} PROPERTIES VERSION ${PROJECT_VERSION}
                        SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
  install(TARGETS wick_static EXPORT wick INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(FILES LICENSE TYPE DOC)
endif()

install(TARGETS wick_command)
install(TARGETS ${shared_libraries} wick_executorch EXPORT wick
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/wick ${generated}/wick TYPE INCLUDE)
install(DIRECTORY bindings/executorch DESTINATION ${CMAKE_INSTALL_DATADIR}/wick)
target_sources(wick_executorch INTERFACE
               $<INSTALL_INTERFACE:${CMAKE_INSTALL_DATADIR}/wick/executorch/backend.cpp>)

# find_package(wick)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/wick)
write_basic_package_version_file(wick-config-version.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT wick NAMESPACE wick:: FILE wick-config.cmake DESTINATION ${package_folder})
install(FILES ${PROJECT_BINARY_DIR}/wick-config-version.cmake DESTINATION ${package_folder})

# pkg-config wick
cmake_path(ABSOLUTE_PATH CMAKE_INSTALL_LIBDIR BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX}
           OUTPUT_VARIABLE libraries)
cmake_path(ABSOLUTE_PATH CMAKE_INSTALL_INCLUDEDIR BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX}
           OUTPUT_VARIABLE headers)
cmake_path(RELATIVE_PATH headers BASE_DIRECTORY ${libraries})
list(TRANSFORM system_libraries REPLACE "^([^-].*)" "-l\\1" OUTPUT_VARIABLE system_flags)
list(JOIN system_flags " " system_flags)
configure_file(cmake/wick.pc.in wick.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/wick.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
