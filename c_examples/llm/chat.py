"""The text that a model expects around a user's prompt, and the tokens that end its answer."""

import time
from pathlib import Path
from typing import Any

import jinja2
from checkpoint import Checkpoint, Refusal, read_json, require
from jinja2.sandbox import ImmutableSandboxedEnvironment

PLACE = "{prompt}"


def optional_json(path: Path) -> dict[str, Any]:
    return read_json(path) if path.exists() else {}


def stop_tokens(checkpoint: Checkpoint) -> list[int]:
    settings = checkpoint.config | optional_json(checkpoint.folder / "generation_config.json")
    stops = settings.get("eos_token_id")
    if stops is None:
        return []
    return stops if isinstance(stops, list) else [stops]


def first_turn(folder: Path) -> str | None:
    """The model's chat template for one message, which is PLACE. A base model has none."""
    settings = optional_json(folder / "tokenizer_config.json")
    file = folder / "chat_template.jinja"
    source = file.read_text(encoding="utf-8-sig") if file.exists() else settings.get("chat_template")
    if isinstance(source, list):
        source = {each["name"]: each["template"] for each in source}.get("default")
    if not source:
        return None
    tokens = {key: value for key, value in settings.items() if key.endswith("_token") and value}
    texts = {key: value["content"] if isinstance(value, dict) else value for key, value in tokens.items()}
    # A template is downloaded code.
    sandbox = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
    )
    messages = [{"role": "user", "content": PLACE}]
    try:
        template = sandbox.from_string(source, globals={"strftime_now": time.strftime, "tools": None})
        turn = template.render(messages=messages, add_generation_prompt=True, **texts)
    except jinja2.TemplateError as error:
        raise Refusal(f"the chat template fails: {error}") from error
    require(turn.count(PLACE) == 1, "the chat template does not show the user's message exactly once")
    return turn
