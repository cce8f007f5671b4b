/* `wick generate`: a prompt in, a stream of text or ids out. */
#include "commands.h"
#include "escape.h"
#include "figures.h"
#include "llm.h"
#include "output_file.h"
#include "progress.h"
#include "text/tokenizer.h"

#include <inttypes.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>
#include <wick/device.h>

enum { DEFAULT_TOKENS = 64 };

#define SPACES " \t\r\n"

/* Takes 1,2,3 and 1 2 3, and Python's [1, 2, 3] or [[1, 2, 3]], but no list of several prompts. */
static token_list parse_ids(wk_scope *s, const char *text) {
  enum { MOST_DIGITS = 18 };
  token_list ids = {0};
  const char *at = text + strspn(text, SPACES ",[(");
  for (size_t digits = 0; (digits = strspn(at, "0123456789")) && digits <= MOST_DIGITS;) {
    token_list_add(s, &ids, strtoll(at, NULL, 10));
    at += digits + strspn(at + digits, SPACES ",");
  }
  if (at[strspn(at, SPACES ",])")])
    wk_fail(s, WK_ERROR_VALUE, "expected ids as in 1,2,3 after --ids, got \"%.20s\"", at);
  if (!ids.count) wk_fail(s, WK_ERROR_VALUE, "expected at least one id after --ids");
  return ids;
}

static sampler parse_sampler(wk_scope *s, const arguments *given) {
  sampler how = {option_real(s, given, "--temperature", option_text(given, "--top-p") ? 1 : 0),
                 option_real(s, given, "--top-p", 1)};
  if (how.temperature < 0)
    wk_fail(s, WK_ERROR_VALUE, "expected a temperature of 0 or more, got %g", how.temperature);
  if (how.top_p <= 0 || how.top_p > 1)
    wk_fail(s, WK_ERROR_VALUE, "expected a --top-p above 0 and at most 1, got %g", how.top_p);
  struct timespec now;
  timespec_get(&now, TIME_UTC);
  uint64_t any_seed = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
  how.generator = wk_generator_create(s, option_whole(s, given, "--seed", any_seed));
  return how;
}

static tokenizer *read_tokenizer(wk_scope *s, const wk_program *program) {
  if (!wk_ok(s)) return NULL;
  span json = {0};
  json.data = wk_program_extra(program, "tokenizer.json", &json.size);
  wk_scope *trial = wk_scope_open();
  if (!json.data)
    wk_fail(trial, WK_ERROR_VALUE, "the model has no tokenizer: give one to export_llm()");
  tokenizer *t = tokenizer_read(trial, json);
  if (!t) wk_fail(s, trial->status, "%s. --ids takes a prompt as token ids", trial->message);
  wk_scope_close(trial);
  return t;
}

typedef struct printer {
  const llm *model;
  tokenizer *text; /* NULL prints ids */
  bool has_begun;
} printer;

static void print_text(span text) {
  if (isatty(STDOUT_FILENO))
    print_escaped(stdout, text, "\n\t");
  else
    fwrite(text.data, 1, text.size, stdout);
}

static void print_tokens(wk_scope *s, void *context, const int64_t *ids, int count) {
  printer *p = context;
  for (int i = 0; i < count; i++) {
    if (!p->text)
      printf("%s%" PRId64, p->has_begun ? " " : "", ids[i]);
    else if (!llm_is_end(p->model, ids[i]))
      print_text(tokenizer_decode(p->text, ids[i]));
    p->has_begun = true;
  }
  flush_output(s);
}

static void report(const llm *model, const generation *wanted, outcome done) {
  const wk_device *device = wk_program_device(model->program);
  if (done.ran_out_of_cache)
    fprintf(stderr,
            "wick: stopped early, because the model's cache of %" PRId64 " tokens is full. "
            "Export it with a greater max_length\n",
            model->max_length);
  fprintf(stderr, "device   %s (%s)\n", wk_device_driver(device), wk_device_name(device));
  if (wanted->sampler.temperature > 0)
    fprintf(stderr, "seed     %" PRIu64 "\n", wk_generator_seed(wanted->sampler.generator));
  fprintf(stderr, "tokens   %d in the prompt, %" PRId64 " new\n", wanted->prompt.count,
          done.token_count);
  if (done.step_count > 0) fprintf(stderr, "first    %.3f s after the start\n", done.first_time);
  if (done.step_count > 1)
    fprintf(stderr, "rate     %.2f tokens a second\n",
            (double)(done.step_count - 1) / (done.last_time - done.first_time));
  print_memory(stderr, model->program, true);
}

static void stream(wk_scope *s, wk_program *program, const char *prompt, generation *wanted) {
  llm model = llm_read(s, program);
  printer p = {&model, prompt ? read_tokenizer(s, program) : NULL};
  if (p.text) wanted->prompt = tokenizer_encode(s, p.text, span_of(prompt));
  wanted->read = print_tokens;
  wanted->context = &p;
  outcome done = llm_generate(s, &model, wanted);
  if (p.text) print_text(tokenizer_decode(p.text, END_OF_TEXT));
  if (p.has_begun) putchar('\n');
  flush_output(s);
  if (wk_ok(s)) report(&model, wanted, done);
  tokenizer_destroy(p.text);
  free(model.end_tokens.values);
}

static int generate(wk_scope *s, const arguments *given) {
  const char *path = model_path(s, given, false);
  const char *prompt = option_text(given, "--prompt");
  const char *ids = option_text(given, "--ids");
  if (!prompt == !ids) wk_fail(s, WK_ERROR_VALUE, "expected either --prompt or --ids");
  generation wanted = {.most_tokens = option_whole(s, given, "-n", DEFAULT_TOKENS)};
  if (ids) wanted.prompt = parse_ids(s, ids);
  wanted.sampler = parse_sampler(s, given);
  wk_device *device = option_device(s, given, NULL);
  int status = wk_ok(s) ? SUCCESS : early_status(s);

  wk_program *program = load_with_progress(s, device, path);
  if (program) stream(s, program, prompt, &wanted);
  wk_program_destroy(program);
  wk_generator_destroy(wanted.sampler.generator);
  free(wanted.prompt.values);
  return status;
}

const subcommand generate_command = {
    "generate",
    "MODEL.pt2 (--prompt TEXT | --ids 1,2,3) [-n 64]\n"
    "                     [--temperature T] [--top-p P] [--seed S] [--device D]",
    "continue a prompt with a model that torch_wick.export_llm saved",
    "  --prompt TEXT    streams text. No chat template is applied\n"
    "  --ids 1,2,3      streams the new ids, and needs no tokenizer\n"
    "  -n COUNT         the most new tokens. An end token or a full cache stops sooner\n"
    "  --temperature T  samples. The default is 0, the likeliest token, or 1 with --top-p\n"
    "  --top-p P        samples from the likeliest tokens that hold this much probability\n"
    "  --seed S         repeats a sample. Without it, each run takes a new one\n" //
    DEVICE_HELP,
    {"--prompt", "--ids", "-n", "--temperature", "--top-p", "--seed", "--device"},
    generate,
};
