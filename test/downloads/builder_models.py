"""Builds tiny models of real architectures, with seeded weights, by onnxruntime-genai's builder.

It runs in the builder's environment, as `builder_models.py FOLDER [NAME ...]`, and leaves those
that the folder already has. The tests import only its tables.
"""

import importlib.util
import json
import os
import sys
import tempfile
from pathlib import Path

WORDS, WINDOW = 256, 8
SIZES = {
    "vocab_size": WORDS,
    "hidden_size": 128,
    "intermediate_size": 192,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 32,
    "max_position_embeddings": 256,
    "initializer_range": 0.1,
    "bos_token_id": 1,
    "eos_token_id": 2,
    "pad_token_id": 0,
}
SLIDING = {"sliding_window": WINDOW, "layer_types": ["sliding_attention", "full_attention"]}
EXPERTS = {"num_experts": 6, "num_experts_per_tok": 2, "moe_intermediate_size": 64}
LOCAL_EXPERTS = {"num_local_experts": 8, "num_experts_per_tok": 2}
CONVOLVED = {"layer_types": ["conv", "full_attention"]}
LONG_ROPE = {
    "original_max_position_embeddings": 16,
    "rope_parameters": {
        "rope_type": "longrope",
        "type": "longrope",
        "rope_theta": 1e4,
        "short_factor": [1 + i / 16 for i in range(16)],
        "long_factor": [2.0 + i for i in range(16)],
        "original_max_position_embeddings": 16,
    },
}
DELTA_NET = {
    "layer_types": ["linear_attention", "full_attention"],
    "linear_num_key_heads": 2,
    "linear_num_value_heads": 4,
    "linear_key_head_dim": 16,
    "linear_value_head_dim": 32,
    "rope_parameters": {
        "rope_type": "default",
        "rope_theta": 1e4,
        "mrope_section": [2, 1, 1],
        "mrope_interleaved": True,
    },
}
GEMMA4 = {"global_head_dim": 64, "hidden_size_per_layer_input": 0, "attention_k_eq_v": True}
GEMMA4 |= {"num_global_key_value_heads": 1, "enable_moe_block": True, "top_k_experts": 2}
VISION = {"depth": 1, "hidden_size": 32, "intermediate_size": 32, "num_heads": 2}

ARCHITECTURES = {
    "llama": ("LlamaForCausalLM", {"tie_word_embeddings": True}),
    "mistral": ("MistralForCausalLM", {"sliding_window": WINDOW}),
    "qwen2": ("Qwen2ForCausalLM", {}),
    "qwen3": ("Qwen3ForCausalLM", {}),
    "gemma2": ("Gemma2ForCausalLM", SLIDING),
    "gemma3": ("Gemma3ForCausalLM", SLIDING),
    "gemma4": ("Gemma4ForConditionalGeneration", SLIDING | EXPERTS | GEMMA4),
    "phi": ("PhiForCausalLM", {}),
    "phi3": ("Phi3ForCausalLM", LONG_ROPE),
    "gpt_oss": ("GptOssForCausalLM", SLIDING | LOCAL_EXPERTS),
    "granite": ("GraniteForCausalLM", {"residual_multiplier": 0.5, "logits_scaling": 4.0}),
    "granite_moe": (
        "GraniteMoeHybridForCausalLM",
        LOCAL_EXPERTS | {"layer_types": ["full_attention"] * 2, "position_embedding_type": "rope"},
    ),
    "lfm2": ("Lfm2ForCausalLM", CONVOLVED),
    "lfm2_moe": ("Lfm2MoeForCausalLM", CONVOLVED | EXPERTS | {"num_dense_layers": 1}),
    "qwen3_5": ("Qwen3_5ForConditionalGeneration", DELTA_NET),
    "qwen3_5_moe": ("Qwen3_5MoeForConditionalGeneration", DELTA_NET | EXPERTS),
}

