"""A CUDA device for machines that have none, which refuses tensors on the wrong device as a real one does.

torch's meta and fake devices hold no values, so they cannot run code that branches on a result. Here every tensor
really lies on the CPU, and a mark on its storage says that it counts as being on the GPU. Marked tensors report a CUDA
device, so the branches for a GPU run too. CUDA's kernels, memory and streams are not simulated.
"""

from contextlib import contextmanager
from types import SimpleNamespace
from unittest.mock import patch

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils import _device
from torch.utils._pytree import tree_leaves

CPU, GPU = torch.device("cpu"), torch.device("cuda:0")
# These copy between devices, or read only the shape or type of their other tensor.
MAY_MIX = {"copy_", "expand_as", "view_as", "reshape_as", "_has_compatible_shallow_copy_type", "__set__"}
MAY_MIX |= {"_fused_adam_", "_fused_adamw_"}  # the optimiser learns the true device from C++
TO_NUMPY = {"numpy", "__array__"}


def _storage(tensor):
    while torch._C._functorch.is_functorch_wrapped_tensor(tensor):
        tensor = torch._C._functorch.get_unwrapped(tensor)
    return tensor.untyped_storage()


def _tensors(values):
    return [leaf for leaf in tree_leaves(values) if isinstance(leaf, Tensor) and not leaf.is_mkldnn]


def _on_gpu(tensor):
    return not tensor.is_mkldnn and hasattr(_storage(tensor), "on_gpu")


def _placed(result, on_gpu):
    """A result on the given side: a copy, if it shares its storage with a tensor on the other."""
    if _on_gpu(result) != on_gpu:
        result = result.clone()
        if on_gpu:
            _storage(result).on_gpu = True
    return result


def _takes_cpu_scalars(name):
    """Element-wise operations take a CPU tensor with no dimensions for a number."""
    operator = getattr(torch.ops.aten, name.strip("_"), None)
    if name.startswith(("__", "_foreach", "masked_fill", "fill_", "where")):
        return True
    return operator is not None and any(torch.Tag.pointwise in getattr(operator, o).tags for o in operator.overloads())


def _refuse(name):
    raise RuntimeError(f"Expected all tensors to be on the same device, but {name} got both cuda:0 and cpu")


def _check_indexing(name, tensor, index, value=None):
    """An index may lie on the CPU. A value may come from either device, unless it is scattered by an index."""
    scattering = [part for part in _tensors([index]) if part.dim()]
    if not _on_gpu(tensor) and any(map(_on_gpu, scattering)):
        _refuse(name)
    if scattering and isinstance(value, Tensor) and value.dim() and _on_gpu(value) != _on_gpu(tensor):
        _refuse(name)


def _move(name, tensor, args, kwargs):
    if name in ("cpu", "cuda"):
        return _placed(tensor, name == "cuda")
    if args and isinstance(args[0], Tensor):
        return _placed(tensor.to(args[0].dtype), _on_gpu(args[0]))
    copy = kwargs.pop("copy", False)
    device, dtype, *_ = torch._C._nn._parse_to(*args, **kwargs)
    on_gpu = _on_gpu(tensor) if device is None else device.type == "cuda"
    return _placed(tensor.to(dtype or tensor.dtype, copy=copy), on_gpu)


def _create(function, args, kwargs):
    """A call that names its result's device."""
    on_gpu = torch.device(kwargs["device"]).type == "cuda"
    if on_gpu and kwargs.get("generator") is not None:
        raise RuntimeError("Expected a 'cuda' device type for generator but found 'cpu'")
    wants_gradient = kwargs.pop("requires_grad", False)
    result = _placed(function(*args, **kwargs | {"device": CPU}), on_gpu)
    return result.requires_grad_() if wants_gradient else result


class _Devices(TorchFunctionMode):
    def __torch_function__(self, function, types, args=(), kwargs=None):
        name, kwargs = getattr(function, "__name__", ""), dict(kwargs or {})
        if name == "__get__" and (asked := function.__self__.__name__) in ("device", "is_cuda", "is_cpu"):
            if _on_gpu(args[0]):
                return {"device": GPU, "is_cuda": True, "is_cpu": False}[asked]
            return function(*args)
        if name in ("to", "cpu", "cuda", "type_as"):
            return _move(name, args[0], args[1:], kwargs)
        if kwargs.get("device") is None and _device.CURRENT_DEVICE and function in _device._device_constructors():
            kwargs["device"] = _device.CURRENT_DEVICE  # `with torch.device(...)`
        if kwargs.get("device") is not None and name != "_parse_to" and torch.device(kwargs["device"]).type != "meta":
            return _create(function, args, kwargs)

        tensors = _tensors([args, kwargs])
        on_cpu = [tensor for tensor in tensors if not _on_gpu(tensor)]
        if len(on_cpu) == len(tensors):
            return function(*args, **kwargs)
        if name in TO_NUMPY:
            raise TypeError("can't convert cuda:0 device type tensor to numpy")
        if "mkldnn" in str(function):
            raise NotImplementedError(f"{function} has no kernel for CUDA")
        if kwargs.get("generator") is not None:
            raise RuntimeError("Expected a 'cuda' device type for generator but found 'cpu'")
        follows_first = name in MAY_MIX or name in ("__getitem__", "__setitem__")
        if name in ("__getitem__", "__setitem__"):
            _check_indexing(name, *args)
        elif on_cpu and not follows_first:
            in_place = name.endswith("_") != name.startswith("__") or name.startswith("__i")
            writes_to_cpu = in_place and not _on_gpu(tensors[0])
            if writes_to_cpu or any(tensor.dim() for tensor in on_cpu) or not _takes_cpu_scalars(name):
                _refuse(name)

        if dtype := name == "addmm" and kwargs.pop("out_dtype", None):  # only CUDA has this form
            args = [tensor.to(dtype) for tensor in args]
        result = function(*args, **kwargs)
        if not follows_first or _on_gpu(tensors[0]):
            for tensor in _tensors(result):
                _storage(tensor).on_gpu = True
        return result


@contextmanager
def simulated_gpu():
    """Within this, `cuda` is a device. The tests that use it also run on a real GPU, where there is one."""
    driver = {
        "is_available": lambda: True,
        "device_count": lambda: 1,
        "set_device": lambda device: None,
        "synchronize": lambda device=None: None,
        "get_device_name": lambda device=None: "a simulated GPU",
        "get_device_properties": lambda device: SimpleNamespace(uuid="simulated"),
        "is_bf16_supported": lambda including_emulation=True: including_emulation,
        "is_current_stream_capturing": lambda: False,
    }
    with patch.multiple(torch.cuda, **driver), _Devices():
        yield
