/* An expression at each place of each member. */

#define PACK_TYPE(i, slot, tag) DEFINE_PACK(pack##i, tag);
#define FIND_PACKED(i, slot, tag) GLOBAL const tag *input##i = ELEMENTS(tag, i + 1);
#define FETCH_SINGLE(i, slot, tag) const COMPUTE(tag) v##i = LOAD(tag, *ELEMENTS(tag, i + 1));
#define FETCH_CONSTANT(i, slot, tag)                                                               \
  const wk_bits bits##i = {WORD(i + 1), 0};                                                        \
  const COMPUTE(tag) v##i = SCALAR(COMPUTE(tag), bits##i);
#define FETCH_PACKED(i, slot, tag) FETCH_PACK(pack##i, fetched##i, input##i, place)
#define PICK_PACKED(i, slot, tag) const COMPUTE(tag) v##i = LOAD(tag, fetched##i.at[lane]);

DEFINE_PACK(out_pack, S);
INPUTS(PACK_TYPE, SKIP, SKIP, SKIP)

KERNEL void convoy_map_kernel(ARGS(convoy_args), SLOT_PARAMETERS) {
  FIND_SHARE();
  if (first + THREAD_ID * WIDTH >= last) return;
  GLOBAL S *out = ELEMENTS(S, 0);
  INPUTS(FIND_PACKED, FETCH_SINGLE, FETCH_CONSTANT, SKIP)
  EACH_PACK(place) {
    INPUTS(FETCH_PACKED, SKIP, SKIP, SKIP)
    out_pack results;
    EACH_LANE {
      INPUTS(PICK_PACKED, SKIP, SKIP, SKIP)
      EVALUATE(T)
      results.at[lane] = STORE(S, result);
    }
    if (IS_WHOLE(place)) {
      STORE_PACK(out_pack, out + place, results);
    } else {
      EACH_LANE if (place + lane < last) out[place + lane] = results.at[lane];
    }
  }
}
