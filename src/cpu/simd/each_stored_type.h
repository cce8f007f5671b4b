/* Includes the file that TEMPLATE names once for each stored type S, whose compute type is T. */

#define T COMPUTE(S)
#define S b8
#include TEMPLATE
#undef S
#define S u8
#include TEMPLATE
#undef S
#define S i8
#include TEMPLATE
#undef S
#define S i16
#include TEMPLATE
#undef S
#define S i32
#include TEMPLATE
#undef S
#define S i64
#include TEMPLATE
#undef S
#define S f16
#include TEMPLATE
#undef S
#define S bf16
#include TEMPLATE
#undef S
#define S f32
#include TEMPLATE
#undef S
#define S f64
#include TEMPLATE
#undef S
#define S c64
#include TEMPLATE
#undef S
#define S c128
#include TEMPLATE
#undef S
#undef T
#undef TEMPLATE
