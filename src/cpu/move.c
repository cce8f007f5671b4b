/* Moving elements bit for bit. With a constant width, each memcpy is one load and one store. */
#include "cpu/cpu.h"

#include <string.h>

#define MOVE_EACH(to_place, from_place, width)                                                     \
  for (int64_t i = 0; i < count; i++)                                                              \
  memcpy(to + (to_place) * (width), from + (from_place) * (width), width)

#define MOVE(to_place, from_place)                                                                 \
  if (width == 1) MOVE_EACH(to_place, from_place, 1);                                              \
  if (width == 2) MOVE_EACH(to_place, from_place, 2);                                              \
  if (width == 4) MOVE_EACH(to_place, from_place, 4);                                              \
  if (width == 8) MOVE_EACH(to_place, from_place, 8);                                              \
  if (width == 16) MOVE_EACH(to_place, from_place, 16)

void wk_cpu_move(char *to, int64_t to_stride, const char *from, int64_t from_stride, int64_t count,
                 int64_t width) {
  if (to_stride == 1 && from_stride == 1 && count > 1) {
    memcpy(to, from, (size_t)(count * width));
    return;
  }
  MOVE(i * to_stride, i * from_stride);
}

void wk_cpu_gather(char *to, int64_t to_stride, const char *from, const int64_t *places,
                   int64_t count, int64_t width) {
  MOVE(i * to_stride, places[i]);
}

void wk_cpu_scatter(char *to, const int64_t *places, const char *from, int64_t from_stride,
                    int64_t count, int64_t width) {
  MOVE(places[i], i * from_stride);
}
