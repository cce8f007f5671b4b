/* Chooses among the driver's own products and three portable ones. */
#include "gpu/matmul.h"

/* With so few rows a product is bound by reading `b`, and square tiles would be mostly idle. */
enum { BLOCK_ROWS = 4, THIN_ROWS = 16, AXPY_PACKS = 8 };

void wk_gpu_add_epilogue(const wk_epilogue *epilogue, wk_variant *variant, wk_launch *launch,
                         wk_epilogue_args *args) {
  variant->parts[0] = &wk_text_matmul_args;
  variant->parts[1] = &wk_text_epilogue;
  variant->expression = epilogue->expression;
  variant->first_slot = (uint8_t)(launch->buffer_count + 1);
  for (int i = 0; i < epilogue->expression.input_count; i++) {
    args->inputs[i] = wk_gpu_matrix_args(epilogue->inputs[i]);
    args->constants[i] = epilogue->constants[i];
    if (epilogue->expression.inputs[i].source == WK_SOURCE_MEMORY)
      launch->buffers[launch->buffer_count++] = epilogue->inputs[i].at.buffer;
  }
}

/* Each group makes `rows` by `columns` results. */
static void launch(wk_scope *s, wk_gpu *gpu, const wk_matmul_command *matmul, wk_variant variant,
                   int64_t rows, int64_t columns) {
  variant.parts[2] = &wk_text_matmul_common;
  variant.parts[3] = &wk_text_matmul_grid;
  variant.dtype = matmul->out.at.dtype;
  if (!variant.threads) variant.threads = WK_THREADS;
  int64_t down = wk_ceil_div(matmul->m, rows);
  int64_t across = wk_ceil_div(matmul->n, columns);
  wk_matmul_args args = {
      .out = wk_gpu_matrix_args(matmul->out),
      .a = wk_gpu_matrix_args(matmul->a),
      .b = wk_gpu_matrix_args(matmul->b),
      .addend = wk_gpu_matrix_args(matmul->addend),
      .alpha = matmul->alpha,
      .beta = matmul->beta,
      .m = matmul->m,
      .n = matmul->n,
      .k = matmul->k,
      .down = (u32)down,
      .across = (u32)across,
      .scales = !wk_bits_are_one(matmul->alpha, variant.dtype),
      .adds = matmul->addend.at.buffer != NULL,
  };
  wk_launch operands = WK_LAUNCH(args, matmul->out.at.buffer, matmul->a.at.buffer,
                                 matmul->b.at.buffer, matmul->addend.at.buffer);
  wk_gpu_add_epilogue(&matmul->epilogue, &variant, &operands, &args.epilogue);
  wk_gpu_launch(s, gpu, &variant, operands, matmul->batch * down * across);
}

static int block_rows(const wk_matmul_command *matmul) {
  return matmul->m == 1 ? 1 : BLOCK_ROWS;
}

static int dots_width(const wk_matmul_command *matmul) {
  wk_matrix a = matmul->a;
  wk_matrix b = matmul->b;
  if (a.column != 1 || b.row != 1) return 1;
  return wk_pack_width(
      b.at.dtype, WK_DIMS(matmul->k, a.at.offset, a.batch, a.row, b.at.offset, b.batch, b.column));
}

/* The threads that share a column: as many as leave each several packs. */
static int dots_team(const wk_matmul_command *matmul, int width) {
  enum { SMALL = 16, USUAL = 32, LARGE = 128, PACKS_EACH = 4 };
  int64_t most = matmul->k / width / PACKS_EACH;
  if (most >= LARGE) return LARGE;
  return most >= USUAL ? USUAL : SMALL;
}

static void by_dots(wk_scope *s, wk_gpu *gpu, const wk_matmul_command *matmul) {
  int width = dots_width(matmul);
  int team = dots_team(matmul, width);
  wk_variant variant = {&wk_text_matmul_dots,
                        .defines = {WK_NUMBER_OF("ROWS", block_rows(matmul)),
                                    WK_NUMBER_OF("WIDTH", width), WK_NUMBER_OF("TEAM", team)}};
  launch(s, gpu, matmul, variant, block_rows(matmul), WK_THREADS / team);
}

