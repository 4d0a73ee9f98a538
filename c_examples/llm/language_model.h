// A folder that export.py wrote, loaded as chunks under a decoder.
#ifndef EXAMPLES_LANGUAGE_MODEL_H
#define EXAMPLES_LANGUAGE_MODEL_H

#include <algorithm>
#include <chrono>
#include <fstream>
#include <map>
#include <sstream>
#include <string>
#include <vector>

#include "../common.h"
#include "softacl/chunk.h"

[[noreturn]] inline void fail(const std::string &cause) {
  fprintf(stderr, "%s\n", cause.c_str());
  exit(1);
}

template <typename Work>
double seconds_of(Work work) {
  auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

// Each line is a name and some numbers.
inline std::map<std::string, std::vector<size_t>> read_entries(const std::string &path) {
  std::ifstream file(path);
  std::map<std::string, std::vector<size_t>> entries;
  for (std::string line; std::getline(file, line);) {
    std::istringstream words(line);
    std::string name;
    words >> name;
    for (size_t number; words >> number;) entries[name].push_back(number);
  }
  return entries;
}

class LanguageModel {
 public:
  LanguageModel(const std::string &folder, uint32_t chunk_flags) {
    auto manifest = read_entries(folder + "/decoder.txt");
    for (const char *name : {"chunks", "batch_sizes", "sliding_window"}) {
      if (manifest[name].empty()) fail(folder + "/decoder.txt is missing, or has no " + name + ": run export.py");
    }
    batch_sizes = manifest["batch_sizes"];
    stop_tokens = manifest["stop_tokens"];
    for (size_t index = 0; index < manifest["chunks"][0]; index++) {
      chunks.push_back(create_chunk(folder + "/chunk" + std::to_string(index), chunk_flags));
    }
    // This links each cache's output to its input, hands each chunk's output to the next, and loads the models.
    softaclDecoderConfig config = {sizeof config, manifest["sliding_window"][0]};
    CHECK(softaclDecoderCreate(chunks.data(), chunks.size(), &config, &decoder));
    logits.resize(attribute(SOFTACL_DECODER_VOCABULARY_SIZE));
  }

  LanguageModel(const LanguageModel &) = delete;
  LanguageModel &operator=(const LanguageModel &) = delete;

  ~LanguageModel() {
    CHECK(softaclDecoderDestroy(decoder));
    for (softaclChunk *chunk : chunks) CHECK(softaclChunkDestroy(chunk));
  }

  size_t attribute(softaclDecoderAttr which) const {
    size_t value = 0;
    CHECK(softaclDecoderGetAttr(decoder, which, &value));
    return value;
  }

  // The likeliest token after these. A prompt goes through the large variants, and one token swaps to the small ones.
  int32_t next_token(const std::vector<int32_t> &tokens) {
    CHECK(softaclDecoderFeed(decoder, tokens.data(), tokens.size()));
    CHECK(softaclDecoderGetLogits(decoder, logits.data(), logits.size()));
    return static_cast<int32_t>(std::max_element(logits.begin(), logits.end()) - logits.begin());
  }

  bool stops_at(int32_t token) const { return std::count(stop_tokens.begin(), stop_tokens.end(), size_t(token)) > 0; }

  softaclDecoder *decoder = nullptr;
  // In ascending order.
  std::vector<size_t> batch_sizes;

 private:
  softaclChunk *create_chunk(const std::string &stem, uint32_t flags) const {
    std::vector<std::string> paths;
    for (size_t size : batch_sizes) paths.push_back(stem + "_batch" + std::to_string(size) + ".om");
    std::vector<softaclChunkVariant> variants;
    for (size_t index = 0; index < paths.size(); index++) variants.push_back({batch_sizes[index], paths[index].c_str()});
    softaclChunk *chunk = nullptr;
    CHECK(softaclChunkCreate(variants.data(), variants.size(), batch_sizes.back(), flags, &chunk));
    return chunk;
  }

  std::vector<softaclChunk *> chunks;
  std::vector<size_t> stop_tokens;
  std::vector<float> logits;
};

#endif
