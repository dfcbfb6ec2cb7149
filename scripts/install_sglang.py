"""Install SGLang without its GPU kernels' packages, which it does not need on a CPU."""

import re
import subprocess
import sys
from importlib.metadata import requires

VERSION = "1.0.1"
LEFT_OUT = re.compile(
    r"cuda-|flashinfer|humming|nvidia-(?!ml-py)|nvshmem|quack|sgl-|sglang-kernel|tilelang"
    r"|torch_memory_saver|modelscope|outlines|py-spy|tml-renderers"
)


def install(*arguments: str) -> None:
    subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", *arguments], check=True)


def main() -> None:
    install("--no-deps", f"sglang=={VERSION}")
    required = [line for line in requires("sglang") or [] if "extra ==" not in line]
    install("--no-warn-conflicts", *(line for line in required if not LEFT_OUT.match(line)))


if __name__ == "__main__":
    main()
