// Streams a language model's greedy answer to a prompt. `make demo-llm` exports a model and runs this.
#include <getopt.h>

#include <charconv>
#include <cstring>

#include "language_model.h"
#include "tokenizer.h"

struct Options {
  std::string folder, prompt, token_file;
  size_t max_tokens = 256;
  uint32_t chunk_flags = SOFTACL_CHUNK_ALL_RESIDENT;
};

[[noreturn]] static void usage() {
  fputs("usage: generate [--max-tokens N] [--one-resident] [--save-tokens FILE] [--] FOLDER PROMPT\n", stderr);
  exit(2);
}

static Options parse_options(int argc, char **argv) {
  const option known[] = {{"max-tokens", required_argument, nullptr, 'n'},
                          {"one-resident", no_argument, nullptr, 'r'},
                          {"save-tokens", required_argument, nullptr, 's'},
                          {}};
  Options options;
  for (int found; (found = getopt_long(argc, argv, "", known, nullptr)) != -1;) {
    if (found == 'n') {
      auto [end, error] = std::from_chars(optarg, optarg + strlen(optarg), options.max_tokens);
      if (error != std::errc() || *end || options.max_tokens == 0) fail("--max-tokens must be a positive number");
    } else if (found == 'r') {
      options.chunk_flags = 0;
    } else if (found == 's') {
      options.token_file = optarg;
    } else {
      usage();
    }
  }
  if (argc - optind != 2) usage();
  options.folder = argv[optind];
  options.prompt = argv[optind + 1];
  return options;
}

// A chat model's folder has the text that goes around a prompt, special tokens included.
static std::vector<int32_t> encode_prompt(const Tokenizer *tokenizer, const Options &options) {
  const std::string place = "{prompt}";
  std::ifstream chat(options.folder + "/chat.txt");
  std::string text = chat ? std::string(std::istreambuf_iterator<char>(chat), {}) : place;
  if (text.find(place) == std::string::npos) fail("chat.txt has no " + place);
  text.replace(text.find(place), place.size(), options.prompt);

  std::vector<int32_t> tokens;
  auto keep = [](void *user, const uint32_t *ids, size_t count) {
    static_cast<std::vector<int32_t> *>(user)->assign(ids, ids + count);
  };
  if (!tokenizer_encode(tokenizer, text.c_str(), !chat, keep, &tokens)) exit(1);
  return tokens;
}

static void print_token(Tokenizer *tokenizer, int32_t token) {
  auto print = [](void *, const char *text, size_t size) { fwrite(text, 1, size, stdout); };
  if (!tokenizer_decode_next(tokenizer, token, print, nullptr)) exit(1);
  fflush(stdout);
}

static void save_tokens(const std::string &path, std::initializer_list<std::vector<int32_t>> lines) {
  std::ofstream file(path);
  for (const auto &tokens : lines) {
    for (int32_t token : tokens) file << token << ' ';
    file << '\n';
  }
  if (!file.flush()) fail("cannot write " + path);
}

static void answer_prompt(const Options &options, Tokenizer *tokenizer) {
  LanguageModel model(options.folder, options.chunk_flags);
  std::vector<int32_t> prompt = encode_prompt(tokenizer, options), answer;
  double prompt_seconds = seconds_of([&] { answer.push_back(model.next_token(prompt)); });
  double generation_seconds = 0;
  while (!model.stops_at(answer.back())) {
    print_token(tokenizer, answer.back());
    if (answer.size() == options.max_tokens) break;
    generation_seconds += seconds_of([&] { answer.push_back(model.next_token({answer.back()})); });
  }
  puts("");
  fflush(stdout);

  fprintf(stderr, "prompt:     %zu tokens in batches of up to %zu, %.1f tokens/s\n", prompt.size(),
          model.batch_sizes.back(), prompt.size() / prompt_seconds);
  // The prompt's last step gave the first token.
  if (answer.size() > 1) {
    fprintf(stderr, "generation: %zu tokens, %.1f tokens/s\n", answer.size(), (answer.size() - 1) / generation_seconds);
  }
  if (!options.token_file.empty()) save_tokens(options.token_file, {prompt, answer});
}

int main(int argc, char **argv) {
  Options options = parse_options(argc, argv);
  Tokenizer *tokenizer = tokenizer_open((options.folder + "/tokenizer.json").c_str());
  if (!tokenizer) fail("cannot read " + options.folder + "/tokenizer.json");
  CHECK(aclInit(nullptr));
  CHECK(aclrtSetDevice(0));
  answer_prompt(options, tokenizer);
  CHECK(aclrtResetDevice(0));
  CHECK(aclFinalize());
  tokenizer_close(tokenizer);
}
