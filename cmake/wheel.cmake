# Where things lie in the wheel, and what the command needs there beside itself.
set(CMAKE_INSTALL_BINDIR ${SKBUILD_SCRIPTS_DIR})
set(CMAKE_INSTALL_LIBDIR torch_wick/lib)
set(CMAKE_INSTALL_INCLUDEDIR torch_wick/include)
set(CMAKE_INSTALL_DATADIR torch_wick/share)
install(DIRECTORY bindings/torch/ DESTINATION torch_wick/glue)

# LAPACK is that of PyTorch, on which the wheel depends. macOS has one of its own.
if(NOT APPLE)
  target_sources(wick_command PRIVATE cli/wheel/lapack.c)
endif()

# PCRE2 is a copy of this machine's. It lies beside the environment's bin, and not in the package,
# whose path would have the version of Python in it.
find_library(WICK_PCRE2 NAMES libpcre2-8.so.0 libpcre2-8.0.dylib DOC "The PCRE2 for the wheel")
if(WICK_PCRE2)
  file(REAL_PATH ${WICK_PCRE2} pcre2_file)
  cmake_path(GET pcre2_file PARENT_PATH pcre2_folder)
  find_file(WICK_PCRE2_LICENCE NAMES LICENCE LICENCE.md copyright NO_DEFAULT_PATH
            PATHS ${pcre2_folder}/.. /usr/share/doc/libpcre2-8-0 /usr/share/licenses/pcre2-syntax
                  /usr/share/licenses/pcre2
            DOC "Its licence")
endif()
if(NOT WICK_PCRE2 OR NOT WICK_PCRE2_LICENCE)
  message(WARNING "Found no PCRE2 with its licence, so `wick generate --prompt` will need the "
                  "system's. Install it, or set WICK_PCRE2 and WICK_PCRE2_LICENCE.")
  return()
endif()
cmake_path(GET WICK_PCRE2 FILENAME pcre2_name)
file(REAL_PATH ${WICK_PCRE2_LICENCE} pcre2_licence)
install(FILES ${pcre2_file} DESTINATION ${SKBUILD_DATA_DIR}/lib/torch_wick RENAME ${pcre2_name})
install(FILES ${pcre2_licence} DESTINATION ${SKBUILD_METADATA_DIR}/licenses RENAME LICENSE.pcre2)
set_target_properties(wick_command PROPERTIES INSTALL_RPATH ${own_folder}/../lib/torch_wick)
