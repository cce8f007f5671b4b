/* The passes over a tape. Each keeps what the tape computes. */
#pragma once

#include "program/tape.h"

/* Drops the steps whose results nothing needs. */
void wk_prune(wk_tape *tape);

/* Drops whole copies into or out of a temporary, where both sides can be one buffer. That undoes
 * functionalization: a cache that is cloned, updated and copied back is updated in place. */
void wk_drop_copies(wk_scope *s, wk_tape *tape);

/* Lets attention read keys and values where they lie, and not from copies that repeat each head. */
void wk_share_heads(wk_scope *s, wk_tape *tape);

/* Computes maps inside the maps that read their results. */
void wk_fuse_maps(wk_scope *s, wk_tape *tape);

/* The same inside reductions. */
void wk_fuse_reductions(wk_scope *s, wk_tape *tape);

/* Turns products of a few rows with weights into `linear` commands, for the next two to work on. */
void wk_find_linears(wk_scope *s, wk_tape *tape);

/* Makes one command of those that share their rows. */
void wk_join_products(wk_scope *s, wk_tape *tape);

/* Computes norms and maps inside the products beside them. The second is its part for the rotary
 * embedding and the writes to a cache that follow the `linear` command at a step. */
void wk_fuse_products(wk_scope *s, wk_tape *tape);
void wk_fuse_heads(wk_scope *s, wk_tape *tape, int step);

/* Tells `linear` commands whether they may read their weights early. It comes after folding. */
void wk_mark_fixed_weights(wk_tape *tape);

/* Runs the steps that depend only on constants, and makes constants of their results, within
 * `room_bytes`. All constants are bound in `buffers`. Gives the size of the new ones. */
size_t wk_fold_constants(wk_scope *s, wk_tape *tape, wk_buffer **buffers, size_t room_bytes);

/* Moves every temporary into `arena`, and sets its size. If they `share`, those whose lives do not
 * overlap may get the same place. This is the last pass: it does not keep track of touches. */
void wk_lay_out_arena(wk_scope *s, wk_tape *tape, wk_slot *arena, bool share);
