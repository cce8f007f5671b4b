/* Philox4x32-10, keyed by the seed. The counter holds an element's place and the offset, so a
 * stream depends on neither the device nor the launch. */

INLINE void philox(u64 seed, u64 place, u64 offset, PRIVATE u32 *words) {
  u32 key[2] = {(u32)seed, (u32)(seed >> 32)};
  words[0] = (u32)place;
  words[1] = (u32)(place >> 32);
  words[2] = (u32)offset;
  words[3] = (u32)(offset >> 32);
  UNROLL_FULLY
  for (int pass = 0; pass < 10; pass++) {
    u64 first = (u64)0xD2511F53u * words[0];
    u64 second = (u64)0xCD9E8D57u * words[2];
    words[0] = (u32)(second >> 32) ^ words[1] ^ key[0];
    words[1] = (u32)second;
    words[2] = (u32)(first >> 32) ^ words[3] ^ key[1];
    words[3] = (u32)first;
    key[0] += 0x9E3779B9u;
    key[1] += 0xBB67AE85u;
  }
}
