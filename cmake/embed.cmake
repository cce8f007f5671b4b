# Embeds kernel files as the wk_text objects wk_text_<name without suffix>.
#
#   cmake -DFILES=<list> -DOUT=<folder> -P embed.cmake
cmake_minimum_required(VERSION 3.20)

foreach(file IN LISTS FILES)
  get_filename_component(name ${file} NAME_WE)
  file(READ ${file} bytes HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
  string(APPEND declarations "extern const wk_text wk_text_${name};\n")
  string(APPEND definitions "const wk_text wk_text_${name} = {\"${name}\", (const char[]){${bytes}0}};\n")
endforeach()
file(WRITE ${OUT}/kernel_texts.h "#pragma once\n#include \"gpu/driver.h\"\n${declarations}")
file(WRITE ${OUT}/kernel_texts.c "#include \"kernel_texts.h\"\n${definitions}")
