#include "program/model/effects.h"
#include "program/model/reader.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The newest schema that wick was tested with. Within a major version, later ones only add. */
enum { SCHEMA_MAJOR = 8, SCHEMA_MINOR = 20 };

/* Fails if a member that is there says anything else. */
static void check_member(wk_reader *r, wk_archive *archive, const char *name,
                         const char *expected) {
  int found = wk_archive_find(archive, "", name);
  if (found < 0) return;
  wk_member text = wk_archive_text(r->s, r->pool, archive, found);
  if (text.data &&
      (text.size_bytes != strlen(expected) || memcmp(text.data, expected, text.size_bytes) != 0))
    wk_fail(r->s, WK_ERROR_UNSUPPORTED, "the file's %s is %.*s, and wick " WK_VERSION " reads %s",
            name, (int)wk_lesser((int64_t)text.size_bytes, 16), (const char *)text.data, expected);
}

static const char *kind_of(const wk_archive *archive) {
  if (wk_archive_has(archive, "serialized_exported_program")) return "one from an older torch";
  if (wk_archive_has(archive, "constants.pkl"))
    return "a TorchScript module. Save the model with torch.export instead";
  if (wk_archive_has(archive, "data.pkl")) return WK_CHECKPOINT;
  if (wk_archive_has(archive, "data/aotinductor/"))
    return "an AOTInductor package, which only `wick run` and wk_aoti_load() take";
  if (archive->names.count == 1 && strstr(archive->names.each->text, ".pt2"))
    return "a zip file with such a file inside. Unpack it first";
  return "a zip file with no models/model.json";
}

static const wk_json *read_description(wk_reader *r, wk_model *model) {
  wk_archive *archive = &model->archive;
  if (wk_archive_find(archive, "models/", "model.json") < 0)
    wk_fail(r->s, WK_ERROR_UNSUPPORTED,
            "expected a file from torch.export.save of torch 2.11 or later, got %s",
            kind_of(archive));
  check_member(r, archive, "archive_format", "pt2");
  check_member(r, archive, "archive_version", "0");
  check_member(r, archive, "byteorder", "little");
  return wk_read_member(r, model, "models/", "model.json");
}

/* Asking for one later cannot fail. */
static void open_extras(wk_reader *r, wk_archive *archive) {
  for (int i = 0; i < archive->names.count && wk_ok(r->s); i++)
    if (wk_archive_name_after(archive, i, "extra/")) wk_archive_text(r->s, r->pool, archive, i);
}

static int by_text(const void *a, const void *b) {
  return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* The remedy comes first, since a very long list is cut. */
static void refuse_missing(wk_reader *r) {
  int count = r->missing.count;
  const char **names =
      (const char **)wk_pool_alloc(r->s, &r->scratch, (size_t)count, sizeof(char *));
  if (!names || count == 0) return;
  for (int i = 0; i < count; i++)
    names[i] = r->missing.each[i].text;
  qsort((void *)names, (size_t)count, sizeof *names, by_text);
  char list[sizeof r->s->message];
  size_t length = 0;
  for (int i = 0; i < count && length < sizeof list; i++)
    length +=
        (size_t)snprintf(list + length, sizeof list - length, "%s%s", i ? ", " : "", names[i]);
  wk_fail(r->s, WK_ERROR_UNSUPPORTED,
          "the model calls %d op%s that wick lacks. Save it with torch_wick.export, or after "
          "run_decompositions(), which express ops by others where PyTorch can. It lacks: %s",
          count, count == 1 ? "" : "s", list);
}

static void read_program(wk_reader *r, wk_model *model, const wk_json *description) {
  wk_scope *s = r->s;
  const wk_json *version = wk_json_get(description, "schema_version");
  long long major = wk_json_int(wk_json_get(version, "major"), -1);
  long long minor = wk_json_int(wk_json_get(version, "minor"), -1);
  if (wk_reader_check(r, major >= 0, "it has no", "schema version") && major != SCHEMA_MAJOR)
    wk_fail(s, WK_ERROR_UNSUPPORTED,
            "the model has schema version %lld.%lld, and wick " WK_VERSION " reads %d.%d. %s",
            major, minor, SCHEMA_MAJOR, SCHEMA_MINOR,
            major > SCHEMA_MAJOR ? "Update wick, or export with an older torch"
                                 : "Export the model with torch 2.11 or later");
  model->graph = wk_pool_alloc(s, r->pool, 1, sizeof *model->graph);
  if (!model->graph) return;
  wk_read_signed_graph(r, model, description);
  refuse_missing(r);
  size_t length = strlen(s->message);
  if (!wk_ok(s) && minor > SCHEMA_MINOR)
    snprintf(s->message + length, sizeof s->message - length,
             " (the model has schema version %lld.%lld, and this wick knows %d.%d)", major, minor,
             SCHEMA_MAJOR, SCHEMA_MINOR);
}

/* The code after a compiled graph counts on its results' strides. What it was given stays itself.
 */
static void lay_out_results(wk_reader *r, wk_model *model) {
  wk_graph *graph = model->graph;
  bool *is_given = wk_pool_alloc(r->s, &r->scratch, (size_t)graph->value_count, sizeof(bool));
  if (!is_given) return;
  for (int i = 0; i < graph->inputs.count; i++)
    is_given[graph->facts[graph->inputs.values[i]].family] = true;
  for (int i = 0; i < model->stored_count; i++)
    is_given[graph->facts[model->stored[i].value].family] = true;
  wk_listing nameless = {graph};
  for (int i = 0; i < graph->outputs.count; i++) {
    int *value = &graph->outputs.values[i];
    if (*value >= 0 && !is_given[graph->facts[*value].family])
      *value = wk_listing_lay_out(r, &nameless, *value);
  }
}

static void note_writes(wk_model *model) {
  const wk_graph *graph = model->graph;
  for (int i = 0; i < graph->inputs.count; i++)
    model->inputs[i].is_written = graph->facts[graph->inputs.values[i]].is_written;
  for (int i = 0; i < model->stored_count; i++) {
    const wk_stored *x = &model->stored[i];
    model->payloads[x->payload].is_written |= graph->facts[x->value].is_written;
  }
}

wk_model *wk_model_read(wk_scope *s, const void *data, size_t size_bytes,
                        const wk_program_options *options) {
  wk_model *model = wk_host_alloc(s, sizeof *model);
  if (!model) return NULL;
  wk_reader r = {s, options, &model->pool};
  model->archive = wk_archive_read(s, r.pool, data, size_bytes);
  if (wk_ok(s)) read_program(&r, model, read_description(&r, model));
  if (wk_ok(s)) wk_settle_stored(&r, model);
  open_extras(&r, &model->archive);
  if (wk_ok(s)) wk_trace_effects(s, r.pool, model->graph);
  if (wk_ok(s)) lay_out_results(&r, model);
  wk_pool_free(&r.scratch);
  if (!wk_ok(s)) {
    wk_model_destroy(model);
    return NULL;
  }
  note_writes(model);
  return model;
}

void wk_model_destroy(wk_model *model) {
  wk_pool_free(&model->pool);
  free(model);
}

const void *wk_model_extra(const wk_model *model, const char *name, size_t *size_bytes) {
  int found = wk_archive_find(&model->archive, "extra/", name);
  if (found < 0) return NULL;
  *size_bytes = model->archive.members[found].bytes.size_bytes;
  return model->archive.members[found].bytes.data;
}

bool wk_model_check_inputs(wk_scope *s, const wk_model *model, wk_tensors inputs) {
  return wk_demands_check(s, model->demands, model->inputs, inputs);
}
