"""Checks the tokens that `generate --save-tokens` wrote against those of transformers, in float32 and greedy."""

import argparse
import sys
from pathlib import Path

import torch
import transformers
from checkpoint import find_model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", required=True)
    parser.add_argument("--max-tokens", type=int, required=True)
    parser.add_argument("tokens", type=Path)
    parser.add_argument("prompt")
    options = parser.parse_args()

    transformers.logging.disable_progress_bar()
    folder = find_model(options.model)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    if tokenizer.chat_template:
        messages = [{"role": "user", "content": options.prompt}]
        prompt = tokenizer.apply_chat_template(messages, add_generation_prompt=True, return_dict=True)["input_ids"]
    else:
        prompt = tokenizer(options.prompt)["input_ids"]
    model = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    # A model's own settings may ask for sampling or penalties.
    model.generation_config = transformers.GenerationConfig(eos_token_id=model.generation_config.eos_token_id)
    given = torch.tensor([prompt])
    whole = model.generate(given, attention_mask=torch.ones_like(given), max_new_tokens=options.max_tokens)
    answer = whole[0, len(prompt) :].tolist()

    saved = [[int(word) for word in line.split()] for line in options.tokens.read_text().splitlines()]
    for part, ours, theirs in zip(("prompt", "answer"), saved, (prompt, answer), strict=True):
        if ours != theirs:
            sys.exit(f"The {part}'s tokens differ.\n  softacl:      {ours}\n  transformers: {theirs}")
    print(f"The {len(prompt)} tokens of the prompt and the {len(answer)} of the answer equal those of transformers.")


if __name__ == "__main__":
    main()