static void by_axpys(wk_scope *s, wk_gpu *gpu, const wk_matmul_command *matmul) {
  wk_matrix b = matmul->b;
  int width = wk_pack_width(b.at.dtype, WK_DIMS(matmul->n, b.at.offset, b.batch, b.row));
  wk_variant variant = {&wk_text_matmul_axpys, .defines = {WK_NUMBER_OF("ROWS", block_rows(matmul)),
                                                           WK_NUMBER_OF("WIDTH", width),
                                                           WK_NUMBER_OF("PACKS", AXPY_PACKS)}};
  launch(s, gpu, matmul, variant, block_rows(matmul), (int64_t)AXPY_PACKS * width);
}

/* Large tiles read less, when the sums fit in registers and there are tiles enough to go round. */
static wk_tiling portable_tiling(const wk_gpu *gpu, const wk_matmul_command *matmul) {
  int64_t large_tiles = matmul->batch * (matmul->m / 128) * (matmul->n / 128);
  bool narrow = wk_width(wk_compute_dtype(matmul->out.at.dtype)) <= 4;
  int tile = narrow && large_tiles >= gpu->facts.processor_count ? 128 : 64;
  return (wk_tiling){&wk_text_matmul_tiles, tile, WK_THREADS};
}

wk_variant wk_gpu_tiled_variant(wk_gpu *gpu, const wk_matmul_command *matmul, int *tile) {
  wk_tiling tiling = {NULL, 0, 0};
  if (gpu->driver->tiling && !gpu->device.is_plain)
    tiling = gpu->driver->tiling(gpu->context, matmul);
  if (tiling.kernel)
    wk_device_took(&gpu->device, tiling.kernel->name);
  else
    tiling = portable_tiling(gpu, matmul);
  *tile = tiling.tile;
  return (wk_variant){tiling.kernel, .parts[4] = &wk_text_matmul_slabs,
                      .defines = {WK_NUMBER_OF("TILE", tiling.tile)}, .threads = tiling.threads};
}

static void by_tiles(wk_scope *s, wk_gpu *gpu, const wk_matmul_command *matmul) {
  int tile = 0;
  wk_variant variant = wk_gpu_tiled_variant(gpu, matmul, &tile);
  variant.parts[5] = &wk_text_matmul_factors;
  launch(s, gpu, matmul, variant, tile, tile);
}

/* One row times packed columns runs at the memory's speed, and is quicker to launch than any
 * library's call. */
static bool by_library(wk_scope *s, wk_gpu *gpu, const wk_matmul_command *matmul) {
  bool decoding = matmul->m == 1 && dots_width(matmul) > 1;
  return !decoding && gpu->driver->matmul && !gpu->device.is_plain &&
         wk_gpu_library_matmul(s, gpu, matmul);
}

/* A library knows no epilogue. Its product and a map in place still beat a portable kernel. */
static void end_in_place(wk_scope *s, wk_gpu *gpu, const wk_matmul_command *matmul) {
  wk_map_command map;
  wk_epilogue_as_map(&matmul->epilogue, matmul->out,
                     (wk_patch){0, 0, 0, matmul->batch, matmul->m, matmul->n}, &matmul->out, &map);
  wk_gpu_map(s, gpu, &map);
}

void wk_gpu_matmul(wk_scope *s, wk_gpu *gpu, const wk_matmul_command *command) {
  if (by_library(s, gpu, command)) {
    wk_gpu_took_library(gpu, gpu->driver->library);
    if (wk_has_epilogue(&command->epilogue)) end_in_place(s, gpu, command);
  } else if (command->m > THIN_ROWS) {
    by_tiles(s, gpu, command);
  } else if (command->b.row == 1) {
    by_dots(s, gpu, command);
  } else {
    by_axpys(s, gpu, command);
  }
}
