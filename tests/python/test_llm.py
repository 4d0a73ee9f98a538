"""The export script, the decoder and the example, on tiny random models."""

import json
import os
import re
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import pytest

from harness import TOOLKIT, AclError, assert_close, compile_model, make_model, node
from harness.chunks import ALL_RESIDENT, BATCH_SIZE, CONTEXT_LENGTH, POSITION, Chunk, Decoder
from harness.tiny_llm import LETTERS, START, STOP, TinyModel

ROOT = Path(__file__).parents[2]
ENVIRONMENT = os.environ | {"PATH": f"{TOOLKIT}/bin:{os.environ['PATH']}", "LD_LIBRARY_PATH": f"{TOOLKIT}/lib64"}
CONTEXT = 45
SIZES = (8, 3, 1)
TOKENS = np.random.default_rng(1).integers(0, STOP + 1, CONTEXT).tolist()
LLAMA3_ROPE = {
    "rope_type": "llama3",
    "rope_theta": 50.0,
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 32,
}
FAMILIES = {
    "tied": TinyModel(tie_word_embeddings=True, dtype=np.float32, num_key_value_heads=4),
    "biases": TinyModel(biased=["q", "k", "v", "o", "gate", "up", "down"], attention_bias=True, mlp_bias=True),
    "linear rope": TinyModel(rope_scaling={"type": "linear", "factor": 4.0}, dtype=np.float16, num_key_value_heads=1),
    "llama3 rope": TinyModel(rope_parameters=LLAMA3_ROPE),
    "mistral": TinyModel(model_type="mistral", sliding_window=5, windowed=[0, 1, 2]),
    "qwen2": TinyModel(
        model_type="qwen2",
        biased=["q", "k", "v"],
        use_sliding_window=True,
        sliding_window=6,
        max_window_layers=2,
        windowed=[2],
    ),
    "qwen3": TinyModel(model_type="qwen3", sliding_window=4),
}


def run(*command):
    words = [str(word) for word in command]
    return subprocess.run(words, env=ENVIRONMENT, capture_output=True, text=True, timeout=900, check=False)


def export(source, output, *flags):
    script = ROOT / "c_examples/llm/export.py"
    return run(
        sys.executable, script, output, f"--model={source}", f"--context={CONTEXT}", "--batch-sizes", *SIZES, *flags
    )


def exported(source, output, chunks):
    done = export(source, output, f"--chunks={chunks}")
    assert done.returncode == 0, done.stderr
    return output


def variants(folder, index):
    return {size: folder / f"chunk{index}_batch{size}.om" for size in SIZES}


@contextmanager
def opened(folder, flags=ALL_RESIDENT):
    manifest = {name: numbers for name, *numbers in map(str.split, (folder / "decoder.txt").read_text().splitlines())}
    with ExitStack() as stack:
        count = int(manifest["chunks"][0])
        chunks = [stack.enter_context(Chunk(variants(folder, index), flags)) for index in range(count)]
        yield stack.enter_context(Decoder(chunks, int(manifest["sliding_window"][0]))), chunks


def assert_logits(got, expected):
    assert_close([got], [expected.astype(np.float32)])


@pytest.fixture(scope="module")
def model():
    return TinyModel()


@pytest.fixture(scope="module")
def folders(model, tmp_path_factory):
    """By the number of chunks."""
    home = tmp_path_factory.mktemp("llm")
    source = model.save(home / "source")
    chat = {"bos_token": {"content": "<s>"}, "chat_template": "{{ bos_token }}say {{ messages[0].content }}?"}
    (source / "tokenizer_config.json").write_text(json.dumps(chat))
    return {chunks: exported(source, home / f"in {chunks}", chunks) for chunks in (1, 3)}


@pytest.mark.parametrize("family", FAMILIES)
def test_families(family, tmp_path):
    expected = FAMILIES[family].logits(TOKENS)
    folder = exported(FAMILIES[family].save(tmp_path / "source", shards=2), tmp_path / "out", chunks=2)
    with opened(folder) as (decoder, _):
        assert_logits(decoder.take(TOKENS[:21]), expected[20])
        for position in range(21, 26):
            assert_logits(decoder.take([TOKENS[position]]), expected[position])


