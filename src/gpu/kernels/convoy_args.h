/* What a convoy's members share. Words follow it: for each member a first one, and then one for
 * each operand.
 *
 * From its top bit down, the first says whether the member's packs are aligned, gives its places in
 * 31 bits, and its first group in 32. An operand's is a constant's bits, or else a signed offset in
 * bytes above the number of the buffer that it counts from. */

enum { WK_CONVOY_SLOT_BITS = 5 };

typedef struct {
  wk_bits identity; /* of a fold */
  u32 member_count;
  u32 chunk; /* the places that a group takes */
  u32 takes_root;
  u32 unused;
} wk_convoy_head;
