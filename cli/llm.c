#include "llm.h"

#include "figures.h"
#include "inputs.h"
#include "ops/ops.h"

#include <math.h>

enum { NEWEST_VERSION = 1, MOST_FACTS_BYTES = 1 << 16 };

/* A long prompt goes in chunks: enough rows to keep a product busy, and little work memory. */
enum { CHUNK_TOKENS = 512 };

/* A read waits for the whole queue, and the device then idles until the host fills it again. So
 * steps are queued in bursts, too short for a person to notice, with one read after each. */
enum { MOST_BURST_STEPS = 64, BURSTS_A_SECOND = 30 };

static void read_facts(wk_scope *s, const wk_json *facts, llm *model) {
  int64_t version = wk_json_int(wk_json_get(facts, "version"), 0);
  const wk_json *ends = wk_json_get(facts, "end_tokens");
  model->max_length = wk_json_int(wk_json_get(facts, "max_length"), 0);
  if (version > NEWEST_VERSION)
    wk_fail(s, WK_ERROR_UNSUPPORTED,
            "the model's wick_llm.json has version %" PRId64 ", and this wick reads up to %d. "
            "Update wick",
            version, NEWEST_VERSION);
  bool is_whole = version >= 1 && model->max_length >= 1 && wk_json_is(ends, WK_JSON_ARRAY);
  for (int i = 0; i < wk_json_count(ends); i++) {
    is_whole &= wk_json_is(wk_json_at(ends, i), WK_JSON_INT);
    token_list_add(s, &model->end_tokens, wk_json_int(wk_json_at(ends, i), 0));
  }
  if (!is_whole)
    wk_fail(s, WK_ERROR_FILE,
            "the model's wick_llm.json is damaged: expected version, max_length and end_tokens");
}

static bool is_port(const wk_port *port, wk_dtype dtype, int rank) {
  return port && port->dtype == dtype && port->most.count == rank;
}

static void read_ports(wk_scope *s, llm *model) {
  const wk_port *logits = wk_program_output(model->program, 0);
  if (input_count(model->program) == 2 &&
      is_port(wk_program_input(model->program, 0), WK_INT64, 2) &&
      is_port(wk_program_input(model->program, 1), WK_INT64, 1) && logits &&
      logits->most.count == 2 && logits->most.values[0] == 1)
    model->vocabulary_size = logits->most.values[1];
  else
    wk_fail(s, WK_ERROR_VALUE,
            "expected a model from int64 ids [1, T] and positions [T] to logits [1, vocabulary]");
}

llm llm_read(wk_scope *s, wk_program *program) {
  llm model = {program};
  size_t size_bytes = 0;
  const void *text = wk_program_extra(program, "wick_llm.json", &size_bytes);
  if (!text)
    wk_fail(
        s, WK_ERROR_VALUE,
        "the model has no wick_llm.json. Save it with torch_wick.export_llm(), or use `wick run`");
  if (size_bytes > MOST_FACTS_BYTES)
    wk_fail(s, WK_ERROR_FILE, "the model's wick_llm.json has %zu bytes, and the limit is %d",
            size_bytes, MOST_FACTS_BYTES);
  wk_pool pool = {0};
  read_facts(s, wk_json_parse(s, &pool, "the model's wick_llm.json", text, size_bytes), &model);
  wk_pool_free(&pool);
  read_ports(s, &model);
  return model;
}

bool llm_is_end(const llm *model, int64_t id) {
  for (int i = 0; i < model->end_tokens.count; i++)
    if (model->end_tokens.values[i] == id) return true;
  return false;
}

static bool check_prompt(wk_scope *s, const llm *model, token_list prompt) {
  if (prompt.count == 0) wk_fail(s, WK_ERROR_VALUE, "the prompt has no tokens");
  if (prompt.count > model->max_length)
    wk_fail(s, WK_ERROR_VALUE,
            "the prompt has %d tokens, and the model's cache holds %" PRId64
            ". Shorten it, or export the model with a greater max_length",
            prompt.count, model->max_length);
  for (int i = 0; i < prompt.count; i++)
    if (prompt.values[i] >= model->vocabulary_size)
      wk_fail(s, WK_ERROR_INDEX,
              "the prompt has the id %" PRId64 ", and the model's end at %" PRId64,
              prompt.values[i], model->vocabulary_size - 1);
  return wk_ok(s);
}

typedef struct model_inputs {
  wk_tensor *ids, *positions;
} model_inputs;

