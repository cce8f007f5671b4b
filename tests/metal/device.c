/* The device and its buffers. */
#include "stand_in.h"

#include <sys/mman.h>

enum { PAGE_BYTES = 4096, STORAGE_MODE_SHARED = 0 };

METHOD(contents) {
  return REPLY(((buffer *)self)->contents);
}

static void destroy_buffer(void *self) {
  munmap(((buffer *)self)->mapping, ((buffer *)self)->mapping_bytes);
}

const kind buffer_kind = {"MTLBuffer", sizeof(buffer),
                          (const method[]){{"contents", contents}, {0}}, destroy_buffer, always};

METHOD(max_buffer_bytes) {
  return REPLY(setting("STAND_IN_MAX_BUFFER_BYTES", 8L << 30));
}

/* A buffer lies between two pages that fault, and ends right at the second. */
METHOD(new_buffer) {
  size_t size_bytes = m->words[0];
  if (size_bytes == 0 || size_bytes > max_buffer_bytes(self, m).word)
    fail("a buffer of %zu bytes is beyond maxBufferLength, or empty", size_bytes);
  if (m->words[1] != STORAGE_MODE_SHARED) fail("only shared buffers with tracked hazards exist");
  size_t inner_bytes = (size_bytes + PAGE_BYTES - 1) / PAGE_BYTES * PAGE_BYTES;
  size_t mapping_bytes = inner_bytes + (size_t)2 * PAGE_BYTES;
  char *mapping = mmap(NULL, mapping_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) return REPLY(NULL);
  if (mprotect(mapping + PAGE_BYTES, inner_bytes, PROT_READ | PROT_WRITE) != 0) {
    munmap(mapping, mapping_bytes);
    return REPLY(NULL);
  }
  buffer *made = create(&buffer_kind);
  made->mapping = mapping;
  made->mapping_bytes = mapping_bytes;
  made->contents = mapping + PAGE_BYTES + (inner_bytes - size_bytes) / 16 * 16;
  made->size_bytes = size_bytes;
  return REPLY(made);
}

METHOD(name) {
  return REPLY(new_string("stand-in Metal (not Apple hardware)"));
}

METHOD(supports_family) {
  long family = (long)m->words[0];
  return REPLY(family > 1000 && family <= 1000 + setting("STAND_IN_FAMILY", 7));
}

METHOD(working_set_bytes) {
  return REPLY(16L << 30);
}

static const method device_methods[] = {
    {"name", name},
    {"supportsFamily:", supports_family},
    {"recommendedMaxWorkingSetSize", working_set_bytes},
    {"maxBufferLength", max_buffer_bytes},
    {"newBufferWithLength:options:", new_buffer},
    {"newCommandQueue", new_queue},
    {"newSharedEvent", new_event},
    {"newLibraryWithSource:options:error:", new_library},
    {"newComputePipelineStateWithFunction:error:", new_pipeline},
    {0},
};

static const kind device_kind = {"MTLDevice", sizeof(object), device_methods, NULL, always};

/* The system keeps a reference of its own. */
static object *the_device(void) {
  static object *device;
  if (!device) {
    device = create(&device_kind);
    device->held = 1;
  }
  return device;
}

EXPORT void *MTLCreateSystemDefaultDevice(void) {
  if (!setting("STAND_IN_HAS_DEFAULT", true)) return NULL;
  the_device()->references++;
  return the_device();
}

EXPORT void *MTLCopyAllDevices(void) {
  return new_array(setting("STAND_IN_HAS_LIST", true) ? the_device() : NULL);
}
