/* Includes the file that TEMPLATE names once for each compute type T. */

#define T b8
#include TEMPLATE
#undef T
#define T i32
#include TEMPLATE
#undef T
#define T i64
#include TEMPLATE
#undef T
#define T f32
#include TEMPLATE
#undef T
#define T f64
#include TEMPLATE
#undef T
#define T c64
#include TEMPLATE
#undef T
#define T c128
#include TEMPLATE
#undef T
#undef TEMPLATE
