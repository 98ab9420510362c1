"""Converts SmolLM2's safetensors to an 8-bit GGUF, as conda-forge's llama.cpp has no converter.

Usage: convert.py NAME OUT, where NAME is the model's name on Hugging Face.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

import gguf
import numpy as np
from huggingface_hub import snapshot_download
from numpy.typing import NDArray

Weights = NDArray[np.float32]


def read_tensors(path: Path) -> Iterator[tuple[str, Weights]]:
    """NumPy has no bfloat16, so the safetensors package cannot give these to it."""
    file = np.memmap(path, dtype=np.uint8, mode="r")
    body = 8 + int.from_bytes(file[:8].tobytes(), "little")
    for name, entry in json.loads(file[8:body].tobytes()).items():
        if name == "__metadata__":
            continue
        if entry["dtype"] != "BF16":
            sys.exit(f"{name} in {path} is {entry['dtype']}, and only BF16 can be converted.")
        start, end = entry["data_offsets"]
        high_halves = file[body + start : body + end].view(np.uint16).astype(np.uint32)
        yield name, (high_halves << 16).view(np.float32).reshape(entry["shape"])


def interleave(weights: Weights, head_size: int) -> Weights:
    """Transformers rotates row i of a head with the row half a head on; llama.cpp, with the next."""
    within_head = np.arange(head_size).reshape(2, -1).T.ravel()
    head_starts = np.arange(0, len(weights), head_size)
    return weights[np.add.outer(head_starts, within_head).ravel()]


def add_tokenizer(writer: gguf.GGUFWriter, path: Path) -> None:
    tokenizer = json.loads(path.read_bytes())
    vocabulary = tokenizer["model"]["vocab"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    special = {token["content"] for token in tokenizer["added_tokens"] if token["special"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens]
    )
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_add_bos_token(False)


def convert(folder: Path, out: Path) -> None:
    config = json.loads((folder / "config.json").read_bytes())
    writer = gguf.GGUFWriter(out, "llama")
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    add_tokenizer(writer, folder / "tokenizer.json")

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head_size = config["hidden_size"] // config["num_attention_heads"]
    for name, weights in read_tensors(folder / "model.safetensors"):
        renamed = names.get_name(name, try_suffixes=[".weight"])
        if renamed is None:
            sys.exit(f"{name} in {folder} is no part of the Llama architecture.")
        is_rotated = name.endswith(("q_proj.weight", "k_proj.weight"))
        ordered = interleave(weights, head_size) if is_rotated else weights
        kind = gguf.GGMLQuantizationType.Q8_0 if weights.ndim == 2 else gguf.GGMLQuantizationType.F32
        writer.add_tensor(renamed, gguf.quantize(ordered, kind), raw_dtype=kind)

    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    files = ["config.json", "tokenizer.json", "model.safetensors"]
    convert(Path(snapshot_download(sys.argv[1], allow_patterns=files)), Path(sys.argv[2]))
