// One round of race.py on softacl. Prints JSON.
#include "language_model.h"

// This process's own peak: getrusage would count the parent's too.
static size_t peak_resident_bytes() {
  return read_entries("/proc/self/status")["VmHWM:"].at(0) * 1024;
}

static double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

static void measure(LanguageModel &model, const std::vector<int32_t> &prompt, size_t steps, size_t swaps) {
  model.next_token(prompt);
  CHECK(softaclDecoderReset(model.decoder));

  std::vector<int32_t> answer;
  std::vector<double> step_seconds, swap_seconds;
  double prompt_seconds = seconds_of([&] { answer.push_back(model.next_token(prompt)); });
  while (step_seconds.size() < steps) {
    step_seconds.push_back(seconds_of([&] { answer.push_back(model.next_token({answer.back()})); }));
  }
  while (swap_seconds.size() < swaps) {
    size_t other = swap_seconds.size() % 2 ? model.batch_sizes.front() : model.batch_sizes.back();
    swap_seconds.push_back(seconds_of([&] { CHECK(softaclDecoderSwap(model.decoder, other)); }));
    // So that each swap follows a step, with the processor's caches as cold as in real use.
    CHECK(softaclDecoderStep(model.decoder, &answer.back(), 1));
  }
  printf("{\"prompt\": %g, \"step\": %g, \"swap\": %g, \"peak\": %zu, \"tokens\": [", prompt_seconds,
         median(step_seconds), median(swap_seconds), peak_resident_bytes());
  for (size_t index = 0; index < answer.size(); index++) printf("%s%d", index ? ", " : "", answer[index]);
  puts("]}");
}

int main(int argc, char **argv) {
  if (argc < 6) fail("usage: decode FOLDER CHUNK_FLAGS STEPS SWAPS TOKEN...");
  std::vector<int32_t> prompt;
  for (int index = 5; index < argc; index++) prompt.push_back(std::stoi(argv[index]));
  CHECK(aclInit(nullptr));
  CHECK(aclrtSetDevice(0));
  LanguageModel model(argv[1], std::stoi(argv[2]));
  measure(model, prompt, std::stoul(argv[3]), std::stoul(argv[4]));
}
