#include "program/model/archive.h"

#include "program/file_limits.h"

#include <stdio.h>
#include <string.h>

static const char *kind_of(wk_member file) {
  static const struct {
    size_t at;
    const char *mark, *kind;
  } kinds[] = {
      {2, "\x8a\x0a\x6c\xfc\x9c\x46", WK_CHECKPOINT},
      {0, "\x1f\x8b", "a gzip file. Unpack it first"},
      {0, "version https://git-lfs", "a Git LFS pointer. Fetch the file with `git lfs pull`"},
      {0, "\x93NUMPY", "a .npy file"},
      {0, "GGUF", "a GGUF file"},
      {4, "ET12", "a .pte file, which ExecuTorch runs"},
      {8, "{\"", "a .safetensors file, which holds tensors and no graph"},
      {0, "\x80", "a pickle, which wick never reads. Save the model with torch.export"},
  };
  for (int i = 0; i < WK_COUNT(kinds); i++) {
    size_t length = strlen(kinds[i].mark);
    if (file.size_bytes >= kinds[i].at + length &&
        memcmp((const char *)file.data + kinds[i].at, kinds[i].mark, length) == 0)
      return kinds[i].kind;
  }
  return file.size_bytes ? "one that is no zip file" : "an empty file";
}

/* The length of the folder in which a path is `name`, or SIZE_MAX. */
static size_t folder_of(const char *path, const char *name) {
  if (strlen(path) < strlen(name)) return SIZE_MAX;
  size_t length = strlen(path) - strlen(name);
  bool is_named = strcmp(path + length, name) == 0 && (length == 0 || path[length - 1] == '/');
  return is_named ? length : SIZE_MAX;
}

/* PyTorch puts all in one folder. Zipping again may drop it, wrap it, and put files beside it. */
static const char *find_root(wk_scope *s, wk_pool *pool, wk_zip zip) {
  static const char *const marks[] = {"archive_format", "models/model.json"};
  const char *path = zip.count ? zip.entries[0].path : "";
  size_t shortest = SIZE_MAX;
  for (int i = 0; i < zip.count; i++) {
    for (int mark = 0; mark < WK_COUNT(marks); mark++) {
      size_t length = folder_of(zip.entries[i].path, marks[mark]);
      if (length >= shortest) continue;
      path = zip.entries[i].path;
      shortest = length;
    }
  }
  if (shortest == SIZE_MAX) shortest = strchr(path, '/') ? strcspn(path, "/") + 1 : 0;
  return wk_pool_string(s, pool, path, shortest);
}

int wk_archive_add(wk_scope *s, wk_pool *pool, wk_archive *archive, const char *name,
                   wk_zip_entry member) {
  if (wk_names_get(&archive->names, name) < 0)
    archive->members = wk_pool_grow(s, pool, archive->members, archive->names.count, sizeof member);
  int number = wk_names_enter(s, pool, &archive->names, name);
  if (!wk_ok(s)) return -1;
  archive->members[number] = member;
  return number;
}

wk_archive wk_archive_read(wk_scope *s, wk_pool *pool, const void *data, size_t size_bytes) {
  wk_member file = {data, size_bytes};
  wk_archive archive = {.text_room_bytes = WK_FREE_TEXT_BYTES + WK_MOST_TEXT_RATIO * size_bytes};
  if (!wk_is_zip(file)) {
    wk_fail(s, WK_ERROR_VALUE, "expected a .pt2 file from torch.export.save, got %s",
            kind_of(file));
    return archive;
  }
  wk_zip zip = wk_zip_read(s, pool, file);
  const char *root = find_root(s, pool, zip);
  size_t length = strlen(root);
  for (int i = 0; i < zip.count && wk_ok(s); i++)
    if (strncmp(zip.entries[i].path, root, length) == 0)
      wk_archive_add(s, pool, &archive, zip.entries[i].path + length, zip.entries[i]);
  return archive;
}

int wk_archive_find(const wk_archive *archive, const char *folder, const char *name) {
  char path[1024];
  bool fits = (size_t)snprintf(path, sizeof path, "%s%s", folder, name) < sizeof path;
  return fits ? wk_names_get(&archive->names, path) : -1;
}

const char *wk_archive_name_after(const wk_archive *archive, int member, const char *start) {
  const char *name = archive->names.each[member].text;
  return strncmp(name, start, strlen(start)) == 0 ? name + strlen(start) : NULL;
}

bool wk_archive_has(const wk_archive *archive, const char *start) {
  for (int i = 0; i < archive->names.count; i++)
    if (wk_archive_name_after(archive, i, start)) return true;
  return false;
}

wk_member wk_archive_text(wk_scope *s, wk_pool *pool, wk_archive *archive, int member) {
  wk_zip_entry *entry = &archive->members[member];
  size_t inflated_bytes = entry->bytes.data ? 0 : entry->bytes.size_bytes;
  if (inflated_bytes > archive->text_room_bytes)
    wk_fail(s, WK_ERROR_UNSUPPORTED,
            "%s inflates to %zu bytes, and %zu is the most for a file of this size. Zip it without "
            "compression",
            entry->path, inflated_bytes, archive->text_room_bytes);
  else
    archive->text_room_bytes -= inflated_bytes;
  return wk_zip_open(s, pool, entry);
}

/* Parsing a graph of too many nodes would take seconds. Counting a key that each has does not. */
static bool check_node_count(wk_scope *s, const char *name, wk_member text) {
  static const char key[] = "\"target\":";
  if (!wk_ok(s) || text.size_bytes / strlen(key) <= WK_MOST_NODES) return wk_ok(s);
  const char *at = (const char *)text.data;
  const char *end = at + text.size_bytes;
  for (int count = 1; wk_ok(s) && (at = memmem(at, (size_t)(end - at), key, strlen(key))); at++)
    if (count++ > WK_MOST_NODES)
      wk_fail(s, WK_ERROR_UNSUPPORTED, "%s has more than %d nodes, which is the most", name,
              WK_MOST_NODES);
  return wk_ok(s);
}

const wk_json *wk_archive_json(wk_scope *s, wk_pool *pool, wk_archive *archive, int member) {
  if (member < 0) return NULL;
  const char *name = archive->names.each[member].text;
  wk_zip_entry closed = archive->members[member];
  if (!wk_json_check_size(s, name, closed.bytes.size_bytes)) return NULL;
  wk_pool room = {0};
  wk_member text = wk_archive_text(s, &room, archive, member);
  const wk_json *json = check_node_count(s, name, text)
                            ? wk_json_parse(s, pool, name, text.data, text.size_bytes)
                            : NULL;
  archive->members[member] = closed;
  wk_pool_free(&room);
  return json;
}