@pytest.mark.parametrize("flags", [0, ALL_RESIDENT])
@pytest.mark.parametrize("chunks", [1, 3])
def test_any_steps_through_any_variants_fill_the_context(model, folders, chunks, flags):
    expected, generator = model.logits(TOKENS), np.random.default_rng([chunks, flags])
    with opened(folders[chunks], flags) as (decoder, _):
        for _ in range(2):
            while (position := decoder.attribute(POSITION)) < CONTEXT:
                size = int(generator.choice(SIZES))
                decoder.call("Swap", size)
                if position:
                    assert_logits(decoder.logits(), expected[position - 1])
                tokens = TOKENS[position : position + generator.integers(1, size + 1)]
                assert_logits(decoder.take(tokens, "Step"), expected[position + len(tokens) - 1])
            decoder.call("Reset")


def test_padding_leaves_the_caches_as_single_tokens_do(folders):
    with opened(folders[1]) as (decoder, [chunk]):
        first_keys = 3
        decoder.take(TOKENS[:13])
        assert decoder.attribute(BATCH_SIZE) == 8
        padded = chunk.floats("Input", first_keys)
        assert np.count_nonzero(padded.reshape(2, CONTEXT, 8), axis=(0, 2)).tolist() == [16] * 13 + [0] * (CONTEXT - 13)
        decoder.call("Reset")
        assert not chunk.floats("Input", first_keys).any()
        for token in TOKENS[:13]:
            decoder.take([token])
        assert decoder.attribute(BATCH_SIZE) == 1
        assert_close([chunk.floats("Output", 1)], [padded])


def test_misuse_leaves_the_decoder_as_it_was(model, folders):
    expected = model.logits(TOKENS)
    with opened(folders[3]) as (decoder, chunks):
        assert decoder.attribute(CONTEXT_LENGTH) == CONTEXT
        with pytest.raises(AclError, match="there are no logits"):
            decoder.logits()
        decoder.take(TOKENS[:38])
        for misuse, cause in [
            (lambda: decoder.take([1] * 8), "holds 38 of 45 tokens, and 8 are to come"),
            (lambda: decoder.take([1] * 9, "Step"), "9 tokens do not fit a step of batch size 8"),
            (lambda: decoder.take([]), "no tokens"),
            (lambda: decoder.take([1, -1]), "token -1 is outside"),
            (lambda: decoder.take([STOP + 1]), "token 30 is outside the vocabulary of 30"),
            (lambda: decoder.call("Swap", 2), r"no variant has batch size 2; there are \[1, 3, 8\]"),
            (lambda: decoder.call("GetLogits", bytes(8), 2), "30 logits, and room for 2"),
            (lambda: decoder.attribute(9), "attr is 9"),
            (lambda: chunks[1].call("Release"), "a decoder is using the chunk"),
            (lambda: Decoder(chunks), "initialised already"),
        ]:
            with pytest.raises(AclError, match=cause):
                misuse()
            assert_logits(decoder.logits(), expected[37])
        chunks[1].call("Swap", 1)
        assert_logits(decoder.take(TOKENS[38:], "Step"), expected[-1])
        with pytest.raises(AclError, match="holds 45 of 45 tokens"):
            decoder.take([1])


def test_chunks_that_do_not_fit_are_refused_and_stay_usable(model, folders, tmp_path):
    uneven = make_model([node("Add", "x cache", "y")], {"x": [8], "cache": [8]})
    with ExitStack() as stack:
        first, middle, last = (stack.enter_context(Chunk(variants(folders[3], index))) for index in range(3))
        only_eight = stack.enter_context(Chunk({8: variants(folders[3], 0)[8]}))
        mislabelled = stack.enter_context(Chunk({4: variants(folders[1], 0)[8]}))
        lopsided = stack.enter_context(Chunk({8: compile_model(uneven, tmp_path / "uneven")}))
        for chunks, window, cause in [
            ([], 0, "at least one chunk"),
            ([first, middle, middle, last], 0, "listed twice"),
            ([middle, last], 0, "must be an int32 or int64 for each token"),
            ([first, last, middle], 0, "that the chunk before gives"),
            ([only_eight, middle, last], 0, r"its batch sizes are \[8\]"),
            ([mislabelled], 0, r"must be float32\[4,.?45\]"),
            ([lopsided], 0, "1 cache inputs, but 0 cache outputs"),
            ([first, middle, last], 4, "no chunk has a window_mask"),
        ]:
            with pytest.raises(AclError, match=cause):
                Decoder(chunks, window)
        decoder = Decoder([first, middle, last])
    with decoder:
        assert_logits(decoder.take(TOKENS), model.logits(TOKENS)[-1])


