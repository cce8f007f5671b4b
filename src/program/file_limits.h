/* The most that a file may hold. Each is far above what real models bring, and docs/export.md lists
 * them. A tensor's rank and size have the limits of any tensor. */
#pragma once

enum {
  WK_MOST_MEMBERS = 1000000, /* of an archive */
  WK_MOST_JSON_BYTES = 1 << 30,
  WK_MOST_NESTING = 256,   /* of JSON, where a subgraph takes 7 levels */
  WK_MOST_NODES = 1000000, /* of a graph and its subgraphs together */

  /* Compressed members other than tensors may together inflate to the first of these, and the
   * second for each byte of the file. With the tensors, they must fit the machine's memory. */
  WK_FREE_TEXT_BYTES = 16 << 20,
  WK_MOST_TEXT_RATIO = 256,

  /* A formula of sizes that goes beyond one of these is passed over. */
  WK_MOST_FORMULA_BYTES = 1 << 14,
  WK_MOST_FORMULA_TOKENS = 128,
  WK_MOST_FORMULA_NESTING = 64,
};
