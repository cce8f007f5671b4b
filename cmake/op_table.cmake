# Reads the rows of the op table (src/ops/row.h), and writes <wick/ops.h> and the list of rows.
# The compiler then holds each prototype against the definition that the row's macro makes.
#
#   cmake -DROOT=<source folder> -DOUT=<folder> -P op_table.cmake
cmake_minimum_required(VERSION 3.20)

file(STRINGS ${ROOT}/src/ops/row.h kinds REGEX "^#define WK_AS_")
foreach(line IN LISTS kinds)
  string(REGEX MATCH "WK_AS_([A-Z]+)\\(pick\\) pick\\(([^,]+)," unused "${line}")
  set(type_of_${CMAKE_MATCH_1} "${CMAKE_MATCH_2}")
endforeach()
set(result_of_UPDATE "void ")
set(result_of_OP2 "wk_pair ")
set(result_of_OP3 "wk_triple ")
set(result_of_OP4 "wk_tuple ")
set(result_of_OP5 "wk_tuple ")

# Semicolons and brackets mean something in CMake's lists, so they travel in disguise.
macro(read_disguised file variable)
  file(READ ${file} ${variable})
  string(REPLACE ";" "<semicolon>" ${variable} "${${variable}}")
  string(REPLACE "[" "<open>" ${variable} "${${variable}}")
  string(REPLACE "]" "<close>" ${variable} "${${variable}}")
endmacro()

function(add_row macro name arguments)
  string(REGEX MATCHALL "\\([A-Z]+, [A-Za-z0-9_]+" arguments "${arguments}")
  foreach(argument IN LISTS arguments)
    string(REGEX MATCH "([A-Z]+), (.+)" unused "${argument}")
    string(APPEND parameters ", ${type_of_${CMAKE_MATCH_1}} ${CMAKE_MATCH_2}")
  endforeach()
  string(REPLACE "* " "*" parameters "${parameters}")
  set(result "wk_tensor *")
  if(result_of_${macro})
    set(result "${result_of_${macro}}")
  endif()
  string(APPEND header "WK_API ${result}wk_${name}(wk_scope *s${parameters});\n")
  if(macro STREQUAL "OP")
    string(APPEND header "WK_API ${result}wk_${name}_out(wk_scope *s, wk_tensor *out${parameters});\n")
  endif()
  set(header "${header}" PARENT_SCOPE)
  set(rows "${rows} \\\n  X(${name})" PARENT_SCOPE)
endfunction()

# The function is declared already, so its comment only gains a heading.
function(add_sparse_body name comment)
  set(heading "/* wk_${name}() takes sparse tensors.")
  string(REPLACE "/*" "${heading}\n *" comment "${comment}")
  if(comment STREQUAL "\n")
    set(comment "\n${heading} */\n")
  endif()
  set(header "${header}${comment}" PARENT_SCOPE)
  set(sparse_bodies "${sparse_bodies} \\\n  X(${name})" PARENT_SCOPE)
endfunction()

string(APPEND header "\n/* Elementwise formulas. */\n\n")
read_disguised(${ROOT}/src/prim/formulas.def text)
string(REGEX MATCHALL "\nWK_(UNARY|BINARY)\\([a-z0-9_]+" formulas "${text}")
foreach(formula IN LISTS formulas)
  string(REGEX MATCH "WK_([A-Z]+)\\((.+)" unused "${formula}")
  if(CMAKE_MATCH_1 STREQUAL "UNARY")
    add_row(OP ${CMAKE_MATCH_2} "(OPERAND, self)")
  else()
    add_row(OP ${CMAKE_MATCH_2} "(OPERAND, self), (OPERAND, other)")
  endif()
endforeach()

set(comment "/\\*([^*]|\\*+[^*/])*\\*+/")
file(GLOB families ${ROOT}/src/ops/*.c)
foreach(family IN LISTS families)
  read_disguised(${family} text)
  string(REGEX MATCHALL "\n(${comment}\n)?WK_(OP|OP[2-5]|VIEW|MUTATOR|UPDATE|SPARSE)\\([^{]+" found "${text}")
  if(found)
    string(REGEX MATCH "^${comment}" introduction "${text}")
    string(APPEND header "\n${introduction}\n")
  endif()
  foreach(row IN LISTS found)
    string(REGEX MATCH "^(.*\n)WK_([A-Z0-9]+)\\([ \n]*([A-Za-z0-9_]+),(.*)" unused "${row}")
    if(CMAKE_MATCH_2 STREQUAL "SPARSE")
      add_sparse_body(${CMAKE_MATCH_3} "${CMAKE_MATCH_1}")
    else()
      string(APPEND header "${CMAKE_MATCH_1}")
      add_row(${CMAKE_MATCH_2} ${CMAKE_MATCH_3} "${CMAKE_MATCH_4}")
    endif()
  endforeach()
endforeach()

string(REPLACE "<semicolon>" ";" header "${header}")
string(REPLACE "<open>" "[" header "${header}")
string(REPLACE "<close>" "]" header "${header}")
file(WRITE ${OUT}/op_rows.h "#define WK_ALL_ROWS(X)${rows}\n")
file(APPEND ${OUT}/op_rows.h "#define WK_ALL_SPARSE_BODIES(X)${sparse_bodies}\n")
file(WRITE ${OUT}/wick/ops.h "\
/* The ops. Generated from the rows of the op table; `wick ops` lists their ATen names and defaults.
 *
 * Each follows PyTorch in its arguments, promotion, broadcasting and strides, and its results
 * belong to `s`. An optional argument takes NULL, WK_NO_DIMS, WK_NO_SCALAR or WK_DTYPE_NONE for
 * None. wk_tensor_number() passes a number where a tensor is expected.
 *
 * A function that ends in _out writes into `out`, which must have the result's sizes, and returns
 * it. Passing the first input as `out` runs the op in place. */
#ifndef WICK_OPS_H
#define WICK_OPS_H

#include <wick/types.h>
${header}
#endif
")
