/* Elements of S that a flat kernel stores at once, where a whole number of such spans begins. */
#define DEFINE_SPAN(name, size)                                                                    \
  typedef struct ALIGNED(LESSER(sizeof(S) * (size), 16)) {                                         \
    S at[size];                                                                                    \
  } name##_span;                                                                                   \
  name##_span name
#define STORE_SPAN(pointer, name, size, count)                                                     \
  if ((count) == (size)) {                                                                         \
    *(GLOBAL name##_span *)(pointer) = name;                                                       \
  } else {                                                                                         \
    UNROLL                                                                                         \
    for (int at = 0; at < (size); at++)                                                            \
      if (at < (count)) (pointer)[at] = name.at[at];                                               \
  }
