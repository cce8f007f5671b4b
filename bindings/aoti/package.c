#include "package.h"

#include <string.h>

static const char models[] = "data/aotinductor/";

static bool ends_with(const char *text, const char *end) {
  return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

/* For a member of a model's folder, its path from that folder's name on. Else NULL. */
static const char *path_in_models(const wk_archive *archive, int member) {
  const char *path = wk_archive_name_after(archive, member, models);
  return path && strchr(path, '/') ? path : NULL;
}

static const char *only_model(wk_scope *s, wk_pool *pool, const wk_archive *archive) {
  const char *only = NULL;
  for (int i = 0; i < archive->names.count; i++) {
    const char *path = path_in_models(archive, i);
    const char *name = path ? wk_pool_string(s, pool, path, strcspn(path, "/")) : only;
    if (only && strcmp(only, name) != 0)
      wk_fail(s, WK_ERROR_VALUE, "the package has several models, such as %s and %s. Name one",
              only, name);
    only = name;
  }
  if (!only)
    wk_fail(s, WK_ERROR_VALUE, "expected an AOTInductor package, got a zip file with no %s",
            models);
  return only ? only : "";
}

static void read_metadata(wk_scope *s, wk_package *p, wk_archive *archive, int member) {
  const wk_json *json = wk_archive_json(s, &p->pool, archive, member);
  p->device = wk_json_text(wk_json_get(json, "AOTI_DEVICE_KEY"), "");
  p->platform = wk_json_text(wk_json_get(json, "AOTI_PLATFORM"), "");
  p->machine = wk_json_text(wk_json_get(json, "AOTI_MACHINE"), "");
  p->instructions = wk_json_text(wk_json_get(json, "AOTI_CPU_ISA"), "");
  p->capability = wk_json_text(wk_json_get(json, "AOTI_COMPUTE_CAPABILITY"), "");
}

static void note_file(wk_scope *s, wk_package *p, const char *name, wk_archive *archive,
                      int member) {
  if (strchr(name, '/')) return;
  wk_zip_entry *entry = &archive->members[member];
  if (ends_with(name, ".so") || ends_with(name, ".dylib"))
    p->library = wk_zip_open(s, &p->pool, entry);
  if (ends_with(name, "_weights.blob")) p->weights = wk_zip_open(s, &p->pool, entry);
  if (ends_with(name, "_metadata.json") && (!p->device || ends_with(name, "wrapper_metadata.json")))
    read_metadata(s, p, archive, member);
  if (!ends_with(name, ".cubin") && !ends_with(name, ".fatbin")) return;
  wk_package_file kernel = {name, wk_zip_open(s, &p->pool, entry)};
  p->kernels = wk_pool_grow(s, &p->pool, p->kernels, p->kernel_count, sizeof kernel);
  if (wk_ok(s)) p->kernels[p->kernel_count++] = kernel;
}

static wk_archive open_archive(wk_scope *s, wk_package *p, const char *path) {
  p->file = wk_mapping_open(s, path);
  return wk_ok(s) ? wk_archive_read(s, &p->pool, p->file.data, p->file.size_bytes)
                  : (wk_archive){0};
}

bool wk_is_package(const char *path) {
  wk_scope *s = wk_scope_open();
  wk_package p = {0};
  wk_archive archive = open_archive(s, &p, path);
  bool has_model = false;
  for (int i = 0; i < archive.names.count && wk_ok(s); i++)
    has_model |= path_in_models(&archive, i) != NULL;
  has_model = has_model && wk_archive_find(&archive, "models/", "model.json") < 0;
  wk_package_close(&p);
  wk_scope_close(s);
  return has_model;
}

wk_package wk_package_open(wk_scope *s, const char *path, const char *name) {
  wk_package p = {0};
  wk_archive archive = open_archive(s, &p, path);
  p.name = name || !wk_ok(s) ? name : only_model(s, &p.pool, &archive);
  for (int i = 0; i < archive.names.count && wk_ok(s); i++) {
    const char *inside = path_in_models(&archive, i);
    size_t length = strlen(p.name);
    if (inside && strncmp(inside, p.name, length) == 0 && inside[length] == '/')
      note_file(s, &p, inside + length + 1, &archive, i);
  }
  if (wk_ok(s) && !(p.library.data && p.device))
    wk_fail(s, WK_ERROR_VALUE,
            "the package has no compiled library and metadata for a model \"%s\"", p.name);
  return p;
}

void wk_package_close(wk_package *package) {
  wk_pool_free(&package->pool);
  wk_mapping_close(package->file);
}

/* Zero where the file ends before it. */
static uint64_t number_at(wk_member file, uint64_t at, size_t size_bytes) {
  uint64_t number = 0;
  if (at <= file.size_bytes && size_bytes <= file.size_bytes - at)
    memcpy(&number, (const char *)file.data + at, size_bytes);
  return number;
}

/* The offsets are those of ELF64's header and of its section headers. */
wk_member wk_package_names(const wk_package *package) {
  enum { SECTION_BYTES = 64, DYNAMIC_SYMBOLS = 11 };
  wk_member file = package->library;
  if (number_at(file, 0, 6) != 0x0102464C457F) return (wk_member){NULL, 0};
  uint64_t sections = number_at(file, 40, 8);
  for (uint64_t i = 0; i < number_at(file, 60, 2); i++) {
    uint64_t section = sections + i * SECTION_BYTES;
    if (number_at(file, section + 4, 4) != DYNAMIC_SYMBOLS) continue;
    uint64_t strings = sections + number_at(file, section + 40, 4) * SECTION_BYTES;
    uint64_t at = number_at(file, strings + 24, 8);
    uint64_t size_bytes = number_at(file, strings + 32, 8);
    const char *bytes = file.data;
    if (at < file.size_bytes && size_bytes - 1 < file.size_bytes - at &&
        !bytes[at + size_bytes - 1])
      return (wk_member){bytes + at, size_bytes};
  }
  return (wk_member){NULL, 0};
}

const char *wk_package_next_name(wk_member names, const char *name) {
  size_t at = name ? (size_t)(name - (const char *)names.data) + strlen(name) + 1 : 0;
  return at < names.size_bytes ? (const char *)names.data + at : NULL;
}
