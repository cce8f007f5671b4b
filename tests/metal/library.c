/* From source text to a pipeline. compile.py does the compiling. */
#include "stand_in.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <link.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { COMPILE_FAILURE = 3, COMPILE_WARNING = 4, MATH_SAFE = 0, FUNCTIONS_PRECISE = 1 };

typedef struct options {
  object head;
  bool is_safe, is_precise;
  size_t version;
} options;

METHOD(init) {
  return REPLY(self);
}

METHOD(set_version) {
  size_t newest = setting("STAND_IN_MACOS", 15) < 15 ? 3 << 16 | 1 : 3 << 16 | 2;
  if (m->words[0] > newest) fail("this system has no language version %zx", m->words[0]);
  return REPLY(((options *)self)->version = m->words[0]);
}

METHOD(set_fast_math) {
  return REPLY(((options *)self)->is_safe = ((options *)self)->is_precise = !(uint8_t)m->words[0]);
}

METHOD(set_math_mode) {
  return REPLY(((options *)self)->is_safe = m->words[0] == MATH_SAFE);
}

METHOD(set_math_functions) {
  return REPLY(((options *)self)->is_precise = m->words[0] == FUNCTIONS_PRECISE);
}

static const method options_methods[] = {
    {"init", init},
    {"setLanguageVersion:", set_version},
    {"setFastMathEnabled:", set_fast_math},
    {"setMathMode:", set_math_mode, 15},
    {"setMathFloatingPointFunctions:", set_math_functions, 15},
    {0},
};

static const kind options_kind = {"MTLCompileOptions", sizeof(options), options_methods, NULL,
                                  always};

METHOD(alloc_options) {
  return REPLY(create(&options_kind));
}

object options_class = {&(const kind){"the class MTLCompileOptions", 0,
                                      (const method[]){{"alloc", alloc_options}, {0}}},
                        1};

/* A library is a folder that has a module for each kernel, and a function is one of them. */
typedef struct compiled {
  object head;
  char *path, *name;
} compiled;

static void destroy_compiled(void *self) {
  free(((compiled *)self)->path);
  free(((compiled *)self)->name);
}

static const kind function_kind = {"MTLFunction", sizeof(compiled), NULL, destroy_compiled};

METHOD(new_function) {
  const string *name = argument(m->words[0], &string_kind);
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/%s.so", ((compiled *)self)->path, name->text);
  if (access(path, R_OK) != 0) return REPLY(NULL);
  compiled *function = create(&function_kind);
  function->path = strdup(path);
  function->name = strdup(name->text);
  return REPLY(function);
}

static const kind library_kind = {"MTLLibrary", sizeof(compiled),
                                  (const method[]){{"newFunctionWithName:", new_function}, {0}},
                                  destroy_compiled};

/* Returns whether it compiled. `output` is then the library's folder, or else the messages. */
static bool run_compiler(const char *source, char **output) {
  int in = memfd_create("source", MFD_CLOEXEC);
  int out = memfd_create("output", MFD_CLOEXEC);
  if (pwrite(in, source, strlen(source), 0) < 0) fail("cannot write a kernel's source");
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, in, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, out, STDOUT_FILENO);
  char *command[] = {getenv("STAND_IN_PYTHON"), "-IS", getenv("STAND_IN_COMPILER"), NULL};
  pid_t child = 0;
  int status = 0;
  struct stat written;
  if (!command[0] || posix_spawn(&child, command[0], &actions, NULL, command, environ) != 0 ||
      TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0 || fstat(out, &written) != 0 ||
      written.st_size == 0)
    fail("cannot run compile.py; use tests/metal/run");
  *output = calloc(1, (size_t)written.st_size + 1);
  if (!*output || pread(out, *output, (size_t)written.st_size, 0) < 0) fail("cannot read output");
  posix_spawn_file_actions_destroy(&actions);
  close(in);
  close(out);
  return status == 0;
}

static reply fail_to_make(uintptr_t error_place, const char *reason) {
  if (error_place) *(void **)error_place = new_error(COMPILE_FAILURE, reason);
  return REPLY(NULL);
}

reply new_library(void *self, const message *m) {
  const string *source = argument(m->words[0], &string_kind);
  const options *given = argument(m->words[1], &options_kind);
  if (!given->is_safe || !given->is_precise) fail("fast math is on");
  if (!given->version) fail("no language version is set");
  char *output = NULL;
  if (!run_compiler(source->text, &output)) {
    fail_to_make(m->words[2], output);
    free(output);
    return REPLY(NULL);
  }
  if (m->words[2]) *(void **)m->words[2] = new_error(COMPILE_WARNING, "Compilation succeeded");
  compiled *library = create(&library_kind);
  library->path = output;
  return REPLY(library);
}

METHOD(max_threads) {
  return REPLY(((pipeline *)self)->max_threads);
}

METHOD(lanes) {
  return REPLY(LANES);
}

static void destroy_pipeline(void *self) {
  dlclose(((pipeline *)self)->module);
  free(((pipeline *)self)->name);
}

const kind pipeline_kind = {"MTLComputePipelineState", sizeof(pipeline),
                            (const method[]){{"maxTotalThreadsPerThreadgroup", max_threads},
                                             {"threadExecutionWidth", lanes},
                                             {0}},
                            destroy_pipeline, always};

/* A module's only variables are its threadgroup arrays, so they are what its file does not hold. */
static int find_group_memory(struct dl_phdr_info *module, size_t size_bytes, void *self) {
  pipeline *made = self;
  struct link_map *wanted = NULL;
  dlinfo(made->module, RTLD_DI_LINKMAP, (void *)&wanted);
  for (int i = 0; module->dlpi_addr == wanted->l_addr && i < module->dlpi_phnum; i++) {
    const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
    if (segment->p_type != PT_LOAD || segment->p_memsz == segment->p_filesz) continue;
    made->group_memory = (char *)(module->dlpi_addr + segment->p_vaddr + segment->p_filesz);
    made->group_memory_bytes = segment->p_memsz - segment->p_filesz;
  }
  return 0;
}

reply new_pipeline(void *self, const message *m) {
  const compiled *function = argument(m->words[0], &function_kind);
  char symbol[256];
  snprintf(symbol, sizeof symbol, "%s_reflection", function->name);
  pipeline made = {.module = dlopen(function->path, RTLD_NOW | RTLD_LOCAL)};
  if (!made.module) fail("%s", dlerror());
  made.entry = (void (*)(void))dlsym(made.module, function->name);
  made.reflection = dlsym(made.module, symbol);
  dl_iterate_phdr(find_group_memory, &made);

  /* The linker may have put up to 15 bytes of padding first. */
  if (made.group_memory_bytes / 16 * 16 > MAX_GROUP_MEMORY_BYTES) {
    dlclose(made.module);
    return fail_to_make(m->words[1], "threadgroup memory exceeds the 32768 bytes allowed");
  }
  long most = setting("STAND_IN_MAX_THREADS", MAX_THREADS);
  made.max_threads =
      (size_t)(made.reflection->max_threads < most ? made.reflection->max_threads : most);
  made.name = strdup(function->name);
  pipeline *result = create(&pipeline_kind);
  made.head = result->head;
  *result = made;
  return REPLY(result);
}
