"""Tiny random Llama-family models as Hugging Face stores them, and a plain NumPy account of what they compute."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import DTypeLike
from safetensors.numpy import save_file

LETTERS = "abcdefghijklmnopqrstuvwxyz?Ġ"
"""The tokens, by id. A byte-level tokenizer spells a space Ġ."""
START, STOP = len(LETTERS), len(LETTERS) + 1

BASE_CONFIG = {
    "model_type": "llama",
    "vocab_size": STOP + 1,
    "hidden_size": 24,
    "intermediate_size": 40,
    "num_hidden_layers": 3,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 8,
    "max_position_embeddings": 64,
    "rms_norm_eps": 1e-5,
    "rope_theta": 100.0,
    "eos_token_id": STOP,
}


def tokenizer_json() -> str:
    plain = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], False)
    special = [{"id": id, "content": text, "special": True, **plain} for id, text in [(START, "<s>"), (STOP, "</s>")]]
    by_bytes = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False}
    model = {"type": "BPE", "vocab": {letter: id for id, letter in enumerate(LETTERS)}, "merges": []}
    return json.dumps({"added_tokens": special, "pre_tokenizer": by_bytes, "decoder": by_bytes, "model": model})


class TinyModel:
    """`biased` names the projections that have a bias, and `windowed` the layers that see only the sliding window."""

    def __init__(
        self,
        dtype: DTypeLike = ml_dtypes.bfloat16,
        biased: Sequence[str] = (),
        windowed: Sequence[int] = (),
        **config: Any,
    ) -> None:
        self.config: dict[str, Any] = BASE_CONFIG | config
        self.windowed = windowed
        generator = np.random.default_rng(5)
        self.weights: dict[str, np.ndarray] = {}
        for name, shape in self.shapes().items():
            values = generator.normal(1, 0.2, shape) if len(shape) == 1 else generator.normal(0, 0.3, shape)
            self.weights[f"{name}.weight"] = values.astype(dtype)
            if name.rpartition(".")[2].removesuffix("_proj") in biased:
                self.weights[f"{name}.bias"] = generator.normal(0, 0.5, shape[0]).astype(dtype)

    def shapes(self) -> dict[str, tuple[int, ...]]:
        config = self.config
        width, wide, head = config["hidden_size"], config["intermediate_size"], config["head_dim"]
        asked, cached = config["num_attention_heads"] * head, config["num_key_value_heads"] * head
        layer: dict[str, tuple[int, ...]] = {
            "input_layernorm": (width,),
            "self_attn.q_proj": (asked, width),
            "self_attn.k_proj": (cached, width),
            "self_attn.v_proj": (cached, width),
            "self_attn.o_proj": (width, asked),
            "post_attention_layernorm": (width,),
            "mlp.gate_proj": (wide, width),
            "mlp.up_proj": (wide, width),
            "mlp.down_proj": (width, wide),
        }
        if config["model_type"] == "qwen3":
            layer |= {"self_attn.q_norm": (head,), "self_attn.k_norm": (head,)}
        layers = range(config["num_hidden_layers"])
        shapes = {f"model.layers.{index}.{name}": shape for index in layers for name, shape in layer.items()}
        tables = ["model.embed_tokens"] if config.get("tie_word_embeddings") else ["model.embed_tokens", "lm_head"]
        return shapes | dict.fromkeys(tables, (config["vocab_size"], width)) | {"model.norm": (width,)}

    def save(self, folder: Path, shards: int = 1) -> Path:
        folder.mkdir()
        (folder / "config.json").write_text(json.dumps(self.config))
        (folder / "tokenizer.json").write_text(tokenizer_json())
        files = [f"model-{shard}.safetensors" for shard in range(shards)] if shards > 1 else ["model.safetensors"]
        homes = {name: files[index % shards] for index, name in enumerate(self.weights)}
        for file in files:
            save_file({name: weight for name, weight in self.weights.items() if homes[name] == file}, folder / file)
        if shards > 1:
            (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": homes}))
        return folder

    def logits(self, tokens: Sequence[int]) -> np.ndarray:
        """A row for each token, in float64, with no cache."""
        hidden = self.weight("model.embed_tokens.weight")[list(tokens)]
        for layer in range(self.config["num_hidden_layers"]):
            scope = f"model.layers.{layer}"
            hidden = hidden + self.attention(self.norm(hidden, f"{scope}.input_layernorm"), layer)
            normed = self.norm(hidden, f"{scope}.post_attention_layernorm")
            gate, up = (self.linear(normed, f"{scope}.mlp.{part}_proj") for part in ("gate", "up"))
            hidden = hidden + self.linear(gate / (1 + np.exp(-gate)) * up, f"{scope}.mlp.down_proj")
        head = "model.embed_tokens" if self.config.get("tie_word_embeddings") else "lm_head"
        return self.linear(self.norm(hidden, "model.norm"), head)

    def weight(self, name: str) -> np.ndarray:
        return self.weights[name].astype(np.float64)

    def linear(self, rows: np.ndarray, name: str) -> np.ndarray:
        bias = self.weight(f"{name}.bias") if f"{name}.bias" in self.weights else 0
        return rows @ self.weight(f"{name}.weight").T + bias

    def norm(self, rows: np.ndarray, name: str) -> np.ndarray:
        mean_square = (rows**2).mean(-1, keepdims=True)
        return rows / np.sqrt(mean_square + self.config["rms_norm_eps"]) * self.weight(f"{name}.weight")

    def attention(self, rows: np.ndarray, layer: int) -> np.ndarray:
        scope, count, width = f"model.layers.{layer}.self_attn", len(rows), self.config["head_dim"]
        queries, keys, values = (self.linear(rows, f"{scope}.{part}_proj").reshape(count, -1, width) for part in "qkv")
        if self.config["model_type"] == "qwen3":
            queries, keys = self.norm(queries, f"{scope}.q_norm"), self.norm(keys, f"{scope}.k_norm")
        keys, values = (each.repeat(queries.shape[1] // each.shape[1], axis=1) for each in (keys, values))
        scores = np.einsum("qhd,khd->hqk", self.rotate(queries), self.rotate(keys)) / np.sqrt(width)
        age = np.subtract.outer(np.arange(count), np.arange(count))
        reach = self.config["sliding_window"] if layer in self.windowed else count
        shares = np.exp(scores) * ((age >= 0) & (age < reach))
        mixed = np.einsum("hqk,khd->qhd", shares / shares.sum(-1, keepdims=True), values)
        return self.linear(mixed.reshape(count, -1), f"{scope}.o_proj")

    def rotate(self, heads: np.ndarray) -> np.ndarray:
        """Channel i and channel i + half are one complex number."""
        half = heads.shape[-1] // 2
        angles = np.outer(np.arange(len(heads)), [self.frequency(pair / half) for pair in range(half)])
        turned = (heads[..., :half] + 1j * heads[..., half:]) * np.exp(1j * angles)[:, None]
        return np.concatenate([turned.real, turned.imag], -1)

    def frequency(self, exponent: float) -> float:
        rope = self.config.get("rope_scaling") or self.config.get("rope_parameters") or {}
        plain = rope.get("rope_theta", self.config["rope_theta"]) ** -exponent
        slowed = plain / rope.get("factor", 1)
        if rope.get("rope_type") != "llama3":
            return slowed
        low, high = rope["low_freq_factor"], rope["high_freq_factor"]
        smooth = (rope["original_max_position_embeddings"] * plain / (2 * np.pi) - low) / (high - low)
        return plain if smooth > 1 else slowed if smooth < 0 else (1 - smooth) * slowed + smooth * plain
