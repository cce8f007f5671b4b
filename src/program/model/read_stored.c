/* The weights, buffers and constants that a file holds. */
#include "program/model/reader.h"

#include <stdio.h>
#include <string.h>

const wk_json *wk_read_member(wk_reader *r, wk_model *model, const char *folder, const char *name) {
  return wk_archive_json(r->s, &r->scratch, &model->archive,
                         wk_archive_find(&model->archive, folder, name));
}

wk_store wk_store_open(wk_reader *r, wk_model *model, const char *folder, const char *config) {
  wk_store store = {folder, wk_json_get(wk_read_member(r, model, folder, config), "config")};
  if (!store.entries)
    wk_fail(r->s, WK_ERROR_UNSUPPORTED,
            "the .pt2 file has no %s. Export the model with torch 2.11 or later", config);
  return store;
}

static bool lies_inside(const wk_stored *x, size_t size_bytes) {
  int64_t last = x->offset;
  bool is_valid = x->offset >= 0 && x->sizes.count == x->strides.count;
  bool is_empty = false;
  for (int d = 0; is_valid && d < x->sizes.count; d++) {
    int64_t reach = 0;
    is_empty |= x->sizes.values[d] == 0;
    is_valid = x->sizes.values[d] >= 0 && x->strides.values[d] >= 0 &&
               !__builtin_mul_overflow(x->sizes.values[d] - 1, x->strides.values[d], &reach) &&
               !__builtin_add_overflow(last, reach, &last);
  }
  return is_valid && (is_empty || last < (int64_t)size_bytes / wk_width(x->dtype));
}

/* A storage that the caller supplies becomes a member, so that tensors can share it. */
static int find_storage(wk_reader *r, wk_archive *archive, const char *folder, const char *name) {
  int found = wk_archive_find(archive, folder, name);
  if (found >= 0 || !r->options->find_storage) return found;
  wk_member member = {0};
  member.data = r->options->find_storage(r->options->context, name, &member.size_bytes);
  size_t path_bytes = strlen(folder) + strlen(name) + 1;
  char *path = member.data ? wk_pool_alloc(r->s, r->pool, path_bytes, 1) : NULL;
  if (!path) return -1;
  snprintf(path, path_bytes, "%s%s", folder, name);
  return wk_archive_add(r->s, r->pool, archive, path, (wk_zip_entry){path, member});
}

/* Until they are settled, a stored tensor's payload is a member of the archive. */
void wk_read_stored(wk_reader *r, wk_model *model, const wk_store *store, const char *name,
                    int value) {
  const wk_json *entry = wk_json_get(store->entries, name);
  const wk_json *meta = wk_json_get(entry, "tensor_meta");
  if (wk_json_bool(wk_json_get(entry, "use_pickle"), false))
    wk_fail(r->s, WK_ERROR_UNSUPPORTED,
            "%s is stored as a pickle, as a subclass of Tensor is. Make it a plain tensor", name);
  const char *path = wk_json_text(wk_json_get(entry, "path_name"), "");
  int member = find_storage(r, &model->archive, store->folder, path);
  if (!wk_reader_check(r, meta && member >= 0, "it lacks the tensor", name)) return;

  wk_facts facts = wk_read_facts(r, meta);
  int64_t offset = wk_json_int(wk_json_get(wk_json_get(meta, "storage_offset"), "as_int"), -1);
  wk_stored x = {value, member, facts.dtype, offset, facts.sizes, facts.strides};
  model->stored = wk_pool_grow(r->s, r->pool, model->stored, model->stored_count, sizeof x);
  if (wk_ok(r->s) &&
      wk_reader_check(r, lies_inside(&x, model->archive.members[member].bytes.size_bytes),
                      "too few bytes are stored for", name))
    model->stored[model->stored_count++] = x;
}

static void mark(bool *is_used, wk_ids values) {
  for (int i = 0; i < values.count; i++)
    if (values.values[i] >= 0) is_used[values.values[i]] = true;
}

void wk_settle_stored(wk_reader *r, wk_model *model) {
  wk_graph *graph = model->graph;
  bool *is_used = wk_pool_alloc(r->s, &r->scratch, (size_t)graph->value_count, sizeof(bool));
  const wk_stored **firsts = (const wk_stored **)wk_pool_alloc(
      r->s, &r->scratch, (size_t)model->archive.names.count, sizeof(wk_stored *));
  model->payloads = wk_pool_alloc(r->s, r->pool, (size_t)model->stored_count, sizeof(wk_payload));
  if (!wk_ok(r->s)) return;
  mark(is_used, graph->outputs);
  for (int i = 0; i < graph->node_count; i++)
    mark(is_used, graph->nodes[i].uses);

  int count = model->stored_count;
  model->stored_count = 0;
  for (int i = 0; i < count; i++) {
    if (!is_used[model->stored[i].value]) continue;
    wk_stored *x = &model->stored[model->stored_count++];
    *x = model->stored[i];
    const wk_stored *first = firsts[x->payload];
    if (first) {
      x->payload = first->payload;
      graph->facts[x->value].family = first->value;
    } else {
      wk_member member = wk_zip_open(r->s, r->pool, &model->archive.members[x->payload]);
      firsts[x->payload] = x;
      x->payload = model->payload_count++;
      model->payloads[x->payload] = (wk_payload){member.data, member.size_bytes};
    }
  }
}
