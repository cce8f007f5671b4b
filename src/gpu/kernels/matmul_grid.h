/* The grid of a product whose arguments count its blocks of results, `down` and `across`. */

/* A group's matrix, and the first row and column of its block of results. */
typedef struct {
  i64 batch, row, column;
} block;

INLINE block block_in_grid(u32 down, u32 across, u32 group, int rows, int columns) {
  block mine;
  mine.column = (i64)(group % across) * columns;
  mine.row = (i64)(group / across % down) * rows;
  mine.batch = group / across / down;
  return mine;
}

#define find_block(args, group, rows, columns)                                                     \
  block_in_grid((args)->down, (args)->across, group, rows, columns)
