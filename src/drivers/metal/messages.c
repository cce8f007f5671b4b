#include "drivers/metal/messages.h"

struct wk_messages wk_messages;
struct wk_apple wk_apple;

#define FRAMEWORK(name) "/System/Library/Frameworks/" name ".framework/" name

/* Metal's handle also finds what it depends on, which includes the Objective-C runtime. */
static void *open_metal(void) {
  /* Without CoreGraphics, a program that has no window is told that there is no GPU. */
  wk_library_open((const char *[]){FRAMEWORK("CoreGraphics"), NULL});
  void *metal = wk_library_open((const char *[]){FRAMEWORK("Metal"), NULL});
  return metal ? metal : wk_library_providing("MTLCreateSystemDefaultDevice");
}

bool wk_apple_start(wk_scope *s) {
  static const char *const symbols[] = {WK_APPLE_FUNCTIONS(WK_FUNCTION_SYMBOL)};
  static const char *const optional = "MTLCopyAllDevices";
  void *library = open_metal();
  const char *missing =
      library ? wk_library_bind(library, symbols, WK_COUNT(symbols), &wk_apple) : "Metal.framework";
  if (missing) {
    wk_fail(s, WK_ERROR_DEVICE, "the metal driver cannot start: %s was not found", missing);
    return false;
  }
  wk_library_bind(library, &optional, 1, (void *)&wk_apple.new_device_list);

#define BIND(result, name, text, parameters)                                                       \
  wk_messages.name.send = (result(*) parameters)wk_apple.send;                                     \
  wk_messages.name.selector = wk_apple.selector(text);
  WK_MESSAGES(BIND)
  return true;
}

wk_id wk_apple_string(const char *text) {
  return SEND(wk_apple.class_named("NSString"), string, text, UTF8StringEncoding);
}

const char *wk_apple_text(wk_id string) {
  const char *text = TELL(string, text);
  return text ? text : "unknown";
}

const char *wk_apple_reason(wk_id error) {
  return wk_apple_text(TELL(error, description));
}
