"""Install vLLM without its GPU kernels' packages, which its sampler on a CPU never imports."""

import re
import subprocess
import sys
from importlib.metadata import requires

VERSION = "0.35.0"


def install(*arguments: str) -> None:
    subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", *arguments], check=True)


def main() -> None:
    install("--no-deps", f"vllm=={VERSION}")
    listed = requires("vllm") or []
    names = [re.split(r"[^\w-]", line)[0] for line in listed]
    # vLLM lists what every platform needs first, and then, from numba on, what CUDA needs.
    install("--no-warn-conflicts", *listed[: names.index("numba")], listed[names.index("torch")])


if __name__ == "__main__":
    main()
