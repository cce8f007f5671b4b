/* What attention and its gradients share. */
#pragma once

#include "gpu/gpu.h"

#include "gpu/kernels/attention_args.h"

/* The keys and values, or their counterparts, that are sure to stay in the cache together. */
enum { WK_SECTION_BYTES = 16 << 20 };

static inline wk_heads_args wk_heads_args_of(wk_heads x) {
  return (wk_heads_args){x.at.offset, x.batch, x.head, x.position, x.feature};
}

/* That of the packs in which all of these can be read. */
int wk_heads_pack_width(const wk_attention_command *c, const wk_heads *each, int count);

/* Leaves the last two defines to the caller, and the parts after the tiling's. */
wk_variant wk_attention_variant(const wk_attention_command *c, const wk_attention_tiling *tiling);
