#include "linking.h"

#include "regions.h"
#include "thread_exits.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/utsname.h>
#include <unistd.h>

static const char library_name[] = "model.so";

void wk_share_library_of(const void *address) {
  Dl_info found;
  if (address && dladdr(address, &found))
    dlopen(found.dli_fname, RTLD_NOW | RTLD_NOLOAD | RTLD_GLOBAL);
}

/* A model would get some of its functions from each, and their tensors are not alike. */
static void check_no_libtorch(wk_scope *s) {
  static const char *const names[] = {"libtorch_cpu.so", "libtorch_cpu.dylib"};
  for (int i = 0; i < WK_COUNT(names); i++) {
    void *loaded = dlopen(names[i], RTLD_LAZY | RTLD_NOLOAD);
    if (!loaded) continue;
    dlclose(loaded);
    wk_fail(s, WK_ERROR_UNSUPPORTED,
            "wick's shim cannot work in a process that has libtorch, which defines the same "
            "functions. Use torch._inductor.aoti_load_package there");
  }
}

/* The first of those that a package lists and this processor lacks, or NULL. */
static const char *lacking_instructions(const char *listed) {
#if defined(__x86_64__)
#define UNLESS(feature, name) strstr(listed, name) && !__builtin_cpu_supports(feature) ? name:
  return UNLESS("avx2", "AVX2") UNLESS("avx512bw", "AVX512") UNLESS("avx512vnni", "AVX512_VNNI")
      NULL;
#else
  (void)listed;
  return NULL;
#endif
}

static void check_machine(wk_scope *s, const wk_package *p) {
  struct utsname here;
  if (uname(&here) != 0) return;
  if ((*p->platform && strcasecmp(p->platform, here.sysname) != 0) ||
      (*p->machine && strcmp(p->machine, here.machine) != 0))
    wk_fail(s, WK_ERROR_UNSUPPORTED, "the package was compiled for %s on %s, and this is %s on %s",
            p->platform, p->machine, here.sysname, here.machine);
  const char *lacking = lacking_instructions(p->instructions);
  if (lacking)
    wk_fail(s, WK_ERROR_UNSUPPORTED, "the package was compiled for %s, which this processor lacks",
            lacking);
}

static bool starts_with(const char *text, const char *start) {
  return strncmp(text, start, strlen(start)) == 0;
}

/* The system's loader would name only the first that is missing, and would load libtorch. */
static void check_names(wk_scope *s, wk_member names) {
  char missing[sizeof s->message / 2] = "";
  for (const char *name = NULL; (name = wk_package_next_name(names, name));) {
    if (starts_with(name, "libtorch") || starts_with(name, "libc10"))
      wk_fail(s, WK_ERROR_UNSUPPORTED,
              "the package links %s. Compile it with aot_inductor.link_libtorch=False", name);
    bool is_ours = starts_with(name, "aoti_torch_") || starts_with(name, "Sleef_");
    size_t length = strlen(missing);
    if (is_ours && !dlsym(RTLD_DEFAULT, name))
      snprintf(missing + length, sizeof missing - length, "%s%s", length ? ", " : "", name);
  }
  if (*missing)
    wk_fail(s, WK_ERROR_UNSUPPORTED, "the package calls what wick's shim lacks: %s%s", missing,
            strstr(missing, "proxy_executor")
                ? ". A proxy executor runs ops in libtorch, such as custom ones"
                : "");
}

static void make_folder(wk_scope *s, wk_linked *linked) {
  const char *home = getenv("TMPDIR");
  home = home && *home ? home : "/tmp";
  snprintf(linked->folder, sizeof linked->folder, "%s/wick-XXXXXX", home);
  if (wk_ok(s) && mkdtemp(linked->folder)) return;
  wk_fail(s, WK_ERROR_FILE, "cannot unpack the package in %s: %s. Set TMPDIR", home,
          strerror(errno));
  linked->folder[0] = '\0';
}

typedef struct path {
  char text[PATH_MAX + NAME_MAX + 2];
} path;

static path path_of(const wk_linked *linked, const char *name) {
  path made;
  snprintf(made.text, sizeof made.text, "%s/%.*s", linked->folder, NAME_MAX, name);
  return made;
}

/* Has the library call the shim for these. The new names are no longer than the old. */
static bool reroute(wk_scope *s, FILE *file, wk_member library, wk_member names) {
  static const char *const routes[][2] = {{"GOMP_parallel", "wk_aoti_fork"},
                                          {"GOMP_barrier", "wk_aoti_meet"},
                                          {"__cxa_thread_atexit", "wk_aoti_at_exit"}};
  bool is_written = true;
  for (const char *name = NULL; (name = wk_package_next_name(names, name));) {
    for (int i = 0; i < WK_COUNT(routes); i++) {
      if (strcmp(name, routes[i][0]) != 0) continue;
      if (starts_with(name, "GOMP_")) wk_regions_start(s);
      is_written &= fseeko(file, name - (const char *)library.data, SEEK_SET) == 0 &&
                    fwrite(routes[i][1], strlen(routes[i][1]) + 1, 1, file) == 1;
    }
  }
  return is_written;
}

static void unpack(wk_scope *s, const wk_linked *linked, wk_package_file part, wk_member names) {
  if (!wk_ok(s)) return;
  FILE *file = fopen(path_of(linked, part.name).text, "wbx");
  bool is_written =
      file && fwrite(part.bytes.data, 1, part.bytes.size_bytes, file) == part.bytes.size_bytes &&
      reroute(s, file, part.bytes, names);
  if ((file && fclose(file) != 0) || !is_written)
    wk_fail(s, WK_ERROR_FILE, "cannot unpack the package in %s: %s", linked->folder,
            strerror(errno));
}

void wk_package_link(wk_scope *s, const wk_package *package, wk_linked *linked) {
  wk_member names = wk_package_names(package);
  check_no_libtorch(s);
  check_machine(s, package);
  if (!wk_ok(s)) return;
  wk_share_library_of(library_name);
  check_names(s, names);
  make_folder(s, linked);
  unpack(s, linked, (wk_package_file){library_name, package->library}, names);
  for (int i = 0; i < package->kernel_count; i++)
    unpack(s, linked, package->kernels[i], (wk_member){NULL, 0});
  linked->library = wk_ok(s) ? dlopen(path_of(linked, library_name).text, RTLD_NOW) : NULL;
  if (wk_ok(s) && !linked->library)
    wk_fail(s, WK_ERROR_UNSUPPORTED, "cannot load the package's library: %s", dlerror());
}

void wk_package_settle(wk_linked *linked) {
  unlink(path_of(linked, library_name).text);
  if (rmdir(linked->folder) == 0) linked->folder[0] = '\0';
}

void wk_package_unlink(wk_linked *linked) {
  if (linked->library) {
    wk_thread_exits_finish(dlsym(linked->library, "AOTInductorModelContainerRun"));
    dlclose(linked->library);
  }
  DIR *folder = *linked->folder ? opendir(linked->folder) : NULL;
  if (!folder) return;
  for (const struct dirent *entry = NULL; (entry = readdir(folder));)
    unlinkat(dirfd(folder), entry->d_name, 0);
  closedir(folder);
  rmdir(linked->folder);
}