@pytest.fixture(scope="module")
def generate():
    built = run("make", "-C", ROOT, "llm-example", f"TOOLKIT={TOOLKIT}")
    assert built.returncode == 0, built.stderr
    return ROOT / "build/llm/generate"


@pytest.mark.parametrize(("chunks", "flags"), [(1, []), (3, []), (3, ["--one-resident"])])
def test_the_example_streams_the_greedy_answer(model, folders, generate, chunks, flags, tmp_path):
    prompt, answer = [START, *map(LETTERS.index, "sayĠaĠword?")], []
    while len(answer) < 32 and STOP not in answer:
        answer.append(int(model.logits(prompt + answer)[-1].argmax()))
    assert len(prompt) % max(SIZES) and len(set(answer)) > 4

    done = run(generate, "--max-tokens=32", f"--save-tokens={tmp_path}/tokens", *flags, folders[chunks], "a word")
    assert done.returncode == 0, done.stderr
    assert [list(map(int, line.split())) for line in (tmp_path / "tokens").read_text().splitlines()] == [prompt, answer]
    assert done.stdout == "".join(LETTERS[token] for token in answer if token < START).replace("Ġ", " ") + "\n"
    assert re.fullmatch(r"prompt: +12 tokens .* tokens/s\ngeneration: .* tokens/s\n", done.stderr)


def test_the_example_reports_the_end_of_the_context(folders, generate):
    done = run(generate, folders[1], "a" * CONTEXT)
    assert done.returncode == 1
    assert "holds 0 of 45 tokens, and 51 are to come" in done.stderr


@pytest.mark.parametrize(
    ("config", "flag", "cause"),
    [
        ({"model_type": "gemma"}, "--chunks=1", "model_type 'gemma' is not one of"),
        ({"hidden_act": "gelu"}, "--chunks=1", "hidden_act 'gelu'"),
        ({"rope_scaling": {"rope_type": "yarn"}}, "--chunks=1", "rope_type 'yarn'"),
        ({"quantization_config": {"bits": 4}}, "--chunks=1", "quantised"),
        ({"intermediate_size": 41}, "--chunks=1", "is (40, 24), but config.json calls for (41, 24)"),
        ({"num_hidden_layers": 2}, "--chunks=1", "9 weights have no place"),
        ({}, "--chunks=4", "3 layers cannot make 4 chunks"),
        ({}, "--context=65", "the model has 64 positions"),
    ],
)
def test_export_refuses_what_it_would_get_wrong(model, config, flag, cause, tmp_path):
    source = model.save(tmp_path / "source")
    (source / "config.json").write_text(json.dumps(model.config | config))
    done = export(source, tmp_path / "out", flag)
    assert done.returncode == 1 and cause in done.stderr and "Traceback" not in done.stderr
    assert list(tmp_path.iterdir()) == [source]


def test_export_replaces_only_its_own_files(model, tmp_path):
    source, output = model.save(tmp_path / "source"), tmp_path / "out"
    assert "neither empty nor an earlier export" in export(source, source).stderr
    (exported(source, output, chunks=2) / "notes.txt").write_text("mine")
    # As an editor on Windows saves it.
    (source / "config.json").write_text(json.dumps(model.config, indent=2), encoding="utf-8-sig", newline="\r\n")
    exported(source, output, chunks=1)
    assert sorted(output.glob("chunk*")) == sorted(variants(output, 0).values())
    assert (output / "notes.txt").read_text() == "mine"
    with opened(output) as (decoder, _):
        assert_logits(decoder.take(TOKENS[:2]), model.logits(TOKENS)[1])
