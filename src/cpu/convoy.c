/* Convoys. The places of all members make one parallel loop. */
#include "prim/convoy.h"
#include "cpu/cpu.h"

static void run_places(const void *context, int64_t begin, int64_t end, char *scratch) {
  (void)scratch;
  const wk_convoy *convoy = context;
  for (int i = 0; i < convoy->count && end > 0; i++) {
    int64_t count = convoy->members[i].count;
    int64_t first = wk_greater(begin, 0);
    if (first < count) {
      wk_command part = wk_convoy_command(convoy, i);
      wk_loop_narrow(&part.map.loop, 0, first, wk_lesser(end, count) - first);
      wk_cpu_map_here(&part.map);
    }
    begin -= count;
    end -= count;
  }
}

void wk_cpu_convey(wk_scope *s, wk_device *device, const wk_convoy *convoy) {
  /* Folds and copies have their own ways to share work. */
  bool is_joint = convoy->first.primitive == WK_PRIM_map && !wk_map_is_copy(&convoy->first.map);
  int64_t total = 0;
  for (int i = 0; i < convoy->count && wk_ok(s); i++) {
    total += convoy->members[i].count;
    if (is_joint) continue;
    wk_command command = wk_convoy_command(convoy, i);
    device->backend->submit(s, device, &command);
  }
  if (is_joint) wk_cpu_run(s, (wk_job){run_places, convoy, total, .cost = 1});
}
