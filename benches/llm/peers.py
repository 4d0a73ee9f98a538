"""The same weights on ONNX Runtime and llama.cpp. A round gives the seconds for the prompt and for one later token."""

import json
import statistics
import subprocess
import time
from pathlib import Path
from typing import Any

import gguf
import numpy as np
import onnxruntime
from checkpoint import Checkpoint
from graph import ChunkWriter
from onnx import TensorProto

Round = dict[str, Any]


class FusedWriter(ChunkWriter):
    """With ONNX Runtime's own attention operator, which updates the cache in place and reads only its filled part."""

    def __init__(self, path: Path, checkpoint: Checkpoint, context: int) -> None:
        super().__init__(path, checkpoint, context)
        self.cache_shape = [1, *self.cache_shape]

    def prepare_positions(self, layers: range) -> None:
        self.cosines, self.sines = (self.floats(turn(self.model.angles(self.context))) for turn in (np.cos, np.sin))
        self.lengths = [self.input("last", TensorProto.INT32, [1]), self.input("total", TensorProto.INT32, [])]

    def attend(self, queries: str, keys: str, values: str, layer: int) -> str:
        model, width = self.model, self.model.head_width
        parts = [(queries, model.heads), (keys, model.cache_heads), (values, model.cache_heads)]
        rows = [self.reshape(part, 1, -1, heads * width) for part, heads in parts]
        caches = [self.input(f"{name}_{layer}", TensorProto.FLOAT, self.cache_shape) for name in ("keys", "values")]
        mixed, *updated = self.node(
            "GroupQueryAttention",
            [*rows, *caches, *self.lengths, self.cosines, self.sines],
            3,
            domain="com.microsoft",
            num_heads=model.heads,
            kv_num_heads=model.cache_heads,
            do_rotary=1,
            local_window_size=model.window if model.windowed[layer] else -1,
        )
        self.new_caches += zip(caches, updated, strict=True)
        return self.reshape(mixed, -1, model.heads * width)


class OnnxRuntime:
    """The whole model as one graph, with each cache bound as both an input and an output."""

    def __init__(self, writer: ChunkWriter, threads: int) -> None:
        writer.write(range(writer.model.layers))
        self.writer, self.threads = writer, threads

    def side_inputs(self, positions: np.ndarray) -> dict[str, np.ndarray]:
        age = positions[:, None] - np.arange(self.writer.context)
        return {
            "positions": positions,
            "mask": np.where(age >= 0, 0, -np.inf).astype(np.float32),
            "window_mask": np.where((age >= 0) & (age < self.writer.model.window), 0, -np.inf).astype(np.float32),
            "last": positions[-1:].astype(np.int32),
            "total": np.array(positions[-1] + 1, np.int32),
        }

    def round(self, prompt: list[int], steps: int) -> Round:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = self.threads, 3
        session = onnxruntime.InferenceSession(self.writer.path, options)
        binding, wanted = session.io_binding(), {each.name for each in session.get_inputs()}
        logits = np.empty((1, self.writer.model.vocabulary), np.float32)
        caches = {name: np.zeros(self.writer.cache_shape, np.float32) for name, _ in self.writer.new_caches}
        binding.bind_ortvalue_output("logits", onnxruntime.OrtValue.ortvalue_from_numpy(logits))
        for name, cache in caches.items():
            shared = onnxruntime.OrtValue.ortvalue_from_numpy(cache)
            binding.bind_ortvalue_input(name, shared)
            binding.bind_ortvalue_output(f"new_{name}", shared)

        def timed_run(tokens: list[int], first: int) -> float:
            """Python's own work stays outside the timing."""
            inputs = {"tokens": np.array(tokens), **self.side_inputs(first + np.arange(len(tokens)))}
            for name in wanted & set(inputs):
                binding.bind_cpu_input(name, inputs[name])
            start = time.perf_counter()
            session.run_with_iobinding(binding)
            return time.perf_counter() - start

        timed_run(prompt, 0)
        prompt_seconds, answer, step_seconds = timed_run(prompt, 0), [int(logits.argmax())], []
        for step in range(steps):
            step_seconds.append(timed_run(answer[-1:], len(prompt) + step))
            answer.append(int(logits.argmax()))
        return {"prompt": prompt_seconds, "step": statistics.median(step_seconds), "tokens": answer}


class LlamaCpp:
    """Float16 weights and no tokenizer, for llama-bench, which picks its own tokens."""

    def __init__(self, program: str, checkpoint: Checkpoint, path: Path, threads: int) -> None:
        self.command = [program, "--model", str(path), "--threads", str(threads), "--repetitions", "1", "-o", "json"]
        model, writer = checkpoint.architecture, gguf.GGUFWriter(path, "llama")
        writer.add_tokenizer_model("none")
        writer.add_vocab_size(model.vocabulary)
        writer.add_context_length(model.longest_context)
        writer.add_embedding_length(model.width)
        writer.add_block_count(model.layers)
        writer.add_feed_forward_length(model.mlp_width)
        writer.add_head_count(model.heads)
        writer.add_head_count_kv(model.cache_heads)
        writer.add_key_length(model.head_width)
        writer.add_value_length(model.head_width)
        writer.add_rope_dimension_count(model.head_width)
        writer.add_rope_freq_base(model.rope["rope_theta"])
        writer.add_layer_norm_rms_eps(model.epsilon)
        names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, model.layers)
        for name, weight in checkpoint.weights():
            if "q_proj" in name or "k_proj" in name:
                # llama.cpp turns neighbouring channels together, and not the two halves of a head.
                halves = weight.reshape(-1, 2, model.head_width // 2, *weight.shape[1:])
                weight = halves.swapaxes(1, 2).reshape(weight.shape)
            if renamed := names.get_name(name, try_suffixes=(".weight", ".bias")):
                writer.add_tensor(renamed, weight.astype(np.float16 if weight.ndim == 2 else np.float32))
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()

    def seconds(self, prompt: int, steps: int, depth: int) -> float:
        command = [*self.command, "--n-prompt", str(prompt), "--n-gen", str(steps), "--n-depth", str(depth)]
        [result] = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
        return result["avg_ns"] / 1e9

    def round(self, prompt: list[int], steps: int) -> Round:
        return {"prompt": self.seconds(len(prompt), 0, 0), "step": self.seconds(0, steps, len(prompt)) / steps}