static model_inputs inputs_for(wk_scope *s, const llm *model, token_list prompt, int64_t start,
                               int64_t count) {
  wk_device *device = wk_program_device(model->program);
  return (model_inputs){
      wk_tensor_from_host(s, device, WK_INT64, WK_DIMS(1, count), prompt.values + start),
      wk_arange(s, wk_scalar_int(start), wk_scalar_int(start + count), WK_ONE, WK_INT64, device)};
}

static wk_tensor *logits_for(wk_scope *s, const llm *model, model_inputs inputs) {
  wk_tensor *logits = wk_poison;
  wk_program_run(s, model->program, WK_TENSORS(inputs.ids, inputs.positions), &logits, 1);
  return logits;
}

/* Gives the inputs of the first step. The prompt's last token is left for it, so that all that a
 * step needs is recorded and compiled before the first new token, and the rest come evenly. */
static model_inputs feed_prompt(wk_scope *s, const llm *model, token_list prompt) {
  int64_t most = wk_program_input(model->program, 0)->most.values[1];
  int64_t chunk = wk_greater(wk_lesser(CHUNK_TOKENS, most), 1);
  int64_t last = prompt.count - 1;
  for (int64_t start = 0; start < last && wk_ok(s); start += chunk) {
    wk_frame frame = wk_frame_open(s);
    logits_for(s, model, inputs_for(s, model, prompt, start, wk_lesser(chunk, last - start)));
    wk_frame_close(s, frame, NULL);
  }
  return inputs_for(s, model, prompt, last, 1);
}

/* Each step leaves the next one's inputs in the place of its own, and its token in `chosen`. */
static void run_burst(wk_scope *s, const llm *model, const sampler *how, model_inputs next,
                      wk_tensor *chosen) {
  for (int64_t i = 0; i < wk_size(chosen, 1) && wk_ok(s); i++) {
    wk_frame frame = wk_frame_open(s);
    sample(s, how, logits_for(s, model, next), next.ids);
    wk_add_out(s, next.positions, next.positions, wk_int(s, 1), WK_ONE);
    wk_copy_(s, wk_narrowed(s, chosen, 1, i, 1), next.ids, false);
    wk_frame_close(s, frame, NULL);
  }
}

/* The cpu device has no queue to keep full. */
static int64_t burst_steps(const wk_device *device, const outcome *so_far) {
  if (device->is_host || so_far->step_count < 2) return 1;
  double rate = (double)(so_far->step_count - 1) / (so_far->last_time - so_far->first_time);
  return (int64_t)fmin(1 + rate / BURSTS_A_SECOND, MOST_BURST_STEPS);
}

outcome llm_generate(wk_scope *s, const llm *model, const generation *wanted) {
  outcome done = {0};
  if (!check_prompt(s, model, wanted->prompt) || !wanted->most_tokens) return done;

  /* The last token need not go into the cache. */
  uint64_t room = (uint64_t)(model->max_length - wanted->prompt.count + 1);
  int64_t limit = (int64_t)(wanted->most_tokens < room ? wanted->most_tokens : room);
  wk_device *device = wk_program_device(model->program);
  wk_tensor *chosen = wk_new(s, device, WK_INT64, WK_DIMS(1, MOST_BURST_STEPS));
  model_inputs next = feed_prompt(s, model, wanted->prompt);

  bool has_ended = false;
  while (done.step_count < limit && !has_ended && wk_ok(s)) {
    int64_t ids[MOST_BURST_STEPS] = {0};
    int64_t steps = wk_lesser(burst_steps(device, &done), limit - done.step_count);
    wk_frame frame = wk_frame_open(s);
    wk_tensor *burst = wk_narrowed(s, chosen, 1, 0, steps);
    run_burst(s, model, &wanted->sampler, next, burst);
    wk_tensor_to_host(s, burst, ids, (size_t)steps * sizeof *ids);
    wk_frame_close(s, frame, NULL);

    done.last_time = seconds_so_far();
    if (!done.step_count) done.first_time = done.last_time;
    done.step_count += steps;
    int count = 0;
    while (count < steps && !has_ended)
      has_ended = llm_is_end(model, ids[count++]);
    done.token_count += count;
    if (wk_ok(s)) wanted->read(s, wanted->context, ids, count);
  }
  done.ran_out_of_cache = !has_ended && room < wanted->most_tokens;
  return done;
}