EXACT, RAW = "accuracy_level=1", "qmoe_weights_prepacked=0"
PREPACKED = "block_size=64 shared_embeddings=0 matmulnbits_weights_prepacked={}"
# A model's architecture, precision, execution provider and options.
MODELS = {
    f"{name}-{precision}": (name, precision, "cpu", EXACT)
    for name in ARCHITECTURES
    for precision in ("fp32", "int4")
} | {
    "llama-bytes": ("llama", "int4", "cpu", ""),
    "llama-int8": ("llama", "int8", "cpu", EXACT),
    "llama-mixed": ("llama", "int4", "cpu", f"{EXACT} algo_config=k_quant_mixed prune_lm_head=1"),
    "llama-qdq": ("llama", "int4", "cpu", "use_qdq=1 shared_embeddings=0"),
    "llama-cache8": ("llama", "fp32", "cpu", "kv_cache_quant_scheme=int8_per_tensor"),
    "llama-cache4": ("llama", "fp32", "cpu", "kv_cache_quant_scheme=int4_per_channel"),
    "llama-cuda": ("llama", "int4", "cuda", PREPACKED.format(0)),
    "llama-sm80": ("llama", "int4", "cuda", PREPACKED.format(1)),
    "llama-sm90": ("llama", "int4", "cuda", PREPACKED.format(2)),
    "qwen3-webgpu": ("qwen3", "int4", "webgpu", EXACT),
    "qwen3-unfused": ("qwen3", "int4", "webgpu", f"{EXACT} fuse_qk_norm_gqa=0"),
    "gpt_oss-bytes": ("gpt_oss", "int4", "cpu", ""),
    "gpt_oss-columns": ("gpt_oss", "int4", "cpu", f"{EXACT} qmoe_block_size=0"),
    "gpt_oss-cuda": ("gpt_oss", "int4", "cuda", ""),
    "gpt_oss-raw": ("gpt_oss", "int4", "cuda", RAW),
    "gpt_oss-mxfp4": ("gpt_oss", "int4", "cuda", "moe_quant_type=mxfp4 op_types_to_quantize=None"),
    "gpt_oss-fp16": ("gpt_oss", "fp16", "cuda", ""),
    "qwen3_5-window": ("qwen3_5", "fp32", "cpu", "state_window=3"),
    "qwen3_5-delta_net": ("qwen3_5", "fp16", "cuda", "linear_attn_op=gated_delta_net"),
}


def replace_experts_by_mxfp4(model):
    """Gives the tensors of gpt-oss's checkpoints, from which the builder quantizes its experts."""
    import torch

    tensors, levels = {}, torch.tensor([0, 0.5, 1, 1.5, 2, 3, 4, 6])
    for name, weights in model.named_parameters():
        if name.endswith(("experts.gate_up_proj", "experts.down_proj")):
            experts, depth, columns = weights.shape
            codes = torch.randint(16, (experts, columns, depth // 32, 32))
            exponents = torch.randint(-7, -4, codes.shape[:-1])
            values = torch.cat([levels, -levels])[codes] * 2.0 ** exponents[..., None]
            weights.data = values.flatten(2).transpose(1, 2).contiguous()
            tensors[f"{name}_blocks"] = (codes[..., ::2] + 16 * codes[..., 1::2]).byte()
            tensors[f"{name}_scales"] = (exponents + 127).byte()
    return tensors


def save_checkpoint(architecture, folder):
    import tokenizers
    import torch
    import transformers

    name, settings = ARCHITECTURES[architecture]
    kind, settings = getattr(transformers, name), json.loads(json.dumps(SIZES | settings))
    if name.endswith("ConditionalGeneration"):
        vision = {"vision_config": VISION} if name.startswith("Qwen") else {}
        settings = {"text_config": settings, **vision}
    torch.manual_seed(0)
    model = kind(kind.config_class(**settings))
    for weights in model.parameters():  # Norms and biases start out uniform.
        weights.data += 0.03 * torch.randn_like(weights)
    extra = replace_experts_by_mxfp4(model) if architecture == "gpt_oss" else {}
    model.save_pretrained(folder, state_dict=model.state_dict() | extra)
    words = tokenizers.models.WordLevel({str(i): i for i in range(WORDS)}, "0")
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizers.Tokenizer(words))
    tokenizer.save_pretrained(folder)


def save_cache_scales(options, path):
    count = SIZES["num_key_value_heads"] * SIZES["head_dim"]
    layer = [0.3 + i / 256 for i in range(count)] if "per_channel" in options else 0.03
    path.write_text(json.dumps({"scales": {"k_scales": [layer] * 2, "v_scales": [layer] * 2}}))
    return f"kv_cache_scale_file={path}"


def build(name, folder, scratch):
    import builder

    architecture, precision, provider, options = MODELS[name]
    checkpoint = scratch / architecture
    if not checkpoint.exists():
        save_checkpoint(architecture, checkpoint)
    if "kv_cache" in options:
        options += " " + save_cache_scales(options, scratch / "scales.json")
    arguments = None, str(checkpoint), str(folder), precision, provider, str(scratch / "cache")
    parsed = builder.parse_extra_options(*arguments, ["hf_token=false", *options.split()])
    if architecture == "gemma3":  # The builder reads the rotation as transformers 4 described it.
        config = parsed["hf_details"]["hf_config"]
        config.rope_local_base_freq = config.rope_parameters["sliding_attention"]["rope_theta"]
        config.rope_parameters = config.rope_parameters["full_attention"]
    builder.create_model(*arguments, **parsed)


if __name__ == "__main__":
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    package = importlib.util.find_spec("onnxruntime_genai").submodule_search_locations[0]
    sys.path.append(str(Path(package, "models")))
    with tempfile.TemporaryDirectory() as scratch:
        for name in sys.argv[2:] or MODELS:
            if not Path(sys.argv[1], name, "genai_config.json").exists():
                build(name, Path(sys.argv[1], name), Path(scratch))
