"""Sentence embeddings of WordNet's glosses. The first use takes a few minutes."""

from importlib import import_module as use
from pathlib import Path

import numpy as np

from datasets import cached, shuffled

MODEL = "Xenova/all-MiniLM-L6-v2"


def embed(texts):
    """Unit vectors of 384 columns: the mean of the tokens' states."""
    fetch = use("huggingface_hub").hf_hub_download
    session = use("onnxruntime").InferenceSession(fetch(MODEL, "onnx/model.onnx"))
    tokenizer = use("tokenizers").Tokenizer.from_file(fetch(MODEL, "tokenizer.json"))
    tokenizer.enable_padding()
    tokenizer.enable_truncation(64)
    sums = np.empty((len(texts), 384), np.float32)
    for batch in np.array_split(np.argsort([*map(len, texts)]), len(texts) // 100 + 1):
        encoded = tokenizer.encode_batch([texts[row] for row in batch])
        ids, mask = np.array([(each.ids, each.attention_mask) for each in encoded]).swapaxes(0, 1)
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids}
        sums[batch] = np.einsum("rtc,rt->rc", session.run(None, inputs)[0], mask)
    return sums / np.linalg.norm(sums, axis=1, keepdims=True)


def glosses():
    """117,659 definitions, shuffled, and the lexicographers' file of each as a loose class."""
    texts, files = [], []
    for path in sorted(Path("/usr/share/wordnet").glob("data.*")):
        for line in path.read_text(encoding="utf-8").splitlines():
            fields, _, gloss = line.partition(" | ")
            if gloss:
                texts.append(gloss.partition(";")[0].strip())
                files.append(int(fields.split()[1]))
    order = shuffled(np.arange(len(texts)))
    return [texts[at] for at in order], np.array(files)[order]


@cached
def embedded_glosses():
    texts, files = glosses()
    return embed(texts), files
