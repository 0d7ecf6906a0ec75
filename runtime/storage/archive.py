"""Nested state as one .npz file: arrays as its members, the rest as JSON. No pickle.

Zip's checksums make any damage an error when the file is read.
"""

import functools
import io
import json
import re
import zipfile
from typing import Any

import numpy as np
from numpy.typing import NDArray

TREE = "tree.json"
NPY_PREAMBLE = 10
"""Bytes before a member's header, which is one line of text."""


class DamagedError(Exception):
    pass


def pack(tree: Any, *, compress: bool = False) -> bytes:
    """`tree` holds arrays, tensors and JSON values, in dicts, lists and tuples."""
    arrays: dict[str, Any] = {}

    def member(name: str, array: NDArray[Any]) -> str:
        name = re.sub(r"[^\w.]", "_", name, flags=re.ASCII)
        while name in arrays or name in (TREE, "file", "allow_pickle"):  # savez's own arguments
            name += "_"
        arrays[name] = array
        return name

    def encode(node: Any, name: str) -> Any:
        if isinstance(node, np.generic):
            return node.item()
        if isinstance(node, np.ndarray):
            return {"array": member(name, node)}
        if hasattr(node, "detach"):  # a tensor; this module does not pay for importing torch
            dtype = str(node.dtype).removeprefix("torch.")
            node = node.detach().cpu()
            array = (node.float() if dtype == "bfloat16" else node).numpy()
            return {"tensor": member(name, array), "dtype": dtype}
        if isinstance(node, dict):
            prefix = f"{name}." if name else ""
            return {"dict": [[key, encode(v, f"{prefix}{key}")] for key, v in node.items()]}
        if isinstance(node, list | tuple):
            items = [encode(item, f"{name}.{i}") for i, item in enumerate(node)]
            return items if isinstance(node, list) else {"tuple": items}
        if node is None or isinstance(node, str | int | float):
            return node
        raise TypeError(f"{name} is a {type(node).__name__}; only tensors and JSON can be saved")

    arrays[TREE] = np.frombuffer(json.dumps(encode(tree, "")).encode(), np.uint8)
    file = io.BytesIO()
    (np.savez_compressed if compress else np.savez)(file, allow_pickle=False, **arrays)
    return file.getvalue()


def unpack(data: bytes, only: tuple[str, ...] | None = None, *, verify: bool = False) -> Any:
    """The packed tree; or `only` some keys, though it can `verify` all. Raises DamagedError."""

    def decode(node: Any) -> Any:
        match node:
            case {"array": name}:
                return _array(archive, name)
            case {"tensor": name, "dtype": dtype}:
                import torch

                return torch.from_numpy(_array(archive, name)).to(getattr(torch, dtype))
            case {"dict": pairs}:
                return {key: decode(value) for key, value in pairs}
            case {"tuple": items}:
                return tuple(map(decode, items))
            case list():
                return list(map(decode, node))
        return node

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if verify and (broken := archive.testzip()):
                raise ValueError(f"{broken} fails its checksum")
            tree = json.loads(_array(archive, TREE).tobytes())
            if only is not None:
                tree = {"dict": [pair for pair in tree["dict"] if pair[0] in only]}
            return decode(tree)
    except Exception as error:  # damage can surface from zipfile, NumPy's header parser or JSON
        raise DamagedError(str(error) or type(error).__name__) from error


def _array(archive: zipfile.ZipFile, name: str) -> NDArray[Any]:
    """As `np.load` gives it, which spends most of a small file's time on parsing its header."""
    member = archive.read(f"{name}.npy")
    start = member.index(b"\n", NPY_PREAMBLE) + 1
    shape, fortran, dtype = _header(member[:start])
    values = np.frombuffer(member, dtype, offset=start).copy()
    return values.reshape(shape, order="F" if fortran else "C")


@functools.lru_cache(maxsize=4096)
def _header(header: bytes) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    np.lib.format.read_magic(file := io.BytesIO(header))
    return np.lib.format.read_array_header_1_0(file)
