"""Turns a SmolLM2 checkpoint from the hub into the GGUF file that llama.cpp loads, without torch."""

import json
import tempfile
from pathlib import Path
from typing import Any

import gguf
import numpy as np
import safetensors

CHECKPOINT_FILES = ["config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"]


def convert(checkpoint: Path, target: Path) -> None:
    """Writes `target` whole or not at all, so that an interrupted run leaves nothing for the next to trust."""
    config = json.loads((checkpoint / "config.json").read_bytes())
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        unfinished = Path(scratch, target.name)
        writer = gguf.GGUFWriter(unfinished, gguf.MODEL_ARCH_NAMES[gguf.MODEL_ARCH.LLAMA])
        _add_architecture(writer, config)
        _add_tokenizer(writer, checkpoint)
        _add_weights(writer, checkpoint, config)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()
        unfinished.replace(target)


def _head_size(config: dict[str, Any]) -> int:
    return int(config["hidden_size"] // config["num_attention_heads"])


def _add_architecture(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_dimension_count(_head_size(config))
    writer.add_rope_freq_base(config["rope_theta"])


def _add_tokenizer(writer: gguf.GGUFWriter, checkpoint: Path) -> None:
    tokenizer = json.loads((checkpoint / "tokenizer.json").read_bytes())
    by_id = {number: token for token, number in tokenizer["model"]["vocab"].items()}
    kinds = [gguf.TokenType.NORMAL] * len(by_id)
    for added in tokenizer["added_tokens"]:
        kinds[added["id"]] = gguf.TokenType.CONTROL
    writer.add_tokenizer_model("gpt2")  # llama.cpp's name for any byte-level BPE
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list([by_id[number] for number in range(len(by_id))])
    writer.add_token_types(kinds)
    writer.add_add_bos_token(False)  # the chat template opens the text itself
    gguf.SpecialVocab(checkpoint, load_merges=True).add_to_gguf(writer)


def _add_weights(writer: gguf.GGUFWriter, checkpoint: Path, config: dict[str, Any]) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    content = (checkpoint / "model.safetensors").read_bytes()
    tensors = dict(safetensors.deserialize(content))  # type: ignore[no-untyped-call]
    for name in sorted(tensors):
        tensor = tensors.pop(name)
        # NumPy has no bfloat16, but gguf can widen it.
        stored_as = gguf.GGMLQuantizationType[tensor["dtype"]]
        weights = gguf.dequantize(np.frombuffer(tensor["data"], np.uint8), stored_as).reshape(tensor["shape"])
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            weights = weights[_paired_rows(len(weights), _head_size(config))]
        kind = gguf.GGMLQuantizationType.Q8_0 if weights.ndim > 1 else gguf.GGMLQuantizationType.F32
        writer.add_tensor(f"{names[name.removesuffix('.weight')]}.weight", gguf.quantize(weights, kind), raw_dtype=kind)


def _paired_rows(rows: int, head_size: int) -> list[int]:
    """Rotary embedding turns row i of a head with row i + half in the checkpoint, but with its neighbour in GGUF."""
    half = head_size // 2
    return [head + row + offset for head in range(0, rows, head_size) for row in range(half) for offset in (0, half)]
