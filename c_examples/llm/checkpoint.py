"""A Llama-family model as Hugging Face stores it: its settings and its weights."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
from safetensors import safe_open

MODEL_TYPES = ("llama", "mistral", "qwen2", "qwen3")
ROPE_TYPES = ("default", "linear", "llama3")
# Naming bfloat16 here also teaches NumPy the type, which safetensors relies on.
WEIGHT_TYPES = (np.float32, np.float16, ml_dtypes.bfloat16)


class Refusal(Exception):
    """The model or the request is not one that the exporter can get right."""


def require(condition: object, cause: str) -> None:
    if not condition:
        raise Refusal(cause)


def find_model(name: str) -> Path:
    """A local folder, or a model that is downloaded from Hugging Face."""
    if Path(name).is_dir():
        return Path(name)
    # A local model needs no hub client.
    from huggingface_hub import snapshot_download

    wanted = ["*.json", "*.jinja", "model*.safetensors"]
    try:
        return Path(snapshot_download(name, allow_patterns=wanted, ignore_patterns=["*/*"]))
    except (OSError, ValueError) as error:
        raise Refusal(f"'{name}' is not a folder, and could not be downloaded: {error}") from error


def read_json(path: Path) -> dict[str, Any]:
    try:
        contents = json.loads(path.read_bytes())
    except ValueError as error:
        raise Refusal(f"{path} is not JSON: {error}") from error
    require(isinstance(contents, dict), f"{path} does not hold a JSON object")
    return contents


@dataclass(frozen=True)
class Architecture:
    vocabulary: int
    width: int
    mlp_width: int
    heads: int
    cache_heads: int
    head_width: int
    epsilon: float
    tied: bool
    longest_context: int
    window: int
    windowed: tuple[bool, ...]
    """For each layer, whether it sees only the last `window` positions."""
    rope: dict[str, Any]

    @property
    def layers(self) -> int:
        return len(self.windowed)

    @staticmethod
    def of(config: dict[str, Any]) -> "Architecture":
        def size(key: str, default: int | None = None) -> int:
            value = config.get(key) or default
            if not isinstance(value, int) or value < 1:
                raise Refusal(f"{key} in config.json must be a positive integer, not {config.get(key)!r}")
            return value

        kind, activation = config.get("model_type"), config.get("hidden_act", "silu")
        require(kind in MODEL_TYPES, f"model_type '{kind}' is not one of {', '.join(MODEL_TYPES)}")
        require(activation in ("silu", "swish"), f"hidden_act '{activation}' is not supported, only silu")
        require(not config.get("quantization_config"), "quantised weights are not supported")
        width, heads = size("hidden_size"), size("num_attention_heads")
        cache_heads = size("num_key_value_heads", heads)
        head_width = size("head_dim", 128 if kind == "qwen3" else width // heads)
        require(heads % cache_heads == 0, f"{heads} heads cannot be grouped over {cache_heads} key/value heads")
        require(head_width % 2 == 0, f"rotary positions need an even head width, not {head_width}")
        windowed = windowed_layers(config, size("num_hidden_layers"))
        return Architecture(
            vocabulary=size("vocab_size"),
            width=width,
            mlp_width=size("intermediate_size"),
            heads=heads,
            cache_heads=cache_heads,
            head_width=head_width,
            epsilon=config.get("rms_norm_eps", 1e-6),
            tied=config.get("tie_word_embeddings", False),
            longest_context=size("max_position_embeddings", 2048),
            window=size("sliding_window", 4096) if any(windowed) else 0,
            windowed=windowed,
            rope=rope_settings(config),
        )

    def angles(self, context: int) -> np.ndarray:
        """The rotation angle of each pair of a head's channels, at each position."""
        rope = self.rope
        speeds = rope["rope_theta"] ** -(np.arange(0, self.head_width, 2) / self.head_width)
        if rope["rope_type"] == "linear":
            speeds /= rope["factor"]
        elif rope["rope_type"] == "llama3":
            turns = rope["original_max_position_embeddings"] * speeds / (2 * np.pi)
            kept = np.interp(turns, [rope["low_freq_factor"], rope["high_freq_factor"]], [0, 1])
            speeds *= kept + (1 - kept) / rope["factor"]
        return np.outer(np.arange(context), speeds)


def windowed_layers(config: dict[str, Any], layers: int) -> tuple[bool, ...]:
    has_window = config.get("sliding_window", 4096) is not None
    if config["model_type"] in ("llama", "mistral"):
        return (config["model_type"] == "mistral" and has_window,) * layers
    if kinds := config.get("layer_types"):
        is_known = len(kinds) == layers and set(kinds) <= {"full_attention", "sliding_attention"}
        require(is_known, f"layer_types must be full_attention or sliding_attention for each of {layers} layers")
        return tuple(kind == "sliding_attention" for kind in kinds)
    is_used = has_window and bool(config.get("use_sliding_window"))
    return tuple(is_used and layer >= config.get("max_window_layers", 28) for layer in range(layers))


def rope_settings(config: dict[str, Any]) -> dict[str, Any]:
    """transformers 5 keeps them under one key, and earlier releases under several."""
    given = config.get("rope_scaling") or config.get("rope_parameters") or {}
    rope = {"rope_theta": config.get("rope_theta", 10000.0), "rope_type": given.get("type", "default"), **given}
    kind = rope["rope_type"]
    require(kind in ROPE_TYPES, f"rope_type '{kind}' is not one of {', '.join(ROPE_TYPES)}")
    bands = ["low_freq_factor", "high_freq_factor", "original_max_position_embeddings"]
    for key in {"linear": ["factor"], "llama3": ["factor", *bands]}.get(kind, []):
        require(rope.get(key), f"rope_type '{kind}' needs {key}")
    part = rope.get("partial_rotary_factor", config.get("partial_rotary_factor"))
    require(part in (None, 1), "partial_rotary_factor is not supported")
    return rope


class Checkpoint:
    """Weights are read one at a time, so a model may be larger than memory."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.config = read_json(folder / "config.json")
        self.architecture = Architecture.of(self.config)
        index = folder / "model.safetensors.index.json"
        if index.exists():
            names = sorted(set(read_json(index).get("weight_map", {}).values()))
        else:
            names = ["model.safetensors"]
        files = [safe_open(folder / name, "numpy") for name in names]
        self._files = {name: file for file in files for name in file.keys()}  # noqa: SIM118 - not a dict
        self._unread = set(self._files)

    def has(self, name: str) -> bool:
        return name in self._files

    def read(self, name: str, *shape: int) -> np.ndarray:
        """In the type that it is stored in."""
        require(self.has(name), f"the weight {name} is missing")
        weight = self._files[name].get_tensor(name)
        require(weight.shape == shape, f"{name} is {weight.shape}, but config.json calls for {shape}")
        require(weight.dtype in WEIGHT_TYPES, f"{name} is {weight.dtype}, which is not supported")
        self._unread.discard(name)
        return weight

    def weights(self) -> Iterator[tuple[str, np.ndarray]]:
        return ((name, file.get_tensor(name)) for name, file in self._files.items())

    def require_all_read(self) -> None:
        """A weight that no graph uses belongs to a feature that the export would silently lack."""
        spare = ("rotary_emb.inv_freq", "lm_head.weight")
        unused = sorted(name for name in self._unread if not name.endswith(spare))
        require(not unused, f"{len(unused)} weights have no place in a Llama layer: {', '.join(unused[:3])}")
